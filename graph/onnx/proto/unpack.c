/* Turning a model's bytes into structs.
 *
 * protobuf-c recurses as deep as the bytes say, allocates as much as they say, cuts a string at a
 * NUL, and gives no reason when it fails. So the bytes are first walked along the schema, which
 * allocates nothing and skips over the data of tensors. */
#include "graph/onnx/proto/unpack.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/graph.h>

#include "engine/base/bounds.h"
#include "engine/system/files/source.h"
#include "ndarray/formats/detect.h"

enum {
    /* A body is three messages deep: a node, an attribute and a graph. */
    MAX_MESSAGE_DEPTH = 3 * TARRY_MAX_GRAPH_DEPTH + 16,
    MAX_FIELD_NUMBER = (1 << 29) - 1,
    MAX_COST = 1 << 30,
    FREE_COST = 16 << 20,
    COST_PER_BYTE = 48,
    FIELD_COST = 32 /* what protobuf-c notes of each field while it unpacks a message */
};

typedef struct {
    const uint8_t *start, *at;
    size_t size;
    uint64_t cost, max_cost; /* in bytes of structs */
} walk;

typedef struct {
    const ProtobufCMessageDescriptor *schema;
    const uint8_t *end;
    unsigned depth, graphs; /* the messages and graphs that it lies in or is */
    bool is_ignored;        /* no text in it is ever read */
} message;

tarry_error *tarry__onnx_check_size(uint64_t size) {
    if (size <= INT32_MAX)
        return NULL;
    return tarry__errorf(TARRY_ERR_LIMIT,
                         "%" PRIu64 " bytes are past the limit of 2 GiB; a larger model has to "
                         "keep its weights as external data",
                         size);
}

static tarry_error *damaged(const walk *state, const message *in, const char *what) {
    return tarry__malformed("damaged: one %s has %s, near byte %td", in->schema->short_name, what,
                            state->at - state->start);
}

/* Only the outermost message has no length of its own, so only there can the file end too soon. */
static tarry_error *overrun(const walk *state, const message *in) {
    if (in->depth > 1)
        return damaged(state, in, "a field that runs past its end");
    return tarry__malformed("truncated: the model ends within a field, after %zu bytes",
                            state->size);
}

static tarry_error *read_varint(walk *state, const message *in, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (state->at == in->end)
            return overrun(state, in);
        uint8_t byte = *state->at++;
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return NULL;
    }
    return damaged(state, in, "a number of more than 64 bits");
}

/* Moves to the bytes that remain of a field's value, and gives their number. */
static tarry_error *read_length(walk *state, const message *in, unsigned wire_type, uint64_t *out) {
    tarry_error *error = NULL;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        error = read_varint(state, in, out);
        *out = 0;
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        error = read_varint(state, in, out);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        *out = 4;
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        *out = 8;
        break;
    default:
        return damaged(state, in, "a field of no known kind");
    }
    return error || *out <= (uint64_t)(in->end - state->at) ? error : overrun(state, in);
}

static tarry_error *check_limits(const walk *state, const message *in) {
    if (in->graphs > TARRY_MAX_GRAPH_DEPTH + 1)
        return tarry__errorf(TARRY_ERR_LIMIT, "bodies lie deeper than the limit of %d",
                             TARRY_MAX_GRAPH_DEPTH);
    if (in->depth > MAX_MESSAGE_DEPTH)
        return tarry__errorf(TARRY_ERR_LIMIT, "messages lie deeper than the limit of %d",
                             MAX_MESSAGE_DEPTH);
    if (state->cost > state->max_cost)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "its messages would unpack to more than %" PRIu64
                             " bytes, the limit for a model of %zu",
                             state->max_cost, state->size);
    return NULL;
}

static bool is_ignored(const message *in, const ProtobufCFieldDescriptor *field) {
    return in->is_ignored || strcmp(field->name, "doc_string") == 0 ||
           strcmp(field->name, "metadata_props") == 0;
}

static tarry_error *check_message(walk *state, const message *in);

/* `seen` has a bit for each of the schema's fields that the message has had. */
static tarry_error *check_part(walk *state, const message *in,
                               const ProtobufCFieldDescriptor *field, size_t length,
                               uint64_t *seen) {
    /* No writer splits a message in two, and protobuf-c takes quadratic time to join the pieces. */
    uint64_t bit = UINT64_C(1) << ((field - in->schema->fields) % 64);
    if (field->label != PROTOBUF_C_LABEL_REPEATED && (*seen & bit))
        return tarry__malformed("one %s has more than one '%s'", in->schema->short_name,
                                field->name);
    *seen |= bit;
    message part = {field->descriptor, state->at + length, in->depth + 1,
                    in->graphs + (field->descriptor == &onnx__graph_proto__descriptor),
                    is_ignored(in, field)};
    state->cost += part.schema->sizeof_message;
    return check_message(state, &part);
}

static tarry_error *check_field(walk *state, const message *in, uint64_t *seen) {
    uint64_t key = 0, length = 0;
    tarry_error *error = read_varint(state, in, &key);
    if (!error && (key >> 3 == 0 || key >> 3 > MAX_FIELD_NUMBER))
        error = damaged(state, in, "a field with an impossible number");
    if (error || (error = read_length(state, in, key & 7, &length)))
        return error;
    state->cost += FIELD_COST;

    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(in->schema, (unsigned)(key >> 3));
    bool is_message = field && field->type == PROTOBUF_C_TYPE_MESSAGE;
    bool is_string = field && field->type == PROTOBUF_C_TYPE_STRING;
    if ((is_message || is_string) && (key & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return damaged(state, in, "a field of the wrong kind");
    if (is_message)
        return check_part(state, in, field, length, seen);
    if (is_string && memchr(state->at, 0, length) && !is_ignored(in, field))
        return tarry__malformed("the %s '%s...' of one %s has a NUL in it", field->name,
                                (const char *)state->at, in->schema->short_name);
    state->at += length;
    return NULL;
}

static tarry_error *check_message(walk *state, const message *in) {
    uint64_t seen = 0;
    tarry_error *error = NULL;
    while (!error && !(error = check_limits(state, in)) && state->at < in->end)
        error = check_field(state, in, &seen);
    return error;
}

static void *allocate(void *lacked_memory, size_t size) {
    void *block = malloc(size);
    if (!block)
        *(bool *)lacked_memory = true;
    return block;
}

static void release(void *lacked_memory, void *block) {
    (void)lacked_memory;
    free(block);
}

void tarry__onnx_free(Onnx__ModelProto *model) {
    onnx__model_proto__free_unpacked(model, &(ProtobufCAllocator){allocate, release, NULL});
}

static tarry_error *unpack(const uint8_t *bytes, size_t size, Onnx__ModelProto **out) {
    walk state = {bytes, bytes, size,
                  .max_cost = TARRY__MIN(FREE_COST + (uint64_t)size * COST_PER_BYTE, MAX_COST)};
    tarry_error *error =
        check_message(&state, &(message){&onnx__model_proto__descriptor, bytes + size, .depth = 1});
    if (error)
        return error;
    bool lacked_memory = false;
    ProtobufCAllocator allocator = {allocate, release, &lacked_memory};
    Onnx__ModelProto *model = onnx__model_proto__unpack(&allocator, size, bytes);
    if (!model)
        return lacked_memory ? tarry__no_memory()
                             : tarry__malformed("damaged: a field does not hold what ONNX says");
    if (!model->graph) {
        tarry__onnx_free(model);
        return tarry__malformed("it has no graph, so it is truncated or not an ONNX model");
    }
    *out = model;
    return NULL;
}

/* A model has no signature, so this is only asked of bytes that have failed to unpack. Writers put
 * the fields in order, and the first is the version of the format. */
static tarry_error *explain(const uint8_t *bytes, size_t size, tarry_error *error) {
    char start[TARRY__START_SIZE + 1] = {0};
    size = TARRY__MIN(size, TARRY__START_SIZE);
    memcpy(start, bytes, size);
    const char *format = tarry_format_name(tarry__detect_format(start, size));
    tarry_error *better = tarry__refuse_lookalike(start, size);
    if (!better && format)
        better = tarry__malformed("the file is not an ONNX model; it starts like %s", format);
    if (!better && start[0] != (1 << 3 | PROTOBUF_C_WIRE_TYPE_VARINT))
        return tarry__error_wrap(error, "the file is not an ONNX model");
    if (better)
        tarry_error_release(error);
    return better ? better : error;
}

tarry_error *tarry__onnx_unpack(const uint8_t *bytes, size_t size, Onnx__ModelProto **out) {
    tarry_error *error = size > 0 ? tarry__onnx_check_size(size) : tarry__refuse_lookalike("", 0);
    if (!error && (error = unpack(bytes, size, out)) && error->code == TARRY_ERR_FORMAT)
        return explain(bytes, size, error);
    return error;
}
