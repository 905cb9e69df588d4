/* Publishing a loop, joining it, and taking its pieces. */
#include "engine/run/loop.h"

#include "engine/system/spin.h"

#define OPEN (1U << 31)

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static void run_piece(const tarry__parallel_loop *loop, uint64_t piece) {
    int64_t begin = (int64_t)piece * loop->grain;
    loop->fn(loop->data, begin,
             loop->count - begin > loop->grain ? begin + loop->grain : loop->count);
}

/* Only the owner or a visitor does this, so the slot still has the same loop. */
static void stop_asking(atomic_uint_fast64_t *wants, const tarry__parallel_loop *loop) {
    const uint64_t bit = UINT64_C(1) << loop->slot;
    if (atomic_load_explicit(wants, memory_order_relaxed) & bit)
        atomic_fetch_and(wants, ~bit);
}

static bool is_set(const atomic_bool *flag) {
    return flag && atomic_load_explicit(flag, memory_order_relaxed);
}

/* The counters order nothing. What the pieces write reaches the owner through the slot. */
void tarry__loop_help(tarry__loops *loops, tarry__parallel_loop *loop, uint32_t home,
                      tarry__loop_stops stops) {
    for (uint32_t i = 0; i < loop->range_count && !is_set(&loop->is_drained); i++) {
        const uint32_t range = (home + i) % loop->range_count;
        atomic_uint_fast64_t *next = &loop->ranges[range].next;
        const uint64_t end = loop->ranges[range].end;
        while (atomic_load_explicit(next, memory_order_relaxed) < end) {
            const uint64_t piece = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
            if (piece < end)
                run_piece(loop, piece);
            if (is_set(stops.other_work) || is_set(stops.recall))
                return;
        }
    }
    atomic_store_explicit(&loop->is_drained, true, memory_order_relaxed);
    stop_asking(&loops->wants_workers, loop);
    stop_asking(&loops->wants_guests, loop);
}

static void leave(tarry__loop_slot *slot) {
    if (atomic_fetch_sub(&slot->visitors, 1) == 1)
        tarry__event_notify(&slot->emptied);
}

void tarry__loop_leave(tarry__loops *loops, const tarry__parallel_loop *loop) {
    leave(&loops->slots[loop->slot]);
}

/* For a visitor. Only a short loop turns helpers away, as nobody leaves one before its end. */
static bool take_seat(tarry__loops *loops, tarry__parallel_loop *loop, bool as_guest,
                      uint32_t *place) {
    if (as_guest && !loop->takes_guests)
        return false; /* the slot has had another loop since the guest looked */
    *place = atomic_fetch_add_explicit(&loop->arrivals, 1, memory_order_relaxed);
    if (!loop->takes_guests)
        return true;
    if (*place + 1 >= loop->worker_seats)
        stop_asking(&loops->wants_workers, loop);
    if (*place + 1 >= loop->seats)
        stop_asking(&loops->wants_guests, loop);
    return *place < loop->seats;
}

tarry__parallel_loop *tarry__loop_join(tarry__loops *loops, bool as_guest, uint32_t *place) {
    uint64_t asking = atomic_load(as_guest ? &loops->wants_guests : &loops->wants_workers);
    for (; asking; asking &= asking - 1) {
        tarry__loop_slot *slot = &loops->slots[__builtin_ctzll(asking)];
        if ((atomic_fetch_add(&slot->visitors, 1) & OPEN) &&
            take_seat(loops, slot->loop, as_guest, place))
            return slot->loop;
        leave(slot);
    }
    return NULL;
}

static bool take_slot(tarry__loops *loops, tarry__parallel_loop *loop) {
    for (uint64_t vacant; (vacant = ~atomic_load_explicit(&loops->in_use, memory_order_relaxed));) {
        loop->slot = (uint32_t)__builtin_ctzll(vacant);
        if (!(atomic_fetch_or(&loops->in_use, UINT64_C(1) << loop->slot) >> loop->slot & 1))
            return true;
    }
    return false;
}

static void deal(tarry__parallel_loop *loop, uint64_t pieces, uint32_t threads) {
    const uint32_t count = loop->range_count = (uint32_t)least(threads, TARRY__LOOP_RANGES);
    for (uint64_t i = 0, begin = 0; i < count; begin = loop->ranges[i++].end) {
        atomic_init(&loop->ranges[i].next, begin);
        loop->ranges[i].end = begin + pieces / count + (i < pieces % count);
    }
    atomic_init(&loop->arrivals, 0);
    atomic_init(&loop->is_drained, false);
}

static void publish(tarry__loops *loops, tarry__workers *workers, tarry__parallel_loop *loop) {
    const uint32_t guests =
        loop->takes_guests ? atomic_load_explicit(&loops->guests, memory_order_relaxed) : 0;
    const uint32_t others = workers->count - 1;
    loop->worker_seats = (uint32_t)least(loop->seats, others - least(guests, others));
    loops->slots[loop->slot].loop = loop;
    atomic_fetch_or(&loops->slots[loop->slot].visitors, OPEN);
    if (loop->takes_guests)
        atomic_fetch_or(&loops->wants_guests, UINT64_C(1) << loop->slot);
    if (loop->worker_seats > 0) {
        atomic_fetch_or(&loops->wants_workers, UINT64_C(1) << loop->slot);
        tarry__workers_recruit(workers, loop->worker_seats);
    }
}

static void close_slot(tarry__loops *loops, const tarry__parallel_loop *loop) {
    tarry__loop_slot *slot = &loops->slots[loop->slot];
    atomic_fetch_and(&slot->visitors, ~OPEN);
    for (tarry__spinner spinner = {0}; atomic_load(&slot->visitors) && tarry__spin(&spinner);)
        continue;
    while (atomic_load(&slot->visitors)) {
        unsigned armed = tarry__event_arm(&slot->emptied);
        if (atomic_load(&slot->visitors))
            tarry__event_sleep(&slot->emptied, armed, TARRY__NEVER);
    }
    atomic_fetch_and(&loops->in_use, ~(UINT64_C(1) << loop->slot));
}

void tarry__loop_share(tarry__loops *loops, tarry__workers *workers, tarry__parallel_loop *loop,
                       uint32_t home) {
    const uint64_t pieces =
        (uint64_t)(loop->count / loop->grain + (loop->count % loop->grain != 0));
    const uint32_t threads = (uint32_t)least(pieces, workers->count);
    if (threads < 2 || !take_slot(loops, loop)) {
        for (uint64_t piece = 0; piece < pieces; piece++)
            run_piece(loop, piece);
        return;
    }
    loop->home = home;
    loop->seats = threads - 1;
    deal(loop, pieces, threads);
    publish(loops, workers, loop);
    tarry__loop_help(loops, loop, home, (tarry__loop_stops){0});
    close_slot(loops, loop);
}
