/* Making, sharing and ending communicators. */
#include "distributed/comm.h"

#include <stdlib.h>

#include "distributed/system.h"

/* The communicators whose threads are running. This mutex comes before theirs. */
static struct {
    uv_once_t once;
    uv_mutex_t mutex;
    uv_cond_t one_ended;
    tarry__list comms;
    bool is_hooked;
} running = {.once = UV_ONCE_INIT};

static void init_running(void) {
    uv_mutex_init(&running.mutex);
    uv_cond_init(&running.one_ended);
}

/* An exit handler may call MPI_Finalize after the engine has dropped its queued tasks. */
static bool has_stopped(tarry_engine *engine) {
    tarry_error *error = tarry_wait_for_room(engine, 0);
    const bool is_closed = tarry_error_code(error) == TARRY_ERR_CLOSED;
    tarry_error_release(error);
    return is_closed;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while all of MPI still works. */
static int at_finalize(MPI_Comm self, int key, void *value, void *data) {
    (void)self, (void)key, (void)value, (void)data;
    uv_mutex_lock(&running.mutex);
    TARRY__EACH (tarry_comm, comm, &running.comms, link) {
        if (has_stopped(comm->server.engine))
            tarry__server_strand(&comm->server);
        tarry__server_leave(&comm->server);
    }
    while (!tarry__list_is_empty(&running.comms))
        uv_cond_wait(&running.one_ended, &running.mutex);
    uv_mutex_unlock(&running.mutex);
    return MPI_SUCCESS;
}

static tarry_error *hook_finalize(void) {
    int key = MPI_KEYVAL_INVALID, status = MPI_SUCCESS;
    uv_once(&running.once, init_running);
    uv_mutex_lock(&running.mutex);
    if (!running.is_hooked)
        status = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    if (!running.is_hooked && status == MPI_SUCCESS)
        status = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    running.is_hooked = status == MPI_SUCCESS;
    uv_mutex_unlock(&running.mutex);
    return tarry__mpi_error(status);
}

static void disown(tarry_comm *comm) {
    if (atomic_fetch_sub(&comm->owners, 1) > 1)
        return;
    tarry__server_destroy(&comm->server);
    free(comm);
}

static void *run_thread(void *data) {
    tarry_comm *comm = data;
    tarry__ranks *ranks = &comm->server.ranks;
    tarry__comm_thread_reset();
    if (tarry__server_run(&comm->server))
        MPI_Comm_free(&ranks->communicator);
    tarry__mpi_ops_free(&ranks->ops);

    uv_mutex_lock(&running.mutex);
    tarry__list_remove(&running.comms, &comm->link);
    disown(comm);
    uv_cond_broadcast(&running.one_ended);
    uv_mutex_unlock(&running.mutex);
    return NULL;
}

static tarry_error *start_thread(tarry_comm *comm) {
    tarry_error *error = tarry__mpi_ops_create(&comm->server.ranks.ops);
    if (error)
        return error;
    uv_mutex_lock(&running.mutex);
    if ((error = tarry__comm_thread_start(run_thread, comm))) {
        tarry__mpi_ops_free(&comm->server.ranks.ops);
    } else {
        atomic_fetch_add(&comm->owners, 1);
        tarry__list_append(&running.comms, &comm->link);
    }
    uv_mutex_unlock(&running.mutex);
    return error;
}

/* All that can fail on one rank alone. After a failure, `out` may still have to be released. */
static tarry_error *prepare(tarry_engine *engine, tarry__ranks ranks, tarry_comm **out) {
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return tarry__comm_error(TARRY_ERR_UNSUPPORTED,
                                 "MPI runs at the thread level MPI_THREAD_%s; start it with "
                                 "MPI_Init_thread and MPI_THREAD_MULTIPLE",
                                 level == MPI_THREAD_SERIALIZED ? "SERIALIZED"
                                 : level == MPI_THREAD_FUNNELED ? "FUNNELED"
                                                                : "SINGLE");
    if (!engine)
        return tarry_error_create(TARRY_ERR_INVALID, "engine is NULL");
    tarry_error *error = tarry__count_forks();
    if (error || (error = hook_finalize()))
        return error;
    tarry_comm *comm = *out = malloc(sizeof *comm);
    if (!comm)
        return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
    *comm = (tarry_comm){.references = 1, .owners = 1, .forks_seen = tarry__forks_seen()};
    error = tarry__server_init(&comm->server, engine, ranks);
    return error ? error : start_thread(comm);
}

/* Takes this rank's error, and gives that of the first rank that has one. */
static tarry_error *share_outcome(MPI_Comm communicator, int rank, int size, tarry_error *own) {
    tarry__card card = {.rank = own ? rank : size};
    int status = MPI_Allreduce(MPI_IN_PLACE, &card.rank, 1, MPI_INT32_T, MPI_MIN, communicator);
    if (status == MPI_SUCCESS && card.rank < size) {
        tarry__card_fail(&card, own);
        status = MPI_Bcast(&card, sizeof card, MPI_BYTE, card.rank, communicator);
    }
    bool has_left = false;
    if (own)
        return own;
    return status == MPI_SUCCESS ? tarry__cards_judge(&card, 1, &has_left)
                                 : tarry__mpi_error(status);
}

static tarry_error *check_communicator(MPI_Comm communicator) {
    int has_begun = false, has_ended = false, joins_two_groups = false;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return tarry__comm_error(TARRY_ERR_INVALID, "MPI %s",
                                 has_ended ? "has been finalised" : "is not initialised");
    if (communicator == MPI_COMM_NULL)
        return tarry_error_create(TARRY_ERR_INVALID, "the communicator is MPI_COMM_NULL");
    tarry_error *error = tarry__mpi_error(MPI_Comm_test_inter(communicator, &joins_two_groups));
    return error || !joins_two_groups
               ? error
               : tarry_error_create(TARRY_ERR_UNSUPPORTED, "this is an intercommunicator");
}

static tarry_error *join(tarry_engine *engine, MPI_Comm communicator, tarry_comm **out) {
    tarry__ranks ranks = {.communicator = MPI_COMM_NULL};
    tarry_error *error = check_communicator(communicator);
    if (error || (error = tarry__mpi_error(MPI_Comm_dup(communicator, &ranks.communicator))))
        return error;
    MPI_Comm_set_errhandler(ranks.communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks.communicator, &ranks.rank);
    MPI_Comm_size(ranks.communicator, &ranks.size);

    tarry_comm *comm = NULL;
    error =
        out ? prepare(engine, ranks, &comm) : tarry_error_create(TARRY_ERR_INVALID, "out is NULL");
    error = share_outcome(ranks.communicator, ranks.rank, ranks.size, error);
    if (error || !comm || (error = tarry__server_open(&comm->server))) {
        tarry_comm_release(comm);
        MPI_Comm_free(&ranks.communicator);
        return error;
    }
    *out = comm;
    return NULL;
}

tarry_error *tarry_comm_create(tarry_engine *engine, MPI_Comm communicator, tarry_comm **out) {
    if (out)
        *out = NULL;
    return tarry__comm_wrap(join(engine, communicator, out), __func__);
}

tarry_comm *tarry_comm_retain(tarry_comm *comm) {
    if (comm)
        atomic_fetch_add_explicit(&comm->references, 1, memory_order_relaxed);
    return comm;
}

void tarry_comm_release(tarry_comm *comm) {
    if (!comm || comm->forks_seen != tarry__forks_seen() ||
        atomic_fetch_sub(&comm->references, 1) > 1)
        return;
    tarry__server_leave(&comm->server);
    disown(comm);
}

int tarry_comm_rank(const tarry_comm *comm) {
    return comm ? comm->server.ranks.rank : 0;
}

int tarry_comm_size(const tarry_comm *comm) {
    return comm ? comm->server.ranks.size : 0;
}

tarry_error *tarry__comm_check(const tarry_comm *comm, const char *function) {
    if (!comm)
        return tarry__comm_error(TARRY_ERR_INVALID, "%s: comm is NULL", function);
    return comm->forks_seen == tarry__forks_seen()
               ? NULL
               : tarry__comm_error(TARRY_ERR_FORKED,
                                   "%s: the communicator was inherited across a fork", function);
}
