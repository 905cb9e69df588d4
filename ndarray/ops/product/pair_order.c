/* Pairs are chosen greedily until so few terms are left that every order of those can be tried. */
#include "ndarray/ops/product/pair_order.h"

#include <math.h>

enum {
    MOST_SEARCHED = 10,
    MOST_COMPARED = 64,     /* of the terms, for one greedy choice */
    TERMS_PER_ELEMENT = 16, /* that take as long as one element of a result */
};

typedef struct {
    tarry__pairing *next;
    tarry__labelled *terms;
    size_t count;
    uint64_t output;
    const int64_t *lengths;
    size_t uses[TARRY__MAX_LABELS]; /* by the terms */
} ordering;

/* An empty axis counts as short, so that the costs still tell orders apart. */
static double size_of(const ordering *self, uint64_t labels) {
    double size = 1;
    TARRY__EACH_LABEL (label, labels)
        size *= self->lengths[label] > 0 ? (double)self->lengths[label] : 1;
    return size;
}

static uint64_t used_at_least(const ordering *self, size_t times) {
    uint64_t labels = self->output;
    for (size_t label = 0; label < TARRY__MAX_LABELS; label++)
        labels |= (uint64_t)(self->uses[label] >= times) << label;
    return labels;
}

/* Takes the pair that shrinks the most. One that shares no label is the last resort. */
static void pair_greedily(ordering *self) {
    tarry__labelled *terms = self->terms;
    const size_t count = self->count < MOST_COMPARED ? self->count : MOST_COMPARED;
    const uint64_t needed = used_at_least(self, 3);
    double sizes[MOST_COMPARED], least = INFINITY;
    size_t first = 0, second = 1;
    bool shares = false;
    for (size_t j = 0; j < count; j++) {
        sizes[j] = size_of(self, terms[j].labels);
        for (size_t i = 0; i < j; i++) {
            const uint64_t shared = terms[i].labels & terms[j].labels;
            if (shares && !shared)
                continue;
            const uint64_t kept = (terms[i].labels | terms[j].labels) & (~shared | needed);
            const double growth = size_of(self, kept) - sizes[i] - sizes[j];
            if (growth < least || (shared && !shares)) {
                least = growth;
                shares = shared;
                first = i;
                second = j;
            }
        }
    }
    const uint64_t shared = terms[first].labels & terms[second].labels;
    TARRY__EACH_LABEL (label, shared)
        self->uses[label]--;
    terms[first].labels = (terms[first].labels | terms[second].labels) & (~shared | needed);
    *self->next++ = (tarry__pairing){terms[first], terms[second].place};
    terms[second] = terms[--self->count];
}

/* The best way to contract a subset of the terms. */
typedef struct {
    uint64_t labels; /* of its result */
    double cost;
    unsigned part; /* the half that has its first term */
} subset;

/* In an order that has each subset after its parts. */
static void list_pairings(ordering *self, const subset *subsets, unsigned all) {
    unsigned found[2 * MOST_SEARCHED] = {all};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        if (subsets[found[i]].part) {
            found[count++] = subsets[found[i]].part;
            found[count++] = subsets[found[i]].part ^ found[i];
        }
    }
    while (count-- > 0) {
        const unsigned set = found[count];
        if (subsets[set].part)
            *self->next++ =
                (tarry__pairing){{self->terms[__builtin_ctz(set)].place, subsets[set].labels},
                                 self->terms[__builtin_ctz(set ^ subsets[set].part)].place};
    }
}

static void choose_part(const ordering *self, subset *subsets, unsigned set) {
    subset *own = &subsets[set];
    const unsigned rest = set & (set - 1);
    const double size = size_of(self, own->labels);
    for (unsigned other = rest; other; other = (other - 1) & rest) {
        const subset *a = &subsets[set ^ other], *b = &subsets[other];
        const double terms = size * size_of(self, a->labels & b->labels & ~own->labels);
        const double cost = a->cost + b->cost + terms + TERMS_PER_ELEMENT * size;
        if (!own->part || cost < own->cost) {
            own->cost = cost;
            own->part = set ^ other;
        }
    }
}

static void pair_optimally(ordering *self) {
    const unsigned all = (1U << self->count) - 1;
    uint64_t unions[1 << MOST_SEARCHED];
    subset subsets[1 << MOST_SEARCHED];
    unions[0] = 0;
    for (unsigned set = 1; set <= all; set++)
        unions[set] = unions[set & (set - 1)] | self->terms[__builtin_ctz(set)].labels;
    for (unsigned set = 1; set <= all; set++) {
        subsets[set] = (subset){.labels = unions[set] & (unions[all ^ set] | self->output)};
        choose_part(self, subsets, set);
    }
    list_pairings(self, subsets, all);
}

void tarry__order_pairs(tarry__pairing *order, tarry__labelled *terms, size_t count,
                        uint64_t output, const int64_t *lengths) {
    ordering self = {order, terms, count, output, .lengths = lengths};
    for (size_t i = 0; i < count; i++) {
        TARRY__EACH_LABEL (label, terms[i].labels)
            self.uses[label]++;
    }
    while (self.count > MOST_SEARCHED)
        pair_greedily(&self);
    if (self.count > 1)
        pair_optimally(&self);
}
