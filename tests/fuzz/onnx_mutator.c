/* Mutates a model one field at a time, and mends the lengths of the messages around it. Changes to
 * the bare bytes nearly all break a length, so that the model is refused before any op sees it. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/proto/onnx.pb-c.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum {
    MAX_DEPTH = 16,
    MAX_VARINT = 10,
    GROWTH = 16 /* the most that a value gains in one mutation */
};

typedef struct {
    const uint8_t *start, *end;
} span;

typedef struct {
    span whole, value;
    uint64_t key;
} field;

/* The model is written from its end, so that a message's length is known when its turn comes. */
typedef struct {
    uint8_t *start, *at;
    unsigned seed;
    bool is_full;
} writer;

static size_t below(writer *self, size_t count) {
    return (size_t)rand_r(&self->seed) % count;
}

static void put(writer *self, const uint8_t *start, const uint8_t *end) {
    self->is_full |= end - start > self->at - self->start;
    if (!self->is_full && end > start)
        self->at = memcpy(self->at - (end - start), start, (size_t)(end - start));
}

static void put_varint(writer *self, uint64_t number) {
    uint8_t bytes[MAX_VARINT], *end = bytes;
    for (; number >= 0x80; number >>= 7)
        *end++ = (uint8_t)(number | 0x80);
    *end++ = (uint8_t)number;
    put(self, bytes, end);
}

static bool read_varint(span *rest, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; shift < 64 && rest->start < rest->end; shift += 7) {
        *number |= (uint64_t)(*rest->start & 0x7f) << shift;
        if (*rest->start++ < 0x80)
            return true;
    }
    return false;
}

static bool read_field(span *rest, field *out) {
    const uint8_t *start = rest->start;
    uint64_t length = 0;
    if (!read_varint(rest, &out->key))
        return false;
    const unsigned type = out->key & 7;
    if (type == PROTOBUF_C_WIRE_TYPE_32BIT || type == PROTOBUF_C_WIRE_TYPE_64BIT)
        length = type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8;
    else if (!read_varint(rest, &length))
        return false;
    if (type == PROTOBUF_C_WIRE_TYPE_VARINT)
        length = 0;
    if (length > (uint64_t)(rest->end - rest->start))
        return false;
    out->value = (span){rest->start, rest->start + length};
    rest->start += length;
    out->whole = (span){start, rest->start};
    return true;
}

/* Any field of the message. Those that hold messages are more likely, since most lies in them. */
static bool choose_field(writer *self, const ProtobufCMessageDescriptor *schema, span rest,
                         field *chosen, const ProtobufCMessageDescriptor **inner) {
    size_t total = 0;
    for (field each; read_field(&rest, &each);) {
        const ProtobufCFieldDescriptor *about =
            protobuf_c_message_descriptor_get_field(schema, (unsigned)(each.key >> 3));
        const bool is_message = about && about->type == PROTOBUF_C_TYPE_MESSAGE &&
                                (each.key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        const size_t weight = !is_message                                           ? 1
                              : about->descriptor == &onnx__graph_proto__descriptor ? 32
                                                                                    : 4;
        total += weight;
        if (below(self, total) < weight) {
            *chosen = each;
            *inner = is_message ? about->descriptor : NULL;
        }
    }
    return total > 0;
}

static uint64_t any_number(writer *self) {
    static const int64_t edges[] = {INT64_MIN, INT64_MAX,        INT32_MAX,
                                    1 << 16,   INT64_C(1) << 32, INT64_C(1) << 62};
    if (below(self, 6) == 0)
        return (uint64_t)edges[below(self, sizeof edges / sizeof *edges)];
    return below(self, 2) ? below(self, 8) - 3 : below(self, 27);
}

static void put_bytes(writer *self, span value, bool may_resize) {
    const size_t size = (size_t)(value.end - value.start);
    uint8_t *bytes = calloc(size + GROWTH, 1);
    if (!bytes)
        abort();
    memcpy(bytes, value.start, size);
    const size_t changed = LLVMFuzzerMutate(bytes, size, may_resize ? size + GROWTH : size);
    put(self, bytes, bytes + (may_resize ? changed : size));
    free(bytes);
}

static void put_message(writer *self, const ProtobufCMessageDescriptor *schema, span message,
                        int depth);

static void put_changed(writer *self, const field *old, const ProtobufCMessageDescriptor *inner,
                        int depth) {
    const uint8_t *end = self->at;
    const bool has_length = (old->key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (inner)
        put_message(self, inner, old->value, depth + 1);
    else if ((old->key & 7) == PROTOBUF_C_WIRE_TYPE_VARINT)
        put_varint(self, any_number(self));
    else
        put_bytes(self, old->value, has_length);
    if (has_length)
        put_varint(self, (uint64_t)(end - self->at));
    put_varint(self, old->key);
}

/* Adds a field of the schema, which later mutations can fill. */
static void put_new(writer *self, const ProtobufCMessageDescriptor *schema) {
    const ProtobufCFieldDescriptor *about = &schema->fields[below(self, schema->n_fields)];
    const bool has_length = about->type >= PROTOBUF_C_TYPE_STRING;
    put_varint(self, has_length ? 0 : any_number(self));
    put_varint(self, about->id << 3 | (has_length ? PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED : 0));
}

/* Adds, drops, doubles or changes one field. */
static void put_message(writer *self, const ProtobufCMessageDescriptor *schema, span message,
                        int depth) {
    field chosen = {0};
    const ProtobufCMessageDescriptor *inner = NULL;
    const size_t action = below(self, 24);
    if (action == 0 || depth > MAX_DEPTH || !choose_field(self, schema, message, &chosen, &inner)) {
        put_new(self, schema);
        put(self, message.start, message.end);
        return;
    }
    put(self, chosen.whole.end, message.end);
    if (action != 1)
        put_changed(self, &chosen, inner, depth);
    put(self, message.start, action == 2 ? chosen.whole.end : chosen.whole.start);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    uint8_t *room = malloc(max_size);
    if (!room)
        abort();
    writer self = {room, room + max_size, seed, .is_full = false};
    const bool is_by_field = below(&self, 8) > 0;
    if (is_by_field)
        put_message(&self, &onnx__model_proto__descriptor, (span){data, data + size}, 0);
    if (is_by_field && !self.is_full) {
        size = (size_t)(room + max_size - self.at);
        memcpy(data, self.at, size);
    } else {
        size = LLVMFuzzerMutate(data, size, max_size);
    }
    free(room);
    return size;
}
