/* A communicator's life. Its thread outlasts the last release, until the other ranks have left too,
 * and MPI_Finalize waits for all such threads. */
#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "distributed/reduce.h"
#include "distributed/wire.h"

/* The communicators whose threads are running. This mutex comes before theirs. */
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t one_ended;
    tarry_comm *first;
    bool is_hooked;
} running = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, false};

void tarry__comm_leave(tarry_comm *comm) {
    pthread_mutex_lock(&comm->mutex);
    comm->is_leaving = true;
    pthread_cond_signal(&comm->news);
    pthread_mutex_unlock(&comm->mutex);
}

/* An exit handler may call MPI_Finalize after the engine has dropped its queued tasks. */
static void check_engine(tarry_comm *comm) {
    tarry_error *error = tarry_wait_for_room(comm->engine, 0);
    const bool has_stopped = tarry_error_code(error) == TARRY_ERR_CLOSED;
    tarry_error_release(error);
    pthread_mutex_lock(&comm->mutex);
    comm->is_stranded = has_stopped;
    pthread_mutex_unlock(&comm->mutex);
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while all of MPI still works. */
static int at_finalize(MPI_Comm self, int key, void *value, void *data) {
    (void)self, (void)key, (void)value, (void)data;
    pthread_mutex_lock(&running.mutex);
    for (tarry_comm *comm = running.first; comm; comm = comm->next) {
        check_engine(comm);
        tarry__comm_leave(comm);
    }
    while (running.first)
        pthread_cond_wait(&running.one_ended, &running.mutex);
    pthread_mutex_unlock(&running.mutex);
    return MPI_SUCCESS;
}

static tarry_error *hook_finalize(void) {
    int key = MPI_KEYVAL_INVALID, status = MPI_SUCCESS;
    pthread_mutex_lock(&running.mutex);
    if (!running.is_hooked)
        status = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    if (!running.is_hooked && status == MPI_SUCCESS)
        status = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    running.is_hooked = status == MPI_SUCCESS;
    pthread_mutex_unlock(&running.mutex);
    return tarry__mpi_error(status);
}

static void disown(tarry_comm *comm) {
    if (atomic_fetch_sub(&comm->owners, 1) > 1)
        return;
    for (size_t i = 0; i < tarry__channel_count(comm); i++) {
        tarry_var_release(comm->lanes[i].order);
        tarry_error_release(comm->lanes[i].ending);
    }
    pthread_cond_destroy(&comm->news);
    pthread_mutex_destroy(&comm->mutex);
    tarry_engine_release(comm->engine);
    free(comm->cards);
    free(comm);
}

static void free_ops(tarry_comm *comm) {
    if (comm->minimum != MPI_OP_NULL)
        MPI_Op_free(&comm->minimum);
    if (comm->maximum != MPI_OP_NULL)
        MPI_Op_free(&comm->maximum);
}

/* MPI adds floats on this thread, which has its creator's environment and CPUs. The main thread's
 * CPUs stand for the process's. */
static void shed_inheritance(void) {
    fesetenv(FE_DFL_ENV);
    cpu_set_t own, main_threads;
    if (sched_getaffinity(0, sizeof own, &own) == 0 &&
        sched_getaffinity(getpid(), sizeof main_threads, &main_threads) == 0) {
        CPU_OR(&own, &own, &main_threads);
        sched_setaffinity(0, sizeof own, &own);
    }
}

/* The thread starts before the ranks know whether all of them could start theirs. If so, it
 * is given its communicator. */
static void *run_thread(void *data) {
    tarry_comm *comm = data;
    shed_inheritance();
    pthread_mutex_lock(&comm->mutex);
    while (comm->communicator == MPI_COMM_NULL && !comm->is_leaving)
        pthread_cond_wait(&comm->news, &comm->mutex);
    pthread_mutex_unlock(&comm->mutex);
    if (comm->communicator != MPI_COMM_NULL) {
        tarry__comm_serve(comm);
        MPI_Comm_free(&comm->communicator);
    }
    free_ops(comm);

    pthread_mutex_lock(&running.mutex);
    tarry_comm **link = &running.first;
    while (*link != comm)
        link = &(*link)->next;
    *link = comm->next;
    disown(comm);
    pthread_cond_broadcast(&running.one_ended);
    pthread_mutex_unlock(&running.mutex);
    return NULL;
}

/* The host's signals are not for this thread. */
static tarry_error *start_thread(tarry_comm *comm) {
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    pthread_mutex_lock(&running.mutex);
    const bool started = pthread_create(&thread, NULL, run_thread, comm) == 0;
    if (started) {
        pthread_detach(thread);
        atomic_fetch_add(&comm->owners, 1);
        comm->next = running.first;
        running.first = comm;
    }
    pthread_mutex_unlock(&running.mutex);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return started ? NULL : tarry_error_create(TARRY_ERR_IO, "cannot start a thread");
}

static tarry_error *equip(tarry_comm *comm) {
    tarry_error *error = hook_finalize();
    for (size_t i = 0; !error && i < tarry__channel_count(comm); i++) {
        tarry__channel *lane = &comm->lanes[i];
        lane->kind = i == 0 ? TARRY__AGREE : i % 2 ? TARRY__SEND : TARRY__RECEIVE;
        lane->rank = i == 0 ? 0 : (int)((i - 1) / 2);
        error = tarry_var_create(comm->engine, &lane->order);
    }
    if (!error)
        error = tarry__mpi_error(MPI_Op_create(tarry__minimum, true, &comm->minimum));
    if (!error)
        error = tarry__mpi_error(MPI_Op_create(tarry__maximum, true, &comm->maximum));
    if (!error)
        error = start_thread(comm);
    if (error)
        free_ops(comm);
    return error;
}

/* All that can fail on one rank alone. After a failure, `out` may still have to be released. */
static tarry_error *prepare(tarry_engine *engine, int rank, int size, tarry_comm **out) {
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
    tarry_comm *comm = calloc(1, sizeof *comm + (1 + 2 * (size_t)size) * sizeof(tarry__channel));
    tarry__card *cards = comm ? calloc((size_t)size, sizeof *cards) : NULL;
    if (!cards) {
        free(comm);
        return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
    }
    *comm = (tarry_comm){.references = 1,
                         .owners = 1,
                         .engine = tarry_engine_retain(engine),
                         .process = getpid(),
                         .rank = rank,
                         .size = size,
                         .communicator = MPI_COMM_NULL,
                         .minimum = MPI_OP_NULL,
                         .maximum = MPI_OP_NULL,
                         .cards = cards,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&comm->news, &monotonic);
    pthread_condattr_destroy(&monotonic);
    *out = comm;
    return equip(comm);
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
    MPI_Comm duplicate = MPI_COMM_NULL;
    tarry_error *error = check_communicator(communicator);
    if (error || (error = tarry__mpi_error(MPI_Comm_dup(communicator, &duplicate))))
        return error;
    int rank = 0, size = 0;
    MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN);
    MPI_Comm_rank(duplicate, &rank);
    MPI_Comm_size(duplicate, &size);

    tarry_comm *comm = NULL;
    error = out ? prepare(engine, rank, size, &comm)
                : tarry_error_create(TARRY_ERR_INVALID, "out is NULL");
    error = share_outcome(duplicate, rank, size, error);
    if (error || !comm) {
        tarry_comm_release(comm);
        MPI_Comm_free(&duplicate);
        return error;
    }
    pthread_mutex_lock(&comm->mutex);
    comm->communicator = duplicate;
    pthread_cond_signal(&comm->news);
    pthread_mutex_unlock(&comm->mutex);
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
    if (!comm || comm->process != getpid() || atomic_fetch_sub(&comm->references, 1) > 1)
        return;
    tarry__comm_leave(comm);
    disown(comm);
}

int tarry_comm_rank(const tarry_comm *comm) {
    return comm ? comm->rank : 0;
}

int tarry_comm_size(const tarry_comm *comm) {
    return comm ? comm->size : 0;
}

tarry_error *tarry__comm_check(const tarry_comm *comm, const char *function) {
    if (!comm)
        return tarry__comm_error(TARRY_ERR_INVALID, "%s: comm is NULL", function);
    return comm->process == getpid()
               ? NULL
               : tarry__comm_error(TARRY_ERR_FORKED,
                                   "%s: the communicator was inherited across a fork", function);
}
