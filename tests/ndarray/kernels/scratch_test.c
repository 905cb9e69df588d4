/* Where a kernel's scratch comes from, and what happens when it is refused. */
#include "ndarray/kernels/base/scratch.h"

#include <stdlib.h>
#include <string.h>

#include "engine/system/heap.h"
#include "tests/support/engine.h"

enum {
    LARGE = 100000
};

static size_t lent, limit;

static bool lend(tarry__lender *self, tarry__loan *loan) {
    (void)self;
    if (loan->size > limit - lent)
        return false;
    lent += loan->size;
    loan->start = tarry__malloc_aligned(TARRY__LINE_BYTES, loan->size);
    return true;
}

static void take_back(tarry__lender *self, const tarry__loan *loan) {
    (void)self;
    lent -= loan->size;
    free(loan->start);
}

static tarry__lender lender;
static const tarry__team counted = {.workers = 1, .lender = &lender};

static void set_limit(size_t bytes) {
    limit = bytes;
    lender = (tarry__lender){.lend = lend, .take_back = take_back};
}

static char *borrow_filled(const tarry__team *team, size_t size, int value) {
    char *block = tarry__scratch_borrow(team, size);
    ASSERT(block && (uintptr_t)block % TARRY__LINE_BYTES == 0);
    return memset(block, value, size);
}

static void assert_filled(const char *block, size_t size, int value) {
    ASSERT(size == 0 || (block[0] == value && memcmp(block, block + 1, size - 1) == 0));
}

/* Holds the whole allowance at times, and returns blocks out of turn. */
static void juggle(void *team, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    const size_t sizes[] = {1, 0, LARGE, TARRY__PIECE_SCRATCH - LARGE - 1};
    char *blocks[4];
    for (int i = 0; i < 4; i++)
        blocks[i] = borrow_filled(team, sizes[i], i);
    tarry__scratch_return(blocks[3]);
    tarry__scratch_return(blocks[0]);
    blocks[3] = borrow_filled(team, sizes[3], 3);
    for (int i = 1; i < 4; i++) {
        assert_filled(blocks[i], sizes[i], i);
        tarry__scratch_return(blocks[i]);
    }
}

TEST(scratch_needs_no_team) {
    juggle(NULL, 0, 1);
    tarry__team_for(NULL, juggle, NULL, 2, 1);
    ASSERT(!tarry__scratch_borrow(NULL, SIZE_MAX));
    tarry__scratch_return(NULL);
}

TEST(no_limit_refuses_the_allowance_of_a_piece) {
    set_limit(0);
    tarry__team_for(&counted, juggle, (void *)&counted, 3, 1);
}

TEST(scratch_outside_a_piece_is_counted_and_refused_early) {
    set_limit(LARGE + LARGE / 2);
    char *block = borrow_filled(&counted, LARGE, 1);
    ASSERT(lent >= LARGE && !lender.refused);
    ASSERT(!tarry__scratch_borrow(&counted, LARGE));
    ASSERT(lender.refused == LARGE && !lender.has_failed_late);
    tarry__scratch_return(block);
    ASSERT_EQ(lent, 0);
}

static void exceed_the_allowance(void *data, int64_t begin, int64_t end) {
    (void)data, (void)begin, (void)end;
    const tarry__team alone = tarry__team_alone(&counted);
    ASSERT(!tarry__scratch_borrow(&alone, 2 * TARRY__PIECE_SCRATCH));
}

TEST(a_piece_that_wants_more_is_refused_late) {
    set_limit(0);
    tarry__team_for(&counted, exceed_the_allowance, NULL, 1, 1);
    ASSERT(lender.has_failed_late);
}

/* Each piece starts the next from inside itself, as if they all ran at once. */
static struct {
    tarry__range_fn fn;
    void *data;
    int64_t count;
} nest;

static void split_into_a_nest(void *context, tarry__range_fn fn, void *data, int64_t count,
                              int64_t grain) {
    (void)context;
    nest.fn = fn;
    nest.data = data;
    nest.count = count;
    fn(data, 0, grain);
}

static void use_scratch(void *pieces, void *scratch, int64_t begin, int64_t end) {
    ASSERT((uintptr_t)scratch % TARRY__LINE_BYTES == 0);
    memset(scratch, (int)begin, LARGE);
    if (end < nest.count)
        nest.fn(nest.data, end, end + 1);
    assert_filled(scratch, LARGE, (int)begin);
    ++*(int *)pieces;
}

TEST_LOOP(a_loop_with_scratch_runs_on_all_threads_or_one_or_not_at_all, 3) {
    const tarry__team team = {split_into_a_nest, .workers = 3, .lender = &lender};
    int pieces = 0;
    nest.count = 0;
    set_limit((size_t)_i * 2 * LARGE);
    ASSERT_EQ(tarry__team_for_with_scratch(&team, use_scratch, &pieces, 3, 1, LARGE), _i > 0);
    ASSERT_EQ(pieces, _i > 0 ? 3 : 0);
    ASSERT_EQ(nest.count, _i == 2 ? 3 : 0);
    ASSERT(lent == 0 && !lender.has_failed_late);
}
