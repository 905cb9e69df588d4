/* A quick hash for the keys of caches, which compare the whole key as well. */
#ifndef TARRY_KERNELS_BASE_HASH_H
#define TARRY_KERNELS_BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* `size` is a multiple of 8. */
static inline uint32_t tarry__hash_words(const void *key, size_t size) {
    uint64_t hash = 0;
    for (size_t offset = 0; offset < size; offset += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)key + offset, sizeof word);
        hash = (hash ^ word ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)(hash >> 32);
}

#endif
