/* A small GGUF file with each kind of field, for the tests and the fuzzer. */
#ifndef TARRY_TESTS_NDARRAY_FORMATS_GGUF_SAMPLE_H
#define TARRY_TESTS_NDARRAY_FORMATS_GGUF_SAMPLE_H

#include <stdint.h>
#include <string.h>

/* The places are those of fields that tests spoil. */
typedef struct {
    uint8_t bytes[512];
    size_t size;
    size_t alignment, array_count, key, ndim, width, type, offset;
} gguf_sample;

static inline size_t gguf_put(gguf_sample *self, uint64_t number, size_t size) {
    memcpy(self->bytes + self->size, &number, size);
    self->size += size;
    return self->size - size;
}

static inline size_t gguf_put_text(gguf_sample *self, const char *text, size_t size) {
    const size_t place = gguf_put(self, size, 8);
    memcpy(self->bytes + self->size, text, size);
    self->size += size;
    return place;
}

/* It has "f", which is float32 [1, 2], and "q", whose q4_0 weights are 2 times (-7, ..., -6, ...).
 */
static inline gguf_sample make_gguf_sample(void) {
    gguf_sample self = {"GGUF\3", .size = 8};
    gguf_put(&self, 2, 8);
    gguf_put(&self, 4, 8);
    gguf_put_text(&self, "general.alignment", 17);
    gguf_put(&self, 4, 4);
    self.alignment = gguf_put(&self, 8, 4);
    gguf_put_text(&self, "s", 1);
    gguf_put(&self, 8, 4);
    gguf_put_text(&self, "a\0\xff", 3);
    self.key = gguf_put_text(&self, "n", 1);
    gguf_put(&self, 3, 4);
    gguf_put(&self, (uint64_t)-2, 2);
    gguf_put_text(&self, "nested", 6);
    gguf_put(&self, 9, 4);
    gguf_put(&self, 9, 4);
    self.array_count = gguf_put(&self, 2, 8);
    gguf_put(&self, 8, 4);
    gguf_put(&self, 1, 8);
    gguf_put_text(&self, "\"\0", 2);
    gguf_put(&self, 6, 4);
    gguf_put(&self, 2, 8);
    gguf_put(&self, 0x7fc000003dcccccd, 8);

    gguf_put_text(&self, "f", 1);
    gguf_put(&self, 1, 4);
    gguf_put(&self, 2, 8);
    gguf_put(&self, 0, 4);
    gguf_put(&self, 0, 8);
    gguf_put_text(&self, "q", 1);
    self.ndim = gguf_put(&self, 2, 4);
    self.width = gguf_put(&self, 32, 8);
    gguf_put(&self, 1, 8);
    self.type = gguf_put(&self, 2, 4);
    self.offset = gguf_put(&self, 8, 8);

    self.size = (self.size + 7) / 8 * 8;
    gguf_put(&self, 0x400000003f800000, 8);
    gguf_put(&self, 0x4000, 2);
    gguf_put(&self, 0x2121212121212121, 8);
    gguf_put(&self, 0x2121212121212121, 8);
    return self;
}

#endif
