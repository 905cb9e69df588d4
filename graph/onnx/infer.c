/* Most ops follow their signature. Those that pass on values of any kind have a rule each. */
#include "graph/onnx/infer.h"

#include <stdio.h>
#include <string.h>

#include "graph/onnx/ops/attributes.h"
#include "graph/onnx/signature.h"

#define TEXT(type) (tarry__onnx_format_type(type).text)

bool tarry__onnx_type_merge(tarry__onnx_type *type, tarry__onnx_type other) {
    if (type->element && other.element && type->element != other.element)
        return false;
    if (type->is_sequence != other.is_sequence &&
        (other.is_sequence ? type->element : other.element))
        return false;
    type->element = type->element ? type->element : other.element;
    type->is_sequence |= other.is_sequence;
    type->is_optional |= other.is_optional;
    return true;
}

static tarry__onnx_type input_type(const tarry__onnx_node *node, size_t index) {
    return index < node->input_count ? node->input_types[index] : (tarry__onnx_type){0};
}

static const Onnx__AttributeProto *attribute(const tarry__onnx_node *node, const char *name) {
    return tarry__onnx_attribute(&(tarry__lowering){.node = *node}, name);
}

static tarry_error *must_be(const tarry__onnx_node *node, size_t index, const char *wanted) {
    return tarry__malformed("input %zu ('%s') is %s, but must be %s", index,
                            node->inputs[index]->name, TEXT(node->input_types[index]), wanted);
}

/* Signatures. */

typedef struct {
    char text[24 + 18 * TARRY__ONNX_ELEMENT_COUNT];
} choices;

static choices list_choices(tarry__onnx_elements left, bool is_sequence) {
    choices result;
    char *end = stpcpy(result.text, is_sequence ? "a sequence of " : "");
    for (int element = 0; left; element++) {
        if (!(left >> element & 1))
            continue;
        left &= left - 1;
        end = stpcpy(end, tarry__onnx_element_name(element));
        end = stpcpy(end, !left ? "" : left & (left - 1) ? ", " : " or ");
    }
    return result;
}

/* An open element suits any. */
static tarry_error *check_input(const tarry__onnx_node *node, size_t index,
                                tarry__onnx_elements allowed, bool is_sequence) {
    const tarry__onnx_type type = input_type(node, index);
    if (tarry__onnx_type_is_open(type) || (!type.is_optional && type.is_sequence == is_sequence &&
                                           (!type.element || allowed >> type.element & 1)))
        return NULL;
    return must_be(node, index, list_choices(allowed, is_sequence).text);
}

typedef struct {
    const tarry__onnx_signature *signature;
    uint8_t elements[TARRY__MAX_VARIABLES];
    size_t inputs[TARRY__MAX_VARIABLES]; /* that each variable has its type from */
} binding;

static bool is_variable(char letter) {
    return letter >= 'a';
}

static uint8_t element_of(const binding *bound, char letter) {
    if (is_variable(letter))
        return bound->elements[letter - 'a'];
    return letter == 'B'   ? TARRY__ONNX_BOOL
           : letter == 'U' ? TARRY__ONNX_UINT8
           : letter == 'I' ? TARRY__ONNX_INT32
           : letter == 'L' ? TARRY__ONNX_INT64
                           : TARRY__ONNX_FLOAT;
}

static tarry__onnx_elements allowed_for(const binding *bound, char letter) {
    return is_variable(letter) ? bound->signature->variables[letter - 'a']
                               : (tarry__onnx_elements)1 << element_of(bound, letter);
}

/* Moves on, unless this is the last of the inputs or of the outputs. */
static char next_letter(const char **letters, bool *is_sequence) {
    const char *letter = *letters + (*is_sequence = **letters == '[');
    if (letter[1] && letter[1] != '>')
        *letters = letter + 1;
    return *letter;
}

static tarry_error *bind_inputs(const tarry__onnx_node *node, binding *bound) {
    const char *letters = bound->signature->letters;
    for (size_t i = 0; i < node->input_count; i++) {
        bool is_sequence = false;
        const char letter = next_letter(&letters, &is_sequence);
        const uint8_t element = node->input_types[i].element;
        tarry_error *error = check_input(node, i, allowed_for(bound, letter), is_sequence);
        if (error)
            return error;
        if (!element || element == element_of(bound, letter))
            continue;
        const size_t first = bound->inputs[letter - 'a'];
        if (element_of(bound, letter))
            return tarry__malformed(
                "input %zu ('%s') is %s, but must have the element type of input %zu ('%s'), %s", i,
                node->inputs[i]->name, TEXT(node->input_types[i]), first, node->inputs[first]->name,
                tarry__onnx_element_name(element_of(bound, letter)));
        bound->elements[letter - 'a'] = element;
        bound->inputs[letter - 'a'] = i;
    }
    return NULL;
}

/* The first Cast has the name of a type in the schema. */
static int64_t element_named(const ProtobufCBinaryData *text) {
    char name[16] = "";
    if (text->len > 0 && text->len < sizeof name)
        memcpy(name, text->data, text->len);
    const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value_by_name(
        &onnx__tensor_proto__data_type__descriptor, name);
    return found ? found->value : TARRY__ONNX_UNKNOWN;
}

/* The element type that an attribute names or holds. Constant has its value by many names. */
static int64_t element_in(const tarry__onnx_node *node, const char *name) {
    const Onnx__AttributeProto *given = attribute(node, name);
    if (!given && strcmp(name, "value") == 0) {
        if (attribute(node, "value_float") || attribute(node, "value_floats"))
            return TARRY__ONNX_FLOAT;
        if (attribute(node, "value_int") || attribute(node, "value_ints"))
            return TARRY__ONNX_INT64;
        given = attribute(node, "sparse_value");
    }
    switch (given ? given->type : ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__UNDEFINED) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT:
        return given->i;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING:
        return element_named(&given->s);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR:
        return given->t->data_type;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__SPARSE_TENSOR:
        return given->sparse_tensor->values ? given->sparse_tensor->values->data_type : 0;
    default:
        return TARRY__ONNX_UNKNOWN;
    }
}

static bool has_input_of(const tarry__onnx_node *node, const char *letters, char letter) {
    bool is_sequence = false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (next_letter(&letters, &is_sequence) == letter && node->inputs[i])
            return true;
    }
    return false;
}

static tarry_error *bind_attribute(const tarry__onnx_node *node, binding *bound) {
    const tarry__onnx_signature *signature = bound->signature;
    const char *name = signature->attribute, letter = strchr(signature->letters, '\0')[-1];
    const int64_t element = name ? element_in(node, name) : TARRY__ONNX_UNKNOWN;
    if (!element && signature->otherwise) {
        if (!has_input_of(node, signature->letters, letter))
            bound->elements[letter - 'a'] = element_of(bound, signature->otherwise);
        return NULL;
    }
    if (!name || (!element && !attribute(node, name)))
        return NULL;
    tarry_error *error = tarry__onnx_dtype(element, &(tarry_dtype){TARRY_NO_DTYPE});
    if (error)
        return tarry__error_wrap(error, "the attribute %s", name);
    if (element_of(bound, letter) && element_of(bound, letter) != element)
        return must_be(node, bound->inputs[letter - 'a'], tarry__onnx_element_name((int)element));
    bound->elements[letter - 'a'] = (uint8_t)element;
    return NULL;
}

static tarry_error *follow(tarry__onnx_node *node, const tarry__onnx_signature *signature) {
    binding bound = {.signature = signature};
    tarry_error *error = bind_inputs(node, &bound);
    if (error || (error = bind_attribute(node, &bound)))
        return error;
    const char *letters = strchr(signature->letters, '>') + 1;
    for (size_t i = 0; i < node->output_count; i++) {
        tarry__onnx_type *type = &node->output_types[i];
        const char letter = next_letter(&letters, &type->is_sequence);
        type->element = element_of(&bound, letter);
        if (node->outputs[i] && type->element &&
            !(allowed_for(&bound, letter) >> type->element & 1))
            return tarry__malformed(
                "output %zu ('%s') would be %s, but must be %s", i, node->outputs[i]->name,
                TEXT(*type), list_choices(allowed_for(&bound, letter), type->is_sequence).text);
    }
    for (size_t i = 0; i < TARRY__MAX_VARIABLES; i++)
        node->takes_complex |= signature->variables[i] >> TARRY__ONNX_COMPLEX64 & 1;
    return NULL;
}

/* Rules. The lowerings refuse a body with too few or too many ends. */

static const tarry__onnx_type a_bool = {.element = TARRY__ONNX_BOOL};
static const tarry__onnx_type a_count = {.element = TARRY__ONNX_INT64};

static bool is_op(const tarry__onnx_node *node, const char *type) {
    return strcmp(node->op->type, type) == 0;
}

static tarry__onnx_type type_at(const tarry__growable *types, size_t index) {
    return index < types->count ? ((const tarry__onnx_type *)types->items)[index]
                                : (tarry__onnx_type){0};
}

static bool is_wrapped(tarry__onnx_type type) {
    return type.is_sequence || type.is_optional;
}

/* The first Scan starts with the lengths of its batch. */
static size_t first_scanned(const tarry__onnx_node *node) {
    return node->op->since < 9;
}

tarry_error *tarry__onnx_infer_body_input(const tarry__onnx_node *node, size_t index,
                                          tarry__onnx_type *type) {
    tarry__onnx_type given = input_type(node, index + (is_op(node, "Scan") && first_scanned(node)));
    if (is_op(node, "Loop") && index < 2)
        given = index == 0 ? a_count : a_bool;
    given.is_sequence &= !is_op(node, "SequenceMap");
    if (tarry__onnx_type_merge(type, given))
        return NULL;
    return tarry__malformed("it is declared as %s, but is given %s", TEXT(*type), TEXT(given));
}

static tarry_error *infer_identity(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    (void)bodies;
    node->output_types[0] = input_type(node, 0);
    return NULL;
}

static tarry_error *infer_optional(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    (void)bodies;
    const Onnx__AttributeProto *given = attribute(node, "type");
    tarry__onnx_type *type = &node->output_types[0];
    tarry_error *error = tarry__onnx_type_read(given ? given->tp : NULL, type);
    if (error)
        return tarry__error_wrap(error, "the attribute type");
    if (input_type(node, 0).is_optional)
        return must_be(node, 0, "a tensor or a sequence");
    if (!tarry__onnx_type_merge(type, input_type(node, 0)))
        return must_be(node, 0, TEXT(*type));
    type->is_optional = true;
    return NULL;
}

static tarry_error *infer_element(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    infer_identity(node, bodies);
    node->output_types[0].is_optional = false;
    return NULL;
}

static tarry_error *infer_presence(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    (void)bodies;
    node->output_types[0] = a_bool;
    return NULL;
}

static tarry_error *infer_if(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    for (size_t i = 0; i < node->output_count; i++) {
        const tarry__onnx_type other = type_at(&bodies[1].outputs, i);
        node->output_types[i] = type_at(&bodies[0].outputs, i);
        if (!tarry__onnx_type_merge(&node->output_types[i], other))
            return tarry__malformed("output %zu is %s in one branch, but %s in the other", i,
                                    TEXT(node->output_types[i]), TEXT(other));
    }
    return check_input(node, 0, 1 << TARRY__ONNX_BOOL, false);
}

/* A state has to go on as it came in, since the body was imported for that type. It may become
 * an optional, as a run refuses an absent one wherever the content is needed. */
static tarry_error *check_state(tarry__onnx_type before, tarry__onnx_type after, size_t index) {
    tarry__onnx_type both = before;
    if (tarry__onnx_type_merge(&both, after) &&
        !(tarry__onnx_type_is_open(before) && tarry__onnx_is_narrow(after.element)))
        return NULL;
    return tarry__malformed("output %zu of the body is %s, but the state that it replaces is %s",
                            index, TEXT(after), TEXT(before));
}

static tarry_error *check_item(tarry__onnx_type item, size_t index) {
    if (!is_wrapped(item))
        return NULL;
    return tarry__malformed("output %zu of the body is %s, but must be a tensor", index,
                            TEXT(item));
}

/* The body has `skipped` outputs before the node's, and twice as many inputs before its states. */
static tarry_error *infer_rounds(tarry__onnx_node *node, const tarry__onnx_body_types *body,
                                 size_t skipped, size_t state_count) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < node->output_count; i++) {
        const tarry__onnx_type type = node->output_types[i] = type_at(&body->outputs, skipped + i);
        error = i < state_count
                    ? check_state(type_at(&body->inputs, 2 * skipped + i), type, skipped + i)
                    : check_item(type, skipped + i);
    }
    return error;
}

static tarry_error *infer_loop(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    tarry_error *error = check_input(node, 0, 1 << TARRY__ONNX_INT64, false);
    if (error || (error = check_input(node, 1, 1 << TARRY__ONNX_BOOL, false)) ||
        (error = check_state(a_bool, type_at(&bodies->outputs, 0), 0)))
        return error;
    return infer_rounds(node, bodies, 1, node->input_count > 2 ? node->input_count - 2 : 0);
}

static tarry_error *infer_scan(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    const size_t first = first_scanned(node), count = node->input_count - first;
    const uint64_t scanned = (uint64_t)attribute(node, "num_scan_inputs")->i;
    for (size_t i = first; i < node->input_count; i++) {
        if (is_wrapped(node->input_types[i]))
            return must_be(node, i, "a tensor");
    }
    tarry_error *error = first ? check_input(node, 0, 1 << TARRY__ONNX_INT64, false) : NULL;
    return error ? error : infer_rounds(node, bodies, 0, scanned < count ? count - scanned : 0);
}

static tarry_error *infer_map(tarry__onnx_node *node, const tarry__onnx_body_types *bodies) {
    for (size_t i = 0; i < node->input_count; i++) {
        const tarry__onnx_type type = node->input_types[i];
        if (type.is_optional || (i == 0 && type.element && !type.is_sequence))
            return must_be(node, i, i == 0 ? "a sequence" : "a tensor or a sequence");
    }
    tarry_error *error = infer_rounds(node, bodies, 0, 0);
    for (size_t i = 0; i < node->output_count; i++)
        node->output_types[i].is_sequence = true;
    return error;
}

tarry_error *tarry__onnx_infer(tarry__onnx_node *node, const tarry__onnx_body_types bodies[2]) {
    static const struct {
        const char *op;
        tarry_error *(*infer)(tarry__onnx_node *node, const tarry__onnx_body_types *bodies);
    } rules[] = {{"Identity", infer_identity},
                 {"If", infer_if},
                 {"Loop", infer_loop},
                 {"Optional", infer_optional},
                 {"OptionalGetElement", infer_element},
                 {"OptionalHasElement", infer_presence},
                 {"Scan", infer_scan},
                 {"SequenceMap", infer_map}};
    const tarry__onnx_signature *signature =
        tarry__onnx_signature_find(node->op->type, node->opset);
    if (signature)
        return follow(node, signature);
    node->takes_complex = true;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (is_op(node, rules[i].op))
            return rules[i].infer(node, bodies);
    }
    return tarry__errorf(TARRY_ERR_UNSUPPORTED, "the op lacks a row in the table of signatures");
}
