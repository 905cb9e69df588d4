/* Running the pieces of a loop on the caller and on threads of the pool. */
#include "ndarray/core/crew.h"

#include <stdlib.h>
#include <threads.h>

#include "engine/base/bounds.h"
#include "engine/wait.h"

enum {
    PIECES_PER_THREAD = 4 /* of a kernel: fewer are not worth waking a thread */
};

/* A helper may come after the loop has ended. It then finds no piece, and uses nothing else. */
struct tarry__crew {
    atomic_size_t references;
    tarry__pool_client client;
    tarry__piece_fn fn;
    void *data;
    size_t count;
    atomic_size_t taken, ended;
    _Atomic(tarry_error *) error;
    tarry__flag done;

    thrd_t caller;
    const tarry__interrupt *interrupt; /* or NULL */
    uint64_t next_check;
};

static void release(tarry__crew *crew) {
    if (tarry__drop_reference(&crew->references))
        free(crew);
}

static void fail(tarry__crew *crew, tarry_error *error) {
    tarry_error *none = NULL;
    if (error && !atomic_compare_exchange_strong(&crew->error, &none, error))
        tarry_error_release(error);
}

tarry_error *tarry__crew_check(tarry__crew *crew) {
    if (!atomic_load(&crew->error) && crew->interrupt && thrd_equal(thrd_current(), crew->caller) &&
        tarry__now() >= crew->next_check) {
        fail(crew, crew->interrupt->check(crew->interrupt->data));
        crew->next_check = tarry__now() + TARRY__INTERRUPT_PERIOD;
    }
    return tarry_error_retain(atomic_load(&crew->error));
}

static void take_pieces(tarry__crew *crew) {
    for (size_t piece; (piece = atomic_fetch_add(&crew->taken, 1)) < crew->count;) {
        if (!atomic_load(&crew->error))
            fail(crew, crew->fn(crew, crew->data, piece));
        if (atomic_fetch_add(&crew->ended, 1) + 1 == crew->count)
            tarry__flag_raise(&crew->done);
    }
}

static void help(void *crew) {
    take_pieces(crew);
    release(crew);
}

static tarry_error *run(tarry_engine *engine, tarry__piece_fn fn, void *data, size_t count,
                        size_t threads, const tarry__interrupt *interrupt) {
    if (count == 0)
        return NULL;
    tarry__crew *crew = malloc(sizeof *crew);
    if (!crew)
        return tarry__no_memory();
    threads =
        TARRY__MAX(TARRY__MIN(TARRY__MIN(threads, count), engine->scheduler.workers.count), 1);
    *crew = (tarry__crew){.references = threads,
                          .client = {.run = help, .data = crew},
                          .fn = fn,
                          .data = data,
                          .count = count,
                          .caller = thrd_current(),
                          .interrupt = interrupt,
                          .next_check = tarry__now() + TARRY__INTERRUPT_PERIOD};
    for (size_t i = 1; i < threads; i++)
        tarry__pool_request(engine->pool, &crew->client);
    take_pieces(crew);
    while (!tarry__flag_wait(&crew->done, tarry__now() + TARRY__INTERRUPT_PERIOD))
        tarry_error_release(tarry__crew_check(crew));
    tarry_error *error = atomic_load(&crew->error);
    release(crew);
    return error;
}

tarry_error *tarry__crew_run(tarry_engine *engine, tarry__piece_fn fn, void *data, size_t count,
                             size_t threads) {
    return run(engine, fn, data, count, threads,
               tarry__current_task ? NULL : tarry__engine_interrupt(engine));
}

typedef struct {
    tarry__range_fn fn;
    void *data;
    int64_t count, grain;
} ranges;

static tarry_error *run_range(tarry__crew *crew, void *data, size_t piece) {
    (void)crew;
    const ranges *all = data;
    const int64_t begin = (int64_t)piece * all->grain;
    all->fn(all->data, begin, TARRY__MIN(begin + all->grain, all->count));
    return NULL;
}

static void split(void *engine, tarry__range_fn fn, void *data, int64_t count, int64_t grain) {
    const size_t pieces = (size_t)((count - 1) / grain + 1), threads = pieces / PIECES_PER_THREAD;
    tarry_error *error = NULL;
    if (threads < 2 ||
        (error = run(engine, run_range, &(ranges){fn, data, count, grain}, pieces, threads, NULL)))
        tarry__team_for(NULL, fn, data, count, grain);
    tarry_error_release(error);
}

tarry__team tarry__crew_team(tarry_engine *engine) {
    return (tarry__team){split, engine, .workers = engine->scheduler.workers.count};
}
