/* Sorts rows.
 *
 * Each row becomes integer keys, which a radix sort orders in linear time, least byte first. Short
 * rows are sorted by insertion. The team shares out the rows or, when they are few and long, the
 * parts of each in every pass. A part's keys follow those of earlier parts with the same digit, so
 * the sort is stable however it is cut. */
#include "ndarray/kernels/index/sort.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/index/sort_key.h"

enum {
    PIECE_ELEMENTS = 16384,
    LEAST_PART = 1 << 15,
    LONGEST_PART = 1 << 20,
    PARTS_PER_WORKER = 2,
    DIGITS = 256,
    /* Insertion beats the radix sort up to about this many elements for each byte of the key. */
    SHORT_ROW_PER_BYTE = 12,
};

typedef struct {
    const tarry__team *row_team; /* for the passes over one row */
    int64_t grain, parts;        /* of those. One thread takes all pieces as one part. */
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

/* What is known of the keys in one part of a row. */
typedef struct {
    int64_t counts[sizeof(uint64_t)]
                  [DIGITS];   /* of each byte's digits, and then their next places */
    uint64_t in_some, in_all; /* bits */
} tally;

/* The memory for sorting one row at a time. */
typedef struct {
    const sort_job *job;
    const char *row;
    int64_t stride;
    char *out;
    size_t byte; /* that this pass sorts by */
    items now, spare;
    atomic_bool has_ambiguous; /* keys: of zeros or NaNs */
    tally tallies[];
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

static tally *tally_at(sorter *self, int64_t begin) {
    return &self->tallies[self->job->parts > 1 ? begin / self->job->grain : 0];
}

static void load_keys(void *data, int64_t begin, int64_t end) {
    const sorter *self = data;
    const tarry__keying keying = self->job->keying;
    const items unsorted = self->now;
    const char *row = self->row;
    for (int64_t i = begin, stride = self->stride; i < end; i++)
        unsorted.keys[i] = tarry__key_at(&keying, row, i * stride);
    for (int64_t i = begin; unsorted.indices && i < end; i++)
        unsorted.indices[i] = (uint64_t)i;
}

static void load_and_count(void *data, int64_t begin, int64_t end) {
    sorter *self = data;
    tally *part = tally_at(self, begin);
    const uint64_t *keys = self->now.keys;
    const size_t width = self->job->keying.width;
    uint64_t in_some = part->in_some, in_all = part->in_all;
    load_keys(self, begin, end);
    for (int64_t i = begin; i < end; i++) {
        uint64_t key = keys[i];
        in_some |= key;
        in_all &= key;
        for (size_t byte = 0; byte < width; byte++, key >>= 8)
            part->counts[byte][key & (DIGITS - 1)]++;
    }
    part->in_some = in_some;
    part->in_all = in_all;
}

/* Each pass moves keys from part to part. */
static void count_again(void *data, int64_t begin, int64_t end) {
    sorter *self = data;
    int64_t *counts = tally_at(self, begin)->counts[self->byte];
    const uint64_t *keys = self->now.keys;
    const size_t shift = 8 * self->byte;
    memset(counts, 0, DIGITS * sizeof *counts);
    for (int64_t i = begin; i < end; i++)
        counts[keys[i] >> shift & (DIGITS - 1)]++;
}

static inline void turn_counts_into_places(tally *tallies, int64_t parts, size_t byte) {
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        for (int64_t part = 0; part < parts; part++) {
            int64_t count = tallies[part].counts[byte][digit];
            tallies[part].counts[byte][digit] = start;
            start += count;
        }
    }
}

static void distribute(void *data, int64_t begin, int64_t end) {
    sorter *self = data;
    int64_t *places = tally_at(self, begin)->counts[self->byte];
    const items to = self->spare, from = self->now;
    const size_t shift = 8 * self->byte;
    for (int64_t i = begin; i < end; i++) {
        uint64_t key = from.keys[i];
        int64_t place = places[key >> shift & (DIGITS - 1)]++;
        to.keys[place] = key;
        if (to.indices)
            to.indices[place] = from.indices[i];
    }
}

static void run_pass(sorter *self, tarry__range_fn fn) {
    const sort_job *job = self->job;
    if (job->row_team)
        tarry__team_for(job->row_team, fn, self, job->length, job->grain);
    else
        fn(self, 0, job->length);
}

static void radix_sort(sorter *self) {
    const size_t width = self->job->keying.width;
    tally *const end = self->tallies + self->job->parts;
    for (tally *part = self->tallies; part < end; part++) {
        memset(part->counts, 0, width * sizeof *part->counts);
        part->in_some = 0;
        part->in_all = UINT64_MAX;
    }
    run_pass(self, load_and_count);
    uint64_t in_some = 0, in_all = UINT64_MAX;
    for (const tally *part = self->tallies; part < end; part++) {
        in_some |= part->in_some;
        in_all &= part->in_all;
    }
    bool has_moved = false;
    for (self->byte = 0; self->byte < width; self->byte++) {
        const items from = self->now;
        const bool all_alike = ((in_some ^ in_all) >> 8 * self->byte & (DIGITS - 1)) == 0;
        if (all_alike)
            continue;
        if (has_moved && self->job->parts > 1)
            run_pass(self, count_again);
        if (self->job->parts == 1) /* a loop of its own, since it is much of a short row's time */
            turn_counts_into_places(self->tallies, 1, self->byte);
        else
            turn_counts_into_places(self->tallies, self->job->parts, self->byte);
        run_pass(self, distribute);
        self->now = self->spare;
        self->spare = from;
        has_moved = true;
    }
}

static inline void store_bits(void *out, int64_t at, size_t width, uint64_t bits) {
    if (width == 4)
        ((uint32_t *)out)[at] = (uint32_t)bits;
    else if (width == 8)
        ((uint64_t *)out)[at] = bits;
    else if (width == 2)
        ((uint16_t *)out)[at] = (uint16_t)bits;
    else
        ((uint8_t *)out)[at] = (uint8_t)bits;
}

static void store_indices(void *data, int64_t begin, int64_t end) {
    const sorter *self = data;
    const uint64_t *indices = self->now.indices;
    uint64_t *out = (uint64_t *)self->out;
    for (int64_t i = begin, stride = self->job->out_stride; i < end; i++)
        out[i * stride] = indices[i];
}

static void store_elements(void *data, int64_t begin, int64_t end) {
    sorter *self = data;
    const tarry__keying keying = self->job->keying;
    const uint64_t *keys = self->now.keys;
    char *out = self->out;
    bool has_ambiguous = false;
    for (int64_t i = begin, stride = self->job->out_stride; i < end; i++) {
        has_ambiguous |= (keys[i] == keying.sign) | (keys[i] == keying.greatest);
        store_bits(out, i * stride, keying.width, tarry__bits_of(&keying, keys[i]));
    }
    if (has_ambiguous && keying.infinity)
        atomic_store_explicit(&self->has_ambiguous, true, memory_order_relaxed);
}

/* Zeros and NaNs lost their signs and payloads as keys. Those with this key are fetched from the
 * row again, in their first order. */
static void restore(const sorter *self, uint64_t key) {
    const sort_job *job = self->job;
    const tarry__keying keying = job->keying;
    const uint64_t *keys = self->now.keys;
    const int64_t length = job->length;
    int64_t place = 0;
    for (int64_t left = length; left > 0; left /= 2) {
        const int64_t step = left - left / 2;
        place += keys[place + step - 1] < key ? step : 0;
    }
    for (int64_t i = 0, end;
         (end = tarry__team_leg(job->row_team, i, length, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            if (place == length || keys[place] != key)
                return;
            const uint64_t bits = tarry__load_bits(&keying, self->row, i * self->stride);
            if (tarry__key_of(&keying, bits) == key)
                store_bits(self->out, place++ * job->out_stride, keying.width, bits);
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

static void sort_row(sorter *self, int64_t number) {
    const sort_job *job = self->job;
    const size_t width = job->sorting.gives_indices ? sizeof(int64_t) : job->keying.width;
    const int64_t column = number % job->out_stride,
                  first = (number - column) * job->length + column;
    self->row = row_at(job->from, job->sorting.axis, number);
    self->out = job->out + (size_t)first * width;
    if (job->length <= SHORT_ROW_PER_BYTE * (int64_t)job->keying.width) {
        load_keys(self, 0, job->length);
        insertion_sort(self->now, job->length);
    } else {
        radix_sort(self);
    }
    atomic_store_explicit(&self->has_ambiguous, false, memory_order_relaxed);
    run_pass(self, job->sorting.gives_indices ? store_indices : store_elements);
    if (atomic_load_explicit(&self->has_ambiguous, memory_order_relaxed)) {
        restore(self, job->keying.sign);
        restore(self, job->keying.greatest);
    }
}

static sorter *create_sorter(const sort_job *job) {
    const bool with_indices = job->sorting.gives_indices;
    const size_t length = (size_t)job->length,
                 item_bytes = (with_indices ? 4 : 2) * sizeof(uint64_t);
    const size_t head_bytes = sizeof(sorter) + (size_t)job->parts * sizeof(tally);
    if (length > (PTRDIFF_MAX - head_bytes) / item_bytes)
        return NULL;
    sorter *self = malloc(head_bytes + length * item_bytes);
    if (!self)
        return NULL;
    uint64_t *room = (uint64_t *)(self->tallies + job->parts);
    self->job = job;
    self->stride = job->from->strides[job->sorting.axis];
    self->now = (items){room, with_indices ? room + 2 * length : NULL};
    self->spare = (items){room + length, with_indices ? room + 3 * length : NULL};
    atomic_init(&self->has_ambiguous, false);
    return self;
}

static void sort_rows(void *data, int64_t begin, int64_t end) {
    sort_job *job = data;
    sorter *self = create_sorter(job);
    if (!self)
        job->out_of_memory = true;
    for (int64_t number = begin; self && number < end; number++)
        sort_row(self, number);
    free(self);
}

bool tarry__sort(const tarry__team *team, void *out, const tarry__view *from,
                 tarry__sorting sorting) {
    size_t after = sorting.axis + 1;
    sort_job job = {.grain = TARRY__LEG_LENGTH,
                    .parts = 1,
                    .out = out,
                    .from = from,
                    .sorting = sorting,
                    .keying = tarry__keying_for(from->dtype, sorting.descending),
                    .length = from->shape[sorting.axis],
                    .out_stride = tarry__shape_size(from->shape + after, from->ndim - after)};
    const int64_t rows = tarry__view_size(from) / job.length, workers = tarry__team_workers(team);
    const tarry__team alone = tarry__team_alone(team);
    const bool shares_parts = 2 * rows <= workers && 4 * rows <= job.length / LEAST_PART;
    if (shares_parts) {
        job.grain = tarry__smaller(
            LONGEST_PART,
            tarry__larger(LEAST_PART, tarry__divide_up(job.length, PARTS_PER_WORKER * workers)));
        job.parts = tarry__divide_up(job.length, job.grain);
    }
    job.row_team = shares_parts ? team : job.length > job.grain ? &alone : NULL;
    tarry__team_for(shares_parts ? &alone : team, sort_rows, &job, rows,
                    1 + PIECE_ELEMENTS / job.length);
    return !job.out_of_memory;
}
