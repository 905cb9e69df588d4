/* Turns rows into keys, sorts those, and turns them back.
 *
 * Equal elements have equal bits, except for zeros and NaNs, which are fetched from the row again.
 * For indices, each key is tagged with its place in its low bits. That makes all keys differ, in
 * the stable order. Where a key and its place exceed 64 bits, the key's low bits are dropped, and
 * the few runs that tie without them are sorted again. */
#include "ndarray/kernels/index/sort_rows.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/index/counting.h"
#include "ndarray/kernels/index/quicksort.h"

enum {
    PIECE_KEYS = 1 << 14
};

typedef struct {
    const tarry__keyed_rows *rows;
    const tarry__key_loops *loops;
    char *keys;
    bool measures;
    atomic_uint lost;
    _Atomic int64_t least, greatest, varying;
    tarry__tagging tagging;
} sorter;

static const tarry__key_loops *loops_for(const tarry__keyed_rows *rows) {
    const tarry__sort_loops *sorts = tarry__kernels->sorts;
    return rows->gives_indices || rows->keying.width == 8 ? &sorts->wide : &sorts->narrow;
}

/* Whether there are so few keys of that width that none need be looked at. */
static bool always_counts(const tarry__keyed_rows *rows) {
    return rows->keying.greatest < tarry__countable_span(rows->length) / 2;
}

/* Keys lie in the output, unless that is too narrow. */
static size_t key_bytes(const tarry__keyed_rows *rows) {
    const bool are_apart = !rows->gives_indices && rows->keying.width < 4 && !always_counts(rows);
    return are_apart ? (size_t)(rows->count * rows->length) * sizeof(int32_t) : 0;
}

size_t tarry__sort_rows_bytes(const tarry__keyed_rows *rows) {
    return key_bytes(rows) + tarry__counting_bytes(rows->team, rows->length);
}

static void run_pass(sorter *self, tarry__range_fn fn) {
    const tarry__keyed_rows *rows = self->rows;
    tarry__team_for(rows->team, fn, self, rows->count * rows->length, PIECE_KEYS);
}

static void widen(_Atomic int64_t *bound, int64_t key, bool upwards) {
    int64_t seen = atomic_load_explicit(bound, memory_order_relaxed);
    while ((upwards ? key > seen : key < seen) && !atomic_compare_exchange_weak(bound, &seen, key))
        continue;
}

static void encode(void *data, int64_t begin, int64_t end) {
    sorter *self = data;
    void *keys = self->keys + (size_t)begin * self->loops->width;
    const unsigned lost = tarry__rows_encode(self->rows, self->loops, keys, begin, end - begin);
    if (lost)
        atomic_fetch_or_explicit(&self->lost, lost, memory_order_relaxed);
    if (!self->measures)
        return;
    const int64_t first = tarry__key_at(&self->rows->keying, self->rows->from, 0);
    const tarry__key_range range = self->loops->measure(keys, end - begin, first);
    widen(&self->least, range.least, false);
    widen(&self->greatest, range.greatest, true);
    atomic_fetch_or_explicit(&self->varying, range.varying, memory_order_relaxed);
}

static void decode(void *data, int64_t begin, int64_t end) {
    const sorter *self = data;
    const tarry__keyed_rows *rows = self->rows;
    void *keys = self->keys + (size_t)begin * self->loops->width;
    self->loops->decode(keys, end - begin, &rows->keying);
    if (self->keys != rows->out)
        tarry__cast_run(rows->out + (size_t)begin * rows->keying.width,
                        tarry__bits_dtype(rows->keying.width), 1, keys, TARRY_I32, 1, end - begin);
}

static void sort_keys(const sorter *self, char *keys, int64_t rows, int64_t length) {
    const tarry__key_loops *loops = self->loops;
    if (length <= loops->longest_row) {
        loops->sort_rows(keys, rows, length);
        return;
    }
    for (; rows > 0; rows--, keys += (size_t)length * loops->width)
        tarry__quicksort(self->rows->team, loops, tarry__unsorted_keys(loops, keys, length));
}

/* How many elements of a sorted row have keys below that one. */
static int64_t count_below(const tarry__keyed_rows *rows, const char *sorted, int64_t key) {
    int64_t count = 0;
    for (int64_t left = rows->length; left > 0; left /= 2)
        count += tarry__key_at(&rows->keying, sorted, count + (left - 1) / 2) < key
                     ? left - left / 2
                     : 0;
    return count;
}

/* Writing every element, and keeping only some, spares a branch that cannot be predicted. */
__attribute__((always_inline)) static inline void restore_as(const tarry__keyed_rows *rows,
                                                             int64_t row, bool nans, size_t width) {
    const int64_t length = rows->length, greatest = rows->keying.greatest;
    const char *from = rows->from + (size_t)(row * length) * width;
    char *out = rows->out + (size_t)(row * length) * width;
    const int64_t end = nans ? length : count_below(rows, out, 1), infinity = rows->keying.infinity;
    int64_t place = count_below(rows, out, nans ? greatest : 0);
    for (int64_t i = 0, limit;
         place < end && (limit = tarry__team_leg(rows->team, i, length, TARRY__LEG_LENGTH)) > i;)
        for (; i < limit && place < end; i++) {
            const int64_t bits = tarry__load_signed(from, i, width), magnitude = bits & greatest;
            tarry__store_signed(out, place, width, bits);
            place += nans ? magnitude > infinity : magnitude == 0;
        }
}

static void restore(const tarry__keyed_rows *rows, int64_t row, unsigned lost) {
    for (int nans = 0; nans < 2; nans++) {
        if (!(lost & (nans ? TARRY__LOST_NAN : TARRY__LOST_SIGN)))
            continue;
        if (rows->keying.width == 4)
            restore_as(rows, row, nans, 4);
        else
            restore_as(rows, row, nans, rows->keying.width == 8 ? 8 : 2);
    }
}

static void tag(void *data, int64_t begin, int64_t end) {
    const sorter *self = data;
    tarry__kernels->sorts->tag((int64_t *)self->keys + begin, end - begin, begin, self->tagging);
}

static void untag(void *data, int64_t begin, int64_t end) {
    const sorter *self = data;
    tarry__kernels->sorts->untag((int64_t *)self->keys + begin, 1, end - begin,
                                 self->tagging.place_bits);
}

/* Tags anew the run from `first` on, whose keys agree in all but their `undecided` low bits. Sorts
 * it, and gives its end. */
static int64_t sort_run(const sorter *self, int64_t first, int undecided) {
    const tarry__keyed_rows *rows = self->rows;
    const tarry__tagging tagging = self->tagging;
    const int64_t places = (int64_t)((UINT64_C(1) << tagging.place_bits) - 1);
    const int64_t limit = first - first % rows->length + rows->length;
    int64_t *tagged = (int64_t *)self->keys, end = first;
    uint64_t common = 0;
    bool is_sorted = true;
    for (; end < limit; end++) {
        if ((end + 1) % TARRY__LEG_LENGTH == 0 && tarry__team_stops(rows->team))
            return limit;
        const int64_t place = tagged[end] & places;
        const int64_t key = tarry__key_at(&rows->keying, rows->from, place);
        const uint64_t decided = ((uint64_t)key - (uint64_t)tagging.least) >> undecided;
        if (end > first && decided != common)
            break;
        common = decided;
        tagged[end] = tarry__tag(tagging, key, place);
        is_sorted &= end == first || tagged[end - 1] < tagged[end];
    }
    if (!is_sorted)
        sort_keys(self, (char *)(tagged + first), 1, end - first);
    return end;
}

static void break_ties(const sorter *self, int undecided) {
    const tarry__keyed_rows *rows = self->rows;
    const int64_t *tagged = (const int64_t *)self->keys, count = rows->count * rows->length;
    for (int64_t at = 0; at + 1 < count && !tarry__team_stops(rows->team);) {
        const int64_t end = tarry__smaller(count, at + TARRY__LEG_LENGTH);
        while (at + 1 < end && !tarry__has_stopped(rows->team ? rows->team->stop : NULL)) {
            const int64_t tie = at + tarry__kernels->sorts->find_tie(tagged + at, end - at,
                                                                     self->tagging.place_bits);
            at = tie < end ? sort_run(self, tie, undecided) : end - 1;
        }
    }
}

static int bits_in(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}

static void sort_places(sorter *self) {
    const tarry__keyed_rows *rows = self->rows;
    const int place_bits = bits_in((uint64_t)(rows->count * rows->length)), room = 64 - place_bits;
    const int same_bits = self->varying ? __builtin_ctzll((uint64_t)self->varying) : 0;
    int undecided = bits_in((uint64_t)self->greatest - (uint64_t)self->least);
    for (bool is_first = true; is_first || undecided > same_bits; is_first = false) {
        const int dropped = undecided > room ? undecided - room : 0;
        self->tagging = (tarry__tagging){self->least, dropped, place_bits};
        if (is_first) {
            run_pass(self, tag);
            sort_keys(self, self->keys, rows->count, rows->length);
        } else {
            break_ties(self, undecided);
        }
        undecided = dropped;
    }
    if (rows->count > 1)
        tarry__kernels->sorts->untag((int64_t *)self->keys, rows->count, rows->length, place_bits);
    else
        run_pass(self, untag);
}

static void count_rows(sorter *self, void *counts) {
    tarry__keyed_rows row = *self->rows;
    const size_t out_width = row.gives_indices ? sizeof(int64_t) : row.keying.width;
    row.count = 1;
    for (int64_t i = 0; i < self->rows->count; i++) {
        self->lost |=
            tarry__sort_by_counting(&row, self->least, self->greatest - self->least + 1, counts);
        row.from += (size_t)row.length * row.keying.width;
        row.out += (size_t)row.length * out_width;
    }
}

void tarry__sort_rows(const tarry__keyed_rows *rows, void *scratch) {
    const tarry__keying *keying = &rows->keying;
    const uint64_t countable = (uint64_t)tarry__countable_span(rows->length);
    sorter self = {rows, loops_for(rows), key_bytes(rows) ? scratch : rows->out,
                   .least = ~keying->greatest, .greatest = keying->greatest};
    if (!always_counts(rows)) {
        self.measures = countable > 0 || (rows->gives_indices && keying->width == 8);
        if (self.measures) {
            self.least = INT64_MAX;
            self.greatest = INT64_MIN;
        }
        run_pass(&self, encode);
    }
    if (tarry__team_stops(rows->team))
        return;
    if ((uint64_t)self.greatest - (uint64_t)self.least < countable) {
        count_rows(&self, (char *)scratch + key_bytes(rows));
    } else if (rows->gives_indices) {
        sort_places(&self);
    } else {
        sort_keys(&self, self.keys, rows->count, rows->length);
        run_pass(&self, decode);
    }
    for (int64_t row = 0; self.lost && !rows->gives_indices && row < rows->count; row++)
        restore(rows, row, self.lost);
}
