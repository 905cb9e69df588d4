/* Checking and reading the attributes of an ONNX node. */
#include "graph/onnx/ops/attributes.h"

#include <inttypes.h>
#include <string.h>

#include "ndarray/ops/attrs.h"

static bool spells(const char *text, size_t length, const char *word) {
    return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

static const char *type_name(const Onnx__AttributeProto *attribute) {
    static const char *const names[] = {
        "untyped", "float",   "int",     "string", "tensor",        "graph",          "floats",
        "ints",    "strings", "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto"};
    size_t type = (size_t)attribute->type;
    return type < sizeof names / sizeof *names ? names[type] : "unknown";
}

/* One word of a form's attributes. */
typedef struct {
    const char *name, *type;
    size_t name_length, type_length;
    bool is_required;
} declaration;

static bool next_declaration(const char **form, declaration *next) {
    const char *at = *form + strspn(*form, " ");
    if (!*at)
        return false;
    next->name = at;
    next->name_length = strcspn(at, ":");
    next->type = at + next->name_length + 1;
    next->type_length = strcspn(next->type, "! ");
    next->is_required = next->type[next->type_length] == '!';
    *form = next->type + next->type_length + next->is_required;
    return true;
}

static tarry_error *check_given(const Onnx__AttributeProto *given, const char *form) {
    const char *name = given->name ? given->name : "", *type = type_name(given);
    /* These are hints for other runtimes. */
    if (strncmp(name, "__", 2) == 0 || strcmp(name, "consumed_inputs") == 0)
        return NULL;
    for (declaration known; next_declaration(&form, &known);) {
        if (!spells(known.name, known.name_length, name))
            continue;
        if (!spells(known.type, known.type_length, type))
            return tarry__invalid("the attribute %s must have the type %.*s, not %s", name,
                                  (int)known.type_length, known.type, type);
        bool is_hollow = (strcmp(type, "tensor") == 0 && !given->t) ||
                         (strcmp(type, "graph") == 0 && !given->g) ||
                         (strcmp(type, "sparse_tensor") == 0 && !given->sparse_tensor) ||
                         (given->ref_attr_name && *given->ref_attr_name);
        return is_hollow ? tarry__invalid("the attribute %s has no value", name) : NULL;
    }
    return tarry__invalid("has no attribute \"%.100s\" at this opset", name);
}

tarry_error *tarry__onnx_attributes_check(const Onnx__NodeProto *proto, const char *form) {
    for (size_t i = 0; i < proto->n_attribute; i++) {
        tarry_error *error = check_given(proto->attribute[i], form);
        if (error)
            return error;
    }
    for (declaration known; next_declaration(&form, &known);) {
        size_t count = 0;
        for (size_t i = 0; i < proto->n_attribute; i++)
            count += spells(known.name, known.name_length, proto->attribute[i]->name);
        if (count > 1 || (count == 0 && known.is_required))
            return tarry__invalid("the attribute %.*s is %s", (int)known.name_length, known.name,
                                  count > 1 ? "given twice" : "missing");
    }
    return NULL;
}

size_t tarry__onnx_attributes_graphs(const Onnx__NodeProto *proto, const char *form,
                                     const Onnx__GraphProto *graphs[2]) {
    size_t count = 0;
    for (declaration known; next_declaration(&form, &known);) {
        for (size_t i = 0; spells(known.type, known.type_length, "graph") && i < proto->n_attribute;
             i++)
            if (spells(known.name, known.name_length, proto->attribute[i]->name))
                graphs[count++] = proto->attribute[i]->g;
    }
    return count;
}

const Onnx__AttributeProto *tarry__onnx_attribute(const tarry__lowering *self, const char *name) {
    const Onnx__NodeProto *proto = self->node.proto;
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (strcmp(proto->attribute[i]->name, name) == 0)
            return proto->attribute[i];
    return NULL;
}

int64_t tarry__onnx_attribute_int(const tarry__lowering *self, const char *name, int64_t fallback) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    return given ? given->i : fallback;
}

double tarry__onnx_attribute_float(const tarry__lowering *self, const char *name, float fallback) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    return given ? given->f : fallback;
}

tarry_value tarry__onnx_attribute_ints(const tarry__lowering *self, const char *name) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    return given ? tarry__list_value(given->ints, given->n_ints) : (tarry_value){0};
}

int64_t tarry__onnx_attribute_axis(tarry__lowering *self, int64_t fallback) {
    int64_t axis = tarry__onnx_attribute_int(self, "axis", fallback);
    if (axis < -TARRY_MAX_NDIM || axis > TARRY_MAX_NDIM)
        tarry__lowering_check(
            self,
            tarry__about(TARRY_ABOUT_AXIS,
                         tarry__invalid("axis %" PRId64 " is out of range for any array", axis)));
    return axis;
}

int tarry__onnx_attribute_choice(tarry__lowering *self, const char *name, const char *choices) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    if (!given)
        return 0;
    const char *text = given->s.len > 0 ? (const char *)given->s.data : "", *choice = choices;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (length == given->s.len && memcmp(choice, text, length) == 0)
            return index;
        choice += length + (choice[length] == '|');
    }
    tarry__lowering_check(self, tarry__invalid("%s is \"%.*s\", which is not one of %s", name,
                                               given->s.len < 100 ? (int)given->s.len : 100, text,
                                               choices));
    return 0;
}
