/* The engine: the workers, the memory and the queues that order all work.
 *
 * Calls take effect in one total order that respects each thread's own order, and every successful
 * read gives the value that running them one at a time would give.
 *
 * A wait is any call with a timeout. When the timeout ends first, it fails with TARRY_ERR_TIMEOUT
 * and names what it was waiting for. Inside a task, a wait with a timeout other than 0 fails with
 * TARRY_ERR_DEADLOCK. No wait waits for what another thread pushes later. */
#ifndef TARRY_ENGINE_H
#define TARRY_ENGINE_H

#include <tarry/error.h>

typedef struct tarry_engine tarry_engine;

#define TARRY_MAX_WORKERS 1024

/* Flags for tarry_engine_options. */
enum {
    TARRY_ENGINE_NO_INLINE = 1 << 0, /* queue small ops too, instead of running them in the call */
    TARRY_ENGINE_BIND = 1 << 1,      /* bind each worker to a core */
    TARRY_ENGINE_NONBLOCKING = 1 << 2, /* no push blocks; call tarry_wait_for_room instead */
    TARRY_ENGINE_HOST_QUEUE = 1 << 3,  /* callbacks wait for tarry_engine_drain; see host.h */
    TARRY_ENGINE_NO_FUSION = 1 << 4,   /* run each op by itself, and give every result memory */
    TARRY_ENGINE_NO_EMIT = 1 << 5,     /* never generate machine code for elementwise ops */
};

typedef struct {
    size_t size;
    uint32_t workers;      /* default: TARRY_WORKERS, or else the cores that the process may use */
    uint32_t flags;        /* TARRY_ENGINE_ flags */
    uint64_t memory_limit; /* bytes of arrays and scratch, live and cached; default: no limit */
    uint64_t cache_limit;  /* bytes of freed memory kept for reuse, and likewise of packed weights;
                              default: 192 MiB */
    uint64_t max_pending_tasks; /* back-pressure starts here; default: 131,072 */
    uint64_t max_pending_bytes; /* and here; default: 256 MiB */
} tarry_engine_options;

/* Byte counts cover array data, and the scratch memory of running ops. Packed copies of weights
 * and the tables of Fourier transforms count as cached, and in the peak. */
typedef struct {
    size_t size;
    uint64_t live_bytes, peak_bytes, cached_bytes;
    uint64_t promised_bytes;   /* of arrays that have a queued write and no memory yet */
    uint64_t allocations;      /* times an array got memory: at its first write, or by detaching */
    uint64_t cow_copied_bytes; /* copied on behalf of clones */
    uint64_t tasks_pending, tasks_done;
    uint64_t idle_flushes; /* times that ops were started only because no more had come */
    uint64_t plans_made;   /* for pipelines that found none in the cache */
} tarry_stats;

/* What an engine found and chose. The text is static. */
typedef struct {
    size_t size;
    uint32_t workers, cores, numa_nodes, flags;
    uint64_t l1_bytes, l2_bytes, l3_bytes; /* 0 where unknown */
    const char *allocator;                 /* "jemalloc" or "system" */
} tarry_engine_info;

/* Makes an engine. Workers start when there is work. Fails on a bad option, or a bad value in
 * TARRY_WORKERS, TARRY_SCHEDULE, TARRY_POISON, TARRY_EMIT or TARRY_TRACE. */
TARRY_API tarry_error *tarry_engine_create(const tarry_engine_options *options, tarry_engine **out);

/* Finishes queued work and stops the workers; this is a wait, during which only tasks may push.
 * From then on calls fail with TARRY_ERR_CLOSED, except for releases, statistics, draining and
 * closing again. After a timeout the engine is still open, and the call may be repeated. Otherwise
 * the engine is closed, and the result is the oldest failure that no wait has returned, if there is
 * one. */
TARRY_API tarry_error *tarry_engine_close(tarry_engine *engine, int64_t timeout);

/* An engine lives until it, its variables, arrays and scopes are released and its work is done. */
TARRY_API tarry_engine *tarry_engine_retain(tarry_engine *engine);
TARRY_API void tarry_engine_release(tarry_engine *engine);

/* Waits for all tasks pushed before it, and for those that they push. Gives the oldest failure that
 * no wait has returned yet. The engine keeps 64 such failures, and reports the number of any others
 * in one TARRY_ERR_LIMIT after them. */
TARRY_API tarry_error *tarry_wait_all(tarry_engine *engine, int64_t timeout);

/* Waits until back-pressure would let a push through. For engines with TARRY_ENGINE_NONBLOCKING. */
TARRY_API tarry_error *tarry_wait_for_room(tarry_engine *engine, int64_t timeout);

/* Cancels every task pushed so far that has not started, and tells the running ones. A running
 * op stops, unless it has begun to overwrite an array. */
TARRY_API tarry_error *tarry_engine_cancel(tarry_engine *engine);

/* Has every blocked call run `check` on its own thread about every 20 ms. An error from `check`
 * ends the call with that error, and the work goes on. This is how a binding honours Ctrl-C.
 * It can be set once. */
TARRY_API tarry_error *tarry_engine_set_interrupt(tarry_engine *engine,
                                                  tarry_error *(*check)(void *data), void *data);

/* Has a call run `hook` on its own thread before it blocks, once or more. A binding keeps its
 * interpreter's lock for calls that seldom block, drops it in the hook, and takes it again when the
 * call has returned. The hook must not call the library. It can be set once. */
TARRY_API tarry_error *tarry_engine_set_blocking_hook(tarry_engine *engine,
                                                      void (*hook)(void *data), void *data);

/* Each fills the struct, whose `size` the caller sets. */
TARRY_API tarry_error *tarry_engine_stats(tarry_engine *engine, tarry_stats *stats);
TARRY_API tarry_error *tarry_engine_describe(tarry_engine *engine, tarry_engine_info *info);

/* Sets the peak to the bytes that are live now. */
TARRY_API tarry_error *tarry_engine_reset_peak(tarry_engine *engine);

/* Returns cached memory, packed weights included, to the system. */
TARRY_API tarry_error *tarry_engine_trim(tarry_engine *engine);

#endif
