/* The reports by which processes tell each other who waits for whom. */
#include "distributed/waiters.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "distributed/errors.h"

enum {
    SET_WORDS = sizeof(tarry__process_set) / sizeof(uint64_t)
};

static struct {
    uv_once_t once;
    uv_mutex_t lock;
    tarry__list open;
} process = {.once = UV_ONCE_INIT};

static void init_process(void) {
    uv_mutex_init(&process.lock);
}

bool tarry__waiters_init(tarry__waiters *waiters, const tarry__ranks *ranks) {
    const size_t size = (size_t)ranks->size;
    uv_once(&process.once, init_process);
    waiters->ranks = ranks;
    waiters->correspondents = calloc(size, sizeof *waiters->correspondents);
    waiters->world_ranks = calloc(size, sizeof *waiters->world_ranks);
    waiters->sent = calloc(size, sizeof *waiters->sent);
    for (size_t i = 0; waiters->correspondents && i < size; i++)
        waiters->correspondents[i].request = MPI_REQUEST_NULL;
    return waiters->correspondents && waiters->world_ranks && waiters->sent;
}

void tarry__waiters_destroy(tarry__waiters *waiters) {
    free(waiters->correspondents);
    free(waiters->world_ranks);
    free(waiters->sent);
}

tarry_error *tarry__waiters_open(tarry__waiters *waiters) {
    int own = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    const int status = MPI_Allgather(&own, 1, MPI_INT, waiters->world_ranks, 1, MPI_INT,
                                     waiters->ranks->communicator);
    if (status == MPI_SUCCESS) {
        uv_mutex_lock(&process.lock);
        tarry__list_append(&process.open, &waiters->link);
        uv_mutex_unlock(&process.lock);
    }
    return tarry__mpi_error(status);
}

/* Under the lock. Tells whether MPI still works. */
static bool receive_reports(tarry__waiters *waiters) {
    MPI_Comm communicator = waiters->ranks->communicator;
    for (;;) {
        int has_come = false;
        MPI_Status found;
        int status =
            MPI_Iprobe(MPI_ANY_SOURCE, TARRY__TAG_WAITERS, communicator, &has_come, &found);
        if (status == MPI_SUCCESS && has_come)
            status = MPI_Recv(&waiters->correspondents[found.MPI_SOURCE].heard,
                              sizeof(tarry__wait_report), MPI_BYTE, found.MPI_SOURCE,
                              TARRY__TAG_WAITERS, communicator, MPI_STATUS_IGNORE);
        if (status != MPI_SUCCESS || !has_come)
            return status == MPI_SUCCESS;
        waiters->received++;
    }
}

static size_t word_of(const tarry__waiters *waiters, int rank) {
    return (size_t)waiters->world_ranks[rank] / 64 % SET_WORDS;
}

static uint64_t bit_of(const tarry__waiters *waiters, int rank) {
    return UINT64_C(1) << waiters->world_ranks[rank] % 64;
}

/* Under the lock. */
static bool still_waits(const tarry__waiters *waiters, int rank) {
    bool waits = false;
    for (int tag = 0; tag < TARRY__OPENING_TAGS; tag++)
        waits |= waiters->correspondents[rank].heard.awaited[tag] >
                 waiters->ranks->counts[rank].sent[tag];
    return waits;
}

tarry__process_set tarry__waiters_listen(const tarry__waiters *waiters) {
    tarry__process_set set = {0};
    set.words[word_of(waiters, waiters->ranks->rank)] = bit_of(waiters, waiters->ranks->rank);
    uv_mutex_lock(&process.lock);
    TARRY__EACH (tarry__waiters, each, &process.open, link) {
        receive_reports(each);
        for (int rank = 0; each->received > 0 && rank < each->ranks->size; rank++) {
            if (!still_waits(each, rank))
                continue;
            for (size_t i = 0; i < SET_WORDS; i++)
                set.words[i] |= each->correspondents[rank].heard.waiting.words[i];
        }
    }
    uv_mutex_unlock(&process.lock);
    return set;
}

bool tarry__waiters_include(const tarry__waiters *waiters, const tarry__process_set *set,
                            int rank) {
    return set->words[word_of(waiters, rank)] & bit_of(waiters, rank);
}

/* One that has failed has ended too. */
static bool has_ended(MPI_Request *request) {
    int is_done = true;
    if (*request != MPI_REQUEST_NULL &&
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        *request = MPI_REQUEST_NULL;
    return *request == MPI_REQUEST_NULL;
}

static tarry__wait_report take_report(tarry__waiters *waiters, int rank,
                                      const tarry__process_set *set) {
    bool *is_awaited = waiters->correspondents[rank].is_awaited;
    tarry__wait_report report = {0};
    for (int tag = 0; tag < TARRY__OPENING_TAGS; tag++) {
        if (is_awaited[tag]) {
            report.awaited[tag] = waiters->ranks->counts[rank].asked[tag];
            report.waiting = *set;
        }
        is_awaited[tag] = false;
    }
    return report;
}

bool tarry__waiters_tell(tarry__waiters *waiters, const tarry__process_set *set) {
    static const tarry__wait_report none;
    bool is_done = true;
    for (int rank = 0; rank < waiters->ranks->size; rank++) {
        tarry__correspondent *other = &waiters->correspondents[rank];
        const tarry__wait_report report = take_report(waiters, rank, set);
        if (has_ended(&other->request) && memcmp(&report, &none, sizeof report) != 0 &&
            memcmp(&report, &other->told, sizeof report) != 0) {
            other->told = report;
            if (MPI_Isend(&other->told, sizeof report, MPI_BYTE, rank, TARRY__TAG_WAITERS,
                          waiters->ranks->communicator, &other->request) == MPI_SUCCESS)
                waiters->sent[rank]++;
            else
                other->request = MPI_REQUEST_NULL;
        }
        is_done &= has_ended(&other->request);
    }
    return is_done;
}

/* A report that was left behind could turn up in a later communicator. */
bool tarry__waiters_close(tarry__waiters *waiters) {
    if (!waiters->is_closing &&
        MPI_Ireduce_scatter_block(waiters->sent, &waiters->expected, 1, MPI_UINT64_T, MPI_SUM,
                                  waiters->ranks->communicator, &waiters->count) != MPI_SUCCESS)
        waiters->count = MPI_REQUEST_NULL;
    waiters->is_closing = true;
    const bool has_count = has_ended(&waiters->count);
    uv_mutex_lock(&process.lock);
    const bool can_receive = receive_reports(waiters);
    const bool is_over = has_count && (!can_receive || waiters->received >= waiters->expected);
    if (is_over)
        tarry__list_remove(&process.open, &waiters->link);
    uv_mutex_unlock(&process.lock);
    return is_over;
}
