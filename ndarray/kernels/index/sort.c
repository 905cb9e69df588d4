/* Sorts rows.
 *
 * Each row becomes integer keys, which a radix sort orders in linear time, least byte first. Short
 * rows are sorted by insertion. The team shares out the rows. */
#include "ndarray/kernels/index/sort.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/index/sort_key.h"

enum {
    PIECE_ELEMENTS = 16384,
    DIGITS = 256,
    /* Insertion beats the radix sort up to about this many elements for each byte of the key. */
    SHORT_ROW_PER_BYTE = 12,
};

typedef struct {
    char *out;
    const tarry__view *from;
    tarry__sorting sorting;
    tarry__keying keying;
    int64_t length, out_stride;
    atomic_bool out_of_memory;
} sort_job;

typedef struct {
    uint64_t *keys;
    uint64_t *indices; /* NULL unless they are asked for */
} items;

/* One thread's memory. */
typedef struct {
    items now, spare;
    int64_t counts[sizeof(uint64_t)][DIGITS];
    uint64_t room[];
} sorter;

static void insertion_sort(items row, int64_t length) {
    for (int64_t next = 1; next < length; next++) {
        uint64_t key = row.keys[next];
        int64_t place = next;
        for (; place > 0 && row.keys[place - 1] > key; place--) {
            row.keys[place] = row.keys[place - 1];
            if (row.indices)
                row.indices[place] = row.indices[place - 1];
        }
        row.keys[place] = key;
        if (row.indices)
            row.indices[place] = (uint64_t)next;
    }
}

static void distribute(items to, items from, int64_t length, int64_t *counts, size_t shift) {
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        int64_t count = counts[digit];
        counts[digit] = start;
        start += count;
    }
    for (int64_t i = 0; i < length; i++) {
        uint64_t key = from.keys[i];
        int64_t place = counts[key >> shift & (DIGITS - 1)]++;
        to.keys[place] = key;
        if (to.indices)
            to.indices[place] = from.indices[i];
    }
}

static void radix_sort(sorter *self, int64_t length, size_t width) {
    uint64_t in_some = 0, in_all = UINT64_MAX;
    memset(self->counts, 0, width * sizeof *self->counts);
    for (int64_t i = 0; i < length; i++) {
        uint64_t key = self->now.keys[i];
        in_some |= key;
        in_all &= key;
        for (size_t byte = 0; byte < width; byte++, key >>= 8)
            self->counts[byte][key & (DIGITS - 1)]++;
    }
    for (size_t byte = 0; byte < width; byte++) {
        items from = self->now;
        bool all_alike = ((in_some ^ in_all) >> 8 * byte & (DIGITS - 1)) == 0;
        if (all_alike)
            continue;
        distribute(self->spare, from, length, self->counts[byte], 8 * byte);
        self->now = self->spare;
        self->spare = from;
    }
}

/* Turns sorted keys back into elements. Zeros and NaNs lost their signs and payloads, so they are
 * fetched from the row again, in their first order. */
static void restore_elements(tarry__keying keying, uint64_t *keys, int64_t length, const char *row,
                             int64_t stride) {
    int64_t next_zero = 0, next_nan = 0;
    for (int64_t i = 0; i < length; i++) {
        uint64_t key = keys[i];
        if (!keying.infinity || (key != keying.sign && key != keying.greatest)) {
            keys[i] = tarry__bits_of(&keying, key);
            continue;
        }
        int64_t *next = key == keying.sign ? &next_zero : &next_nan;
        while (*next < length - 1 && tarry__key_at(&keying, row, *next * stride) != key)
            ++*next;
        keys[i] = tarry__load_bits(&keying, row, *next * stride);
        *next += *next < length - 1;
    }
}

static void store(void *out, int64_t stride, size_t width, const uint64_t *bits, int64_t length) {
    for (int64_t i = 0; i < length; i++) {
        if (width == 4)
            ((uint32_t *)out)[i * stride] = (uint32_t)bits[i];
        else if (width == 8)
            ((uint64_t *)out)[i * stride] = bits[i];
        else if (width == 2)
            ((uint16_t *)out)[i * stride] = (uint16_t)bits[i];
        else
            ((uint8_t *)out)[i * stride] = (uint8_t)bits[i];
    }
}

static const char *row_at(const tarry__view *from, size_t sorted_axis, int64_t number) {
    int64_t offset = 0;
    for (size_t axis = from->ndim; axis-- > 0;) {
        if (axis == sorted_axis)
            continue;
        offset += number % from->shape[axis] * from->strides[axis];
        number /= from->shape[axis];
    }
    return (const char *)from->data + offset * (int64_t)tarry__dtype_size(from->dtype);
}

static void sort_row(const sort_job *job, sorter *self, int64_t number) {
    const tarry__keying keying = job->keying;
    const char *row = row_at(job->from, job->sorting.axis, number);
    int64_t length = job->length, stride = job->from->strides[job->sorting.axis];
    items unsorted = self->now;
    for (int64_t i = 0; i < length; i++)
        unsorted.keys[i] = tarry__key_at(&keying, row, i * stride);
    for (int64_t i = 0; unsorted.indices && i < length; i++)
        unsorted.indices[i] = (uint64_t)i;
    if (length <= SHORT_ROW_PER_BYTE * (int64_t)keying.width)
        insertion_sort(unsorted, length);
    else
        radix_sort(self, length, keying.width);

    items sorted = self->now;
    if (!sorted.indices)
        restore_elements(keying, sorted.keys, length, row, stride);
    size_t width = sorted.indices ? sizeof(int64_t) : keying.width;
    int64_t column = number % job->out_stride, first = (number - column) * length + column;
    store(job->out + (size_t)first * width, job->out_stride, width,
          sorted.indices ? sorted.indices : sorted.keys, length);
}

static sorter *create_sorter(size_t length, bool with_indices) {
    size_t item_bytes = (with_indices ? 4 : 2) * sizeof(uint64_t);
    if (length > (PTRDIFF_MAX - sizeof(sorter)) / item_bytes)
        return NULL;
    sorter *self = malloc(sizeof *self + length * item_bytes);
    if (!self)
        return NULL;
    self->now = (items){self->room, with_indices ? self->room + 2 * length : NULL};
    self->spare = (items){self->room + length, with_indices ? self->room + 3 * length : NULL};
    return self;
}

static void sort_rows(void *data, int64_t begin, int64_t end) {
    sort_job *job = data;
    sorter *self = create_sorter((size_t)job->length, job->sorting.gives_indices);
    if (!self)
        job->out_of_memory = true;
    for (int64_t number = begin; self && number < end; number++)
        sort_row(job, self, number);
    free(self);
}

bool tarry__sort(const tarry__team *team, void *out, const tarry__view *from,
                 tarry__sorting sorting) {
    size_t after = sorting.axis + 1;
    sort_job job = {.out = out,
                    .from = from,
                    .sorting = sorting,
                    .keying = tarry__keying_for(from->dtype, sorting.descending),
                    .length = from->shape[sorting.axis],
                    .out_stride = tarry__shape_size(from->shape + after, from->ndim - after)};
    tarry__team_for(team, sort_rows, &job, tarry__view_size(from) / job.length,
                    1 + PIECE_ELEMENTS / job.length);
    return !job.out_of_memory;
}
