/* protobuf-c recurses as deep as the bytes say, allocates as much as they say, copies all data,
 * cuts a string at a NUL, and gives no reason when it fails. So it is given only the skeleton,
 * which a walk along the schema checks as it writes it.
 *
 * A file is read and not mapped, so no byte can change once it is checked, and a file that shrinks
 * raises no signal. */
#include "graph/onnx/proto/skeleton.h"

#include <inttypes.h>
#include <string.h>
#include <tarry/graph.h>

#include "engine/base/bounds.h"

enum {
    /* A body is three messages deep: a node, an attribute and a graph. */
    MAX_MESSAGE_DEPTH = 3 * TARRY_MAX_GRAPH_DEPTH + 16,
    MAX_FIELD_NUMBER = (1 << 29) - 1,
    MAX_COST = 1 << 30,
    FREE_COST = 16 << 20,
    COST_PER_BYTE = 48,
    FIELD_COST = 32, /* what protobuf-c notes of each field while it unpacks a message */
    LENGTH_SIZE = 5, /* every length is padded to this, so that it can be filled in later */
    WINDOW_SIZE = 8 << 10,
    LARGE_DATA = 4 << 10
};

typedef struct {
    const tarry__onnx_origin *origin;
    tarry__growable *out;
    uint64_t at;
    uint64_t cost, max_cost; /* in bytes of structs */
    uint64_t window_start, window_end;
    uint8_t window[WINDOW_SIZE];
} walk;

typedef struct {
    const ProtobufCMessageDescriptor *schema;
    uint64_t end;
    unsigned depth, graphs; /* the messages and graphs that it lies in or is */
    uint64_t seen;          /* a bit for each of the schema's fields that it has had */
} message;

/* A field whose key has been read, and any number after that. */
typedef struct {
    uint32_t number;
    unsigned wire_type;
    uint64_t value, length; /* of a varint; of the bytes that remain */
    const ProtobufCFieldDescriptor *known;
} field;

tarry_error *tarry__onnx_origin_read(const tarry__onnx_origin *origin, uint64_t offset, void *bytes,
                                     size_t size) {
    if (origin->file)
        return tarry__source_read(origin->file, offset, bytes, size);
    memcpy(bytes, origin->bytes + offset, size);
    return NULL;
}

bool tarry__onnx_own_field(const ProtobufCMessage *message, size_t index, uint32_t number,
                           ProtobufCBinaryData *out) {
    const ProtobufCMessageUnknownField *found = &message->unknown_fields[index];
    if (found->tag != number || found->len < LENGTH_SIZE)
        return false;
    *out = (ProtobufCBinaryData){found->len - LENGTH_SIZE, found->data + LENGTH_SIZE};
    return true;
}

/* Reading. */

static tarry_error *damaged(const walk *state, const message *in, const char *what) {
    return tarry__malformed("damaged: one %s has %s, near byte %" PRIu64, in->schema->short_name,
                            what, state->at);
}

/* Only the outermost message has no length of its own, so only there can the file end too soon. */
static tarry_error *overrun(const walk *state, const message *in) {
    if (in->depth > 1)
        return damaged(state, in, "a field that runs past its end");
    return tarry__malformed("truncated: the model ends within a field, after %" PRIu64 " bytes",
                            state->origin->size);
}

/* The origin has that many more bytes. */
static tarry_error *read_bytes(walk *state, void *bytes, size_t size) {
    const uint64_t start = state->at;
    state->at += size;
    if (size > WINDOW_SIZE)
        return tarry__onnx_origin_read(state->origin, start, bytes, size);
    if (state->at > state->window_end) {
        state->window_start = start;
        state->window_end = TARRY__MIN(start + WINDOW_SIZE, state->origin->size);
        tarry_error *error =
            tarry__onnx_origin_read(state->origin, start, state->window, state->window_end - start);
        if (error)
            return error;
    }
    memcpy(bytes, state->window + (start - state->window_start), size);
    return NULL;
}

static tarry_error *read_varint(walk *state, const message *in, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = 0;
        tarry_error *error =
            state->at == in->end ? overrun(state, in) : read_bytes(state, &byte, 1);
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (error || byte < 0x80)
            return error;
    }
    return damaged(state, in, "a number of more than 64 bits");
}

static tarry_error *read_field(walk *state, const message *in, field *out) {
    uint64_t key = 0;
    tarry_error *error = read_varint(state, in, &key);
    if (error)
        return error;
    if (key >> 3 == 0 || key >> 3 > MAX_FIELD_NUMBER)
        return damaged(state, in, "a field with an impossible number");
    *out =
        (field){(uint32_t)(key >> 3), key & 7,
                .known = protobuf_c_message_descriptor_get_field(in->schema, (unsigned)(key >> 3))};
    if (out->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        error = read_varint(state, in, &out->value);
    else if (out->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        error = read_varint(state, in, &out->length);
    else if (out->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        out->length = 4;
    else if (out->wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
        out->length = 8;
    else
        return damaged(state, in, "a field of no known kind");
    return error || out->length <= in->end - state->at ? error : overrun(state, in);
}

/* Writing. */

/* Takes at least `least` bytes, and gives their number. */
static size_t put_varint(uint8_t *to, uint64_t number, size_t least) {
    size_t size = 0;
    for (; number >= 0x80 || size + 1 < least; number >>= 7)
        to[size++] = (uint8_t)(number | 0x80);
    to[size] = (uint8_t)number;
    return size + 1;
}

/* Writes all of a field but the bytes that remain, and gives room for those. NULL when out of
 * memory. */
static uint8_t *put_field(walk *state, const field *what) {
    uint8_t head[20];
    size_t size = put_varint(head, (uint64_t)what->number << 3 | what->wire_type, 1);
    if (what->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        size += put_varint(head + size, what->value, 1);
    else if (what->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        size += put_varint(head + size, what->length, LENGTH_SIZE);
    uint8_t *room = tarry__growable_extend(state->out, 1, size + what->length);
    return room ? mempcpy(room, head, size) : NULL;
}

static tarry_error *copy_value(walk *state, const message *in, const field *what) {
    uint8_t *room = put_field(state, what);
    if (!room)
        return tarry__no_memory();
    tarry_error *error = read_bytes(state, room, what->length);
    if (!error && what->known && what->known->type == PROTOBUF_C_TYPE_STRING &&
        memchr(room, 0, what->length))
        return tarry__malformed("the %s '%s...' of one %s has a NUL in it", what->known->name,
                                (const char *)room, in->schema->short_name);
    return error;
}

static tarry_error *leave_data(walk *state, const field *what) {
    const tarry__onnx_extent extent = {what->number, state->at, what->length};
    uint8_t *room =
        put_field(state, &(field){TARRY__ONNX_EXTENT, what->wire_type, .length = sizeof extent});
    if (!room)
        return tarry__no_memory();
    memcpy(room, &extent, sizeof extent);
    state->at += what->length;
    return NULL;
}

static tarry_error *copy_message(walk *state, message *in);

static tarry_error *copy_part(walk *state, const message *in, const field *what,
                              const ProtobufCMessageDescriptor *schema) {
    if (!put_field(state, &(field){what->number, .wire_type = what->wire_type}))
        return tarry__no_memory();
    const size_t start = state->out->count;
    state->cost += schema->sizeof_message;
    tarry_error *error = copy_message(
        state, &(message){schema, state->at + what->length, in->depth + 1,
                          .graphs = in->graphs + (schema == &onnx__graph_proto__descriptor)});
    put_varint((uint8_t *)state->out->items + start - LENGTH_SIZE, state->out->count - start,
               LENGTH_SIZE);
    return error;
}

/* Choosing. */

/* The number of ours that a field moves to, or 0. */
static uint32_t own_number(const message *in, uint32_t number) {
    if (in->schema == &onnx__function_proto__descriptor)
        return number == 11 ? TARRY__ONNX_DEFAULT : number == 13 ? TARRY__ONNX_OVERLOAD : 0;
    return in->schema == &onnx__node_proto__descriptor && number == 8 ? TARRY__ONNX_OVERLOAD : 0;
}

/* Of the fields that the schema lacks, only one in a type could change a meaning: it is a kind. */
static bool is_ignored(const message *in, const field *what) {
    static const char *const names[] = {"doc_string", "metadata_props", "training_info",
                                        "value_info"};
    if (!what->known)
        return in->schema != &onnx__type_proto__descriptor;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (what->known->name[0] == names[i][0] && strcmp(what->known->name, names[i]) == 0)
            return true;
    }
    return false;
}

/* These fields hold elements as memory does. */
static bool is_large_data(const message *in, const field *what) {
    return in->schema == &onnx__tensor_proto__descriptor && what->length >= LARGE_DATA &&
           (strcmp(what->known->name, "raw_data") == 0 ||
            what->known->type == PROTOBUF_C_TYPE_FLOAT ||
            what->known->type == PROTOBUF_C_TYPE_DOUBLE);
}

static tarry_error *copy_known(walk *state, message *in, const field *what) {
    const ProtobufCFieldDescriptor *known = what->known;
    const uint64_t bit = UINT64_C(1) << ((known - in->schema->fields) % 64);
    const bool is_first = !(in->seen & bit);
    in->seen |= bit;
    if (known->type != PROTOBUF_C_TYPE_MESSAGE)
        return is_first && is_large_data(in, what) ? leave_data(state, what)
                                                   : copy_value(state, in, what);
    /* No writer splits a message in two, and protobuf-c takes quadratic time to join the pieces. */
    if (known->label != PROTOBUF_C_LABEL_REPEATED && !is_first)
        return tarry__malformed("one %s has more than one '%s'", in->schema->short_name,
                                known->name);
    return copy_part(state, in, what, known->descriptor);
}

static tarry_error *copy_field(walk *state, message *in) {
    field what = {0};
    tarry_error *error = read_field(state, in, &what);
    if (error)
        return error;
    const uint32_t own = own_number(in, what.number);
    const bool has_length = own || (what.known && (what.known->type == PROTOBUF_C_TYPE_MESSAGE ||
                                                   what.known->type == PROTOBUF_C_TYPE_STRING));
    if (has_length && what.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return damaged(state, in, "a field of the wrong kind");
    if (!own && is_ignored(in, &what)) {
        state->at += what.length;
        return NULL;
    }
    state->cost += FIELD_COST;
    what.number = own ? own : what.number;
    if (own == TARRY__ONNX_DEFAULT)
        return copy_part(state, in, &what, &onnx__attribute_proto__descriptor);
    return what.known && !own ? copy_known(state, in, &what) : copy_value(state, in, &what);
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
                             " bytes, the limit for a model of %" PRIu64,
                             state->max_cost, state->origin->size);
    return NULL;
}

static tarry_error *copy_message(walk *state, message *in) {
    tarry_error *error = NULL;
    while (!error && !(error = check_limits(state, in)) && state->at < in->end)
        error = copy_field(state, in);
    return error;
}

tarry_error *tarry__onnx_skeleton(const tarry__onnx_origin *origin, tarry__growable *out) {
    if (origin->size > INT32_MAX)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "%" PRIu64 " bytes are past the limit of 2 GiB; a larger model has to "
                             "keep its weights as external data",
                             origin->size);
    walk state = {origin, out,
                  .max_cost = TARRY__MIN(FREE_COST + origin->size * COST_PER_BYTE, MAX_COST)};
    return copy_message(&state,
                        &(message){&onnx__model_proto__descriptor, origin->size, .depth = 1});
}
