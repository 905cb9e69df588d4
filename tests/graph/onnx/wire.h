/* Writing models in protobuf's wire format, field by field, so that they can be as wrong as a test
 * likes. Each macro gives a field for the message that it belongs in. Nothing is ever freed. */
#ifndef TARRY_TESTS_GRAPH_ONNX_WIRE_H
#define TARRY_TESTS_GRAPH_ONNX_WIRE_H

#include <string.h>

#include "tests/support/test.h"

typedef struct {
    const char *data;
    size_t size;
} wire;

/* ONNX's numbers for element types. */
enum {
    FLOAT = 1,
    UINT8,
    INT8,
    UINT16,
    INT16,
    INT32,
    INT64,
    STRING,
    BOOL,
    FLOAT16,
    DOUBLE,
    UINT32,
    UINT64,
    BFLOAT16 = 16
};

static inline char *wire_room(size_t size) {
    static char arena[32 << 20];
    static size_t used;
    ASSERT(size <= sizeof arena - used);
    used += size;
    return arena + used - size;
}

static inline wire wire_join(const wire *pieces, size_t count, size_t times) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size * times;
    char *data = wire_room(size), *end = data;
    for (size_t i = 0; i < count * times; i++)
        end = mempcpy(end, pieces[i % count].data, pieces[i % count].size);
    return (wire){data, size};
}

static inline wire wire_repeat(wire piece, size_t times) {
    return wire_join(&piece, 1, times);
}

#define JOIN(...) wire_join_all((wire[]){__VA_ARGS__, {0}})
static inline wire wire_join_all(const wire *pieces) {
    size_t count = 0;
    while (pieces[count].data)
        count++;
    return wire_join(pieces, count, 1);
}

static inline wire wire_varint(uint64_t number) {
    char *data = wire_room(10);
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        data[size++] = (char)(number | 0x80);
    data[size++] = (char)number;
    return (wire){data, size};
}

static inline wire wire_number(uint64_t field, int64_t number) {
    return JOIN(wire_varint(field << 3), wire_varint((uint64_t)number));
}

static inline wire wire_bytes(uint64_t field, wire bytes) {
    return JOIN(wire_varint(field << 3 | 2), wire_varint(bytes.size), bytes);
}

static inline wire wire_text(uint64_t field, const char *text) {
    return wire_bytes(field, (wire){text, strlen(text)});
}

#define LITERAL(text) ((wire){text, sizeof(text) - 1})
#define NOTHING LITERAL("")
#define MESSAGE(field, ...) wire_bytes(field, JOIN(__VA_ARGS__))
#define ELEMENTS(type, ...)                                                                        \
    ((wire){(const char *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})})

/* A model, and its fields. */
#define MODEL(...) JOIN(wire_number(1, 8), GRAPH(__VA_ARGS__), OPSET("", 17))
#define GRAPH(...) MESSAGE(7, __VA_ARGS__)
#define OPSET(domain, version) MESSAGE(8, wire_text(1, domain), wire_number(2, version))

/* The fields of a graph. */
#define NODE(op, ...) MESSAGE(1, wire_text(4, op), __VA_ARGS__)
#define WEIGHT(name, type, ...) MESSAGE(5, TENSOR(name, type, __VA_ARGS__))
#define SPARSE_WEIGHT(values, indices, ...)                                                        \
    MESSAGE(15, MESSAGE(1, values), MESSAGE(2, indices), __VA_ARGS__)
#define INPUT(name, type) MESSAGE(11, wire_text(1, name), type)
#define OUTPUT(name, type) MESSAGE(12, wire_text(1, name), type)

/* A function of the domain "local", and its fields. */
#define FUNCTION(name, ...) MESSAGE(25, wire_text(1, name), wire_text(10, "local"), __VA_ARGS__)
#define STEP(op, ...) MESSAGE(7, wire_text(4, op), __VA_ARGS__)

/* The fields of a node. */
#define FROM(name) wire_text(1, name)
#define TO(name) wire_text(2, name)
#define BODY(name, ...) MESSAGE(5, wire_text(1, name), wire_number(20, 5), MESSAGE(6, __VA_ARGS__))

/* A tensor, and its fields. */
#define TENSOR(name, type, ...) JOIN(wire_text(8, name), wire_number(2, type), __VA_ARGS__)
#define DIM(length) wire_number(1, length)
#define RAW(type, ...) wire_bytes(9, ELEMENTS(type, __VA_ARGS__))
#define SETTING(key, value) MESSAGE(13, wire_text(1, key), wire_text(2, value))
#define EXTERNAL(location) JOIN(wire_number(14, 1), SETTING("location", location))

/* The type of an input or output, and its dimensions. */
#define TYPE(element, ...) MESSAGE(2, MESSAGE(1, wire_number(1, element), MESSAGE(2, __VA_ARGS__)))
#define LENGTH(length) MESSAGE(1, wire_number(1, length))
#define LABEL(name) MESSAGE(1, wire_text(2, name))

#endif
