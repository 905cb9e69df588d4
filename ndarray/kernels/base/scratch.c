/* Finds scratch in the thread's reserve, at the team's lender, or on the heap. */
#include "ndarray/kernels/base/scratch.h"

#include <stdlib.h>
#include <threads.h>

#include "ndarray/kernels/base/counts.h"

enum {
    /* A piece's blocks have their headers and their padding on top of its allowance. */
    RESERVE_BYTES = TARRY__PIECE_SCRATCH + (4 << 10),
};

/* It lies in the cache line before its block. */
typedef struct {
    tarry__loan loan;      /* its start is what to free, and NULL for a part of the reserve */
    tarry__lender *lender; /* or NULL */
    size_t share;          /* of the reserve, or 0 */
    size_t offset;         /* of that share */
} header;

_Static_assert(sizeof(header) <= TARRY__LINE_BYTES, "a header fits before its block");

/* A stack, which a block that is returned out of turn holds up until it is empty. */
static _Thread_local struct {
    char *start;
    size_t top, blocks;
} reserve;

static size_t whole_lines(size_t size) {
    return (size + TARRY__LINE_BYTES - 1) / TARRY__LINE_BYTES * TARRY__LINE_BYTES;
}

static char *first_line(char *start) {
    return start + -(uintptr_t)start % TARRY__LINE_BYTES;
}

static char *take_from_heap(header *made) {
    made->loan.start = malloc(made->loan.size + TARRY__LINE_BYTES);
    return made->loan.start ? first_line(made->loan.start) : NULL;
}

#ifdef TARRY_SANITIZE
/* Sanitizers guard only the heap's own blocks, so the reserve just keeps count. */
static char *locate_in_reserve(header *made) {
    return take_from_heap(made);
}

bool tarry__scratch_make_reserve(void) {
    return true;
}
#else
static tss_t reserve_key;
static bool has_reserve_key;

static void free_reserve(void *start) {
    reserve.start = NULL;
    free(start);
}

static void make_reserve_key(void) {
    has_reserve_key = tss_create(&reserve_key, free_reserve) == thrd_success;
}

/* The memory goes with its thread. Only the pages that have been used are resident. */
bool tarry__scratch_make_reserve(void) {
    static once_flag once = ONCE_FLAG_INIT;
    if (reserve.start)
        return true;
    call_once(&once, make_reserve_key);
    char *start = has_reserve_key ? malloc(RESERVE_BYTES + TARRY__LINE_BYTES) : NULL;
    if (start && tss_set(reserve_key, start) == thrd_success)
        reserve.start = first_line(start);
    else
        free(start);
    return reserve.start;
}

static char *locate_in_reserve(header *made) {
    return tarry__scratch_make_reserve() ? reserve.start + reserve.top : take_from_heap(made);
}
#endif

static char *take_from_reserve(header *made) {
    char *start = locate_in_reserve(made);
    if (start) {
        made->share = whole_lines(made->loan.size);
        made->offset = reserve.top;
        reserve.top += made->share;
        reserve.blocks++;
    }
    return start;
}

static char *take(tarry__lender *lender, size_t size, header *made) {
    *made = (header){.loan.size = TARRY__LINE_BYTES + size};
    if (tarry__piece_depth > 0 && made->loan.size <= RESERVE_BYTES - reserve.top)
        return take_from_reserve(made);
    if (!lender || size <= TARRY__SMALL_SCRATCH)
        return take_from_heap(made);
    made->lender = lender;
    return lender->lend(lender, &made->loan) ? made->loan.start : NULL;
}

void *tarry__scratch_borrow(const tarry__team *team, size_t size) {
    tarry__lender *lender = team ? team->lender : NULL;
    header made;
    char *start = size <= PTRDIFF_MAX / 2 ? take(lender, size, &made) : NULL;
    if (start) {
        *(header *)start = made;
        return start + TARRY__LINE_BYTES;
    }
    /* Whoever reads these has waited for the team's loops to end. */
    if (lender)
        atomic_store_explicit(&lender->refused, size ? size : 1, memory_order_relaxed);
    if (lender && tarry__piece_depth > 0)
        atomic_store_explicit(&lender->has_failed_late, true, memory_order_relaxed);
    return NULL;
}

void tarry__scratch_return(void *block) {
    if (!block)
        return;
    const header old = *(header *)((char *)block - TARRY__LINE_BYTES);
    if (old.share && --reserve.blocks == 0)
        reserve.top = 0;
    else if (old.share && old.offset + old.share == reserve.top)
        reserve.top = old.offset;
    if (old.lender)
        old.lender->take_back(old.lender, &old.loan);
    else
        free(old.loan.start);
}

/* A seat is a cache line that says who has it, and then one thread's scratch. */
typedef struct {
    tarry__scratch_range_fn fn;
    void *data;
    char *seats;
    size_t seat_count, pitch;
} seated_loop;

static atomic_bool *seat_at(const seated_loop *loop, size_t index) {
    return (atomic_bool *)(loop->seats + index * loop->pitch);
}

/* There is a seat for each thread. One that keeps to the same finds it in its cache. */
static void run_seated(void *data, int64_t begin, int64_t end) {
    static _Thread_local size_t usual;
    const seated_loop *loop = data;
    size_t index = usual % loop->seat_count;
    while (atomic_exchange_explicit(seat_at(loop, index), true, memory_order_acquire))
        index = (index + 1) % loop->seat_count;
    if (loop->seat_count > 1)
        usual = index;
    loop->fn(loop->data, (char *)seat_at(loop, index) + TARRY__LINE_BYTES, begin, end);
    atomic_store_explicit(seat_at(loop, index), false, memory_order_release);
}

bool tarry__team_for_with_scratch(const tarry__team *team, tarry__scratch_range_fn fn, void *data,
                                  int64_t count, int64_t grain, size_t size) {
    if (count <= 0)
        return true;
    const tarry__team alone = tarry__team_alone(team);
    const int64_t threads = tarry__smaller(tarry__team_workers(team), (count - 1) / grain + 1);
    seated_loop loop = {fn, data, .seat_count = (size_t)threads};
    loop.pitch = size <= PTRDIFF_MAX ? TARRY__LINE_BYTES + whole_lines(size) : size;
    if (threads > 1 && loop.pitch <= SIZE_MAX / loop.seat_count)
        loop.seats = tarry__scratch_borrow(team, loop.seat_count * loop.pitch);
    if (!loop.seats) {
        team = &alone;
        loop.seat_count = 1;
        loop.seats = tarry__scratch_borrow(team, loop.pitch);
    }
    if (!loop.seats)
        return false;
    for (size_t index = 0; index < loop.seat_count; index++)
        atomic_init(seat_at(&loop, index), false);
    tarry__team_for(team, run_seated, &loop, count, grain);
    tarry__scratch_return(loop.seats);
    return true;
}
