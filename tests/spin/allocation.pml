/* Lazy allocation and copy-on-write, on a chunk of two cells that starts with no buffer.
 *
 * The host queues a copy into the chunk and then a clone of it, and maps the chunk to write its
 * first cell. Another thread maps the clone and writes its second cell. What each chunk holds in
 * the end must be what running all this in push order gives.
 *
 * queues.pml checks the queues, so here a claim only waits for those before it. Everything done
 * under a claim is in small steps, since no lock protects it. */
#include "promise.pml"

hidden byte single_allocation, callers_values_win, no_use_after_free, no_leak;

#define SOURCE 0
#define CLONE 1
#define BUFFERS 5 /* numbered from 1, so that 0 is NULL */
#define CELL(buffer, index) cells[2 * (buffer) + index]

mtype = { UNALLOCATED, ALLOCATING, ALLOCATED, GARBAGE, COPIED, MAPPED, MAPPED_IN_CLONE };

mtype state[2] = UNALLOCATED;
byte buffer[2];
byte created, references[BUFFERS];
mtype cells[2 * BUFFERS];
byte pushed[2], ended[2]; /* claims on each chunk */

/* tarry__buffer_release */
inline release(old) {
    if
    :: old -> references[old]--
    :: else
    fi
}

/* tarry__chunk_adopt */
inline adopt(chunk, adopted) {
    former = buffer[chunk];
    buffer[chunk] = adopted;
    state[chunk] = ALLOCATED;
    release(former)
}

inline copy_shared_cells() {
    atomic { require(no_use_after_free, references[shared] > 0); CELL(fresh, 0) = CELL(shared, 0) }
    atomic { require(no_use_after_free, references[shared] > 0); CELL(fresh, 1) = CELL(shared, 1) }
}

/* allocate. tarry__buffer_create can fail where `may_fail` is set. */
inline allocate(chunk, keep, may_fail) {
    shared = buffer[chunk];
    if
    :: !shared ->
       atomic { require(single_allocation, state[chunk] == UNALLOCATED); state[chunk] = ALLOCATING }
    :: else
    fi;
    if
    :: may_fail -> state[chunk] = (shared -> ALLOCATED : UNALLOCATED); failed = true
    :: d_step {
           created++;
           fresh = created;
           references[fresh] = 1;
           CELL(fresh, 0) = (keep && !shared -> 0 : GARBAGE);
           CELL(fresh, 1) = CELL(fresh, 0)
       }
#ifdef RELEASE_BEFORE_COPYING
       release(shared);
       buffer[chunk] = 0;
#endif
       if
       :: keep && shared -> copy_shared_cells()
       :: else
       fi;
       adopt(chunk, fresh)
    fi
}

/* tarry__chunk_is_ready and tarry__buffer_is_writable */
#ifdef NO_DETACHING
#define IS_READY(chunk) (buffer[chunk])
#else
#define IS_READY(chunk) (buffer[chunk] && references[buffer[chunk]] == 1)
#endif

/* tarry__chunk_prepare, for a write (`keep`) or an overwrite */
inline prepare(chunk, keep, may_fail) {
    if
    :: IS_READY(chunk)
    :: else -> allocate(chunk, keep, may_fail)
    fi
}

/* tarry__claim_enqueue */
inline enqueue(chunk, place) {
    atomic { place = pushed[chunk]; pushed[chunk]++ }
}

/* tarry__task_run, for the copy that tarry_array_write queues. Short of memory, it is put back by
 * tarry__schedule_starved, keeps its claim, and prepares again. */
proctype copy(byte place) {
    byte shared, fresh, former;
    bool failed;
    ended[SOURCE] == place;
    prepare(SOURCE, false, true);
    if
    :: failed -> prepare(SOURCE, false, false)
    :: else
    fi;
    CELL(buffer[SOURCE], 0) = COPIED;
    CELL(buffer[SOURCE], 1) = COPIED;
    ended[SOURCE]++
}

/* share, in ndarray/plan/clone.c */
proctype share(byte place) {
    byte shared, former;
    ended[SOURCE] == place;
    shared = buffer[SOURCE];
    if
    :: shared -> references[shared]++; adopt(CLONE, shared)
    :: else
    fi;
    ended[SOURCE]++;
    ended[CLONE]++
}

/* tarry_array_map for writing, the caller's store, and tarry_mapping_release.
 * tarry__pressure_retry prepares again after a failure. */
proctype mapping(byte chunk, index; mtype value) {
    byte place, shared, fresh, former;
    bool failed;
    enqueue(chunk, place);
#if defined(UNORDERED_STORE)
    state[chunk] == ALLOCATED; /* it waits for the memory, but not for its turn */
#elif !defined(UNORDERED_ALLOCATION)
    ended[chunk] == place;
#endif
    prepare(chunk, true, true);
    if
    :: failed -> prepare(chunk, true, false)
    :: else
    fi;
#ifdef UNORDERED_ALLOCATION
    ended[chunk] == place;
#endif
    CELL(buffer[chunk], index) = value;
    ended[chunk] == place -> ended[chunk]++
}

#define HOLDS(chunk, first, second) \
    (CELL(buffer[chunk], 0) == first && CELL(buffer[chunk], 1) == second)

init {
    byte place;
    enqueue(SOURCE, place);
    run copy(place);
    atomic { enqueue(CLONE, place); enqueue(SOURCE, place) }
    run share(place);
    run mapping(SOURCE, 0, MAPPED);
    run mapping(CLONE, 1, MAPPED_IN_CLONE);

    _nr_pr == 1;
    require(callers_values_win, HOLDS(SOURCE, MAPPED, COPIED));
    require(callers_values_win, HOLDS(CLONE, COPIED, MAPPED_IN_CLONE));
    release(buffer[SOURCE]);
    release(buffer[CLONE]);
    for (place : 1 .. BUFFERS - 1) {
        require(no_leak, references[place] == 0)
    }
}
