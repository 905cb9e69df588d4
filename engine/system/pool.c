/* The loop thread, which borrows threads from libuv or starts ones of our own. */
#include "engine/system/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "engine/base/error.h"
#include "engine/system/descriptors.h"
#include "engine/system/headroom.h"
#include "engine/system/thread.h"

enum {
    LIBUV_DEFAULT_THREADS = 4,
    LIBUV_MAX_THREADS = 1024,
    PROBE_MILLISECONDS = 10,
};

typedef enum {
    BORROWED,
    NEW_THREAD,
    LOOP_THREAD
} thread_kind;

/* One call of a client's function. It changes under the mutex. */
typedef struct {
    uv_work_t work;
    tarry__pool *pool;
    tarry__pool_client *client; /* NULL if libuv was too slow, and another thread has it */
    thread_kind kind;
    bool has_started;
    atomic_bool is_recalled;
    tarry__link link; /* among the borrowed ones */
} loan;

struct tarry__pool {
    /* Requests pass under the mutex, since coalesced uv_async_send calls order nothing. */
    uv_mutex_t mutex;
    uv_cond_t call_ended;
    tarry__list clients; /* those that want a thread */
    size_t running;
    atomic_size_t starting; /* threads of our own that have yet to begin their call */
    bool stopping;
    bool lacks_memory; /* a thread could not settle in, since the timer last went off */
    bool stands_in;    /* the loop thread is making a call */
    bool probe_waits;  /* in libuv's queue */
    bool has_lookout, libuv_has_ended;

    /* The loop thread's own. */
    uv_loop_t loop;
    uv_async_t bell;
    uv_timer_t timer;
    uv_work_t probe;
    bool probe_is_out, is_crowded;
    tarry__list borrowed;
    size_t spare; /* how many more of libuv's threads we may take */

    uv_thread_t thread;
    uv_sem_t has_tried; /* to settle in */
    bool has_settled;
    pthread_key_t lookout; /* set on that thread alone */
    void (*at_libuv_shutdown)(void);
    pid_t process;
    tarry__pool *inherited; /* kept only so that leak checkers see it */
};

static _Thread_local loan *current_loan;

const atomic_bool *tarry__pool_recall(void) {
    bool is_borrowed =
        current_loan && current_loan->kind == BORROWED && current_loan->pool->process == getpid();
    return is_borrowed ? &current_loan->is_recalled : NULL;
}

void tarry__pool_after_fork(void) {
    sigset_t none;
    sigemptyset(&none);
    if (current_loan)
        pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* A thread's first use of malloc sets jemalloc up for it, and in a library that was loaded late its
 * first use of a thread-local variable allocates them all. Neither survives a lack of memory. */
static bool settle_in(void) {
    if (!tarry__headroom_for_heap())
        return false;
    void *volatile first = malloc(1);
    free(first);
    *(loan *volatile *)&current_loan = NULL;
    return true;
}

/* Under the mutex. */
static void want_thread(tarry__pool *pool, tarry__pool_client *client) {
    if (client->wanted++ == 0)
        tarry__list_append(&pool->clients, &client->link);
}

/* Under the mutex: tells whether to make the call. If this thread cannot, it asks for another. */
static bool begin_loan(loan *self) {
    tarry__pool *pool = self->pool;
    self->has_started = true;
    pool->starting -= self->kind == NEW_THREAD;
    if (!self->client || pool->stopping)
        return false;
    if (self->kind == LOOP_THREAD || settle_in())
        return true;
    want_thread(pool, self->client);
    self->client = NULL;
    pool->lacks_memory = true;
    uv_async_send(&pool->bell);
    return false;
}

static void run_loan(loan *self) {
    tarry__pool *pool = self->pool;
    uv_mutex_lock(&pool->mutex);
    const bool wanted = begin_loan(self);
    pool->running += wanted;
    uv_mutex_unlock(&pool->mutex);
    if (!wanted)
        return;

    /* The loop thread's CPUs follow a taskset that comes while the process runs. */
    cpu_set_t cpus;
    bool has_cpus = pthread_getaffinity_np(pool->thread, sizeof cpus, &cpus) == 0;
    tarry__thread_state former;
    tarry__thread_adopt(&former, has_cpus ? &cpus : NULL);
    current_loan = self;
    if (!pthread_getspecific(pool->lookout) || !tarry__pool_move())
        self->client->run(self->client->data);
    current_loan = NULL;
    tarry__thread_restore(&former);

    uv_mutex_lock(&pool->mutex);
    pool->running--;
    uv_cond_broadcast(&pool->call_ended);
    uv_mutex_unlock(&pool->mutex);
}

static void on_own_thread(void *data) {
    run_loan(data);
    free(data);
}

static loan *create_loan(tarry__pool *pool, tarry__pool_client *client, thread_kind kind) {
    loan *created = malloc(sizeof *created);
    if (created)
        *created = (loan){.work.data = created, .pool = pool, .client = client, .kind = kind};
    return created;
}

static bool start_own_thread(tarry__pool *pool, tarry__pool_client *client) {
    loan *opened = create_loan(pool, client, NEW_THREAD);
    uv_thread_t thread;
    pool->starting++;
    if (!opened || uv_thread_create(&thread, on_own_thread, opened) != 0) {
        pool->starting--;
        free(opened);
        return false;
    }
    pthread_detach(thread);
    return true;
}

bool tarry__pool_move(void) {
    /* After a failure the next probe asks again. */
    atomic_store_explicit(&current_loan->is_recalled, false, memory_order_relaxed);
    return start_own_thread(current_loan->pool, current_loan->client);
}

/* libuv's threads end only when it shuts down, as Node has it do before the exit handlers run. It
 * then joins them and destroys its mutex, after which uv_queue_work would abort. */
static void on_lookout_end(void *data) {
    tarry__pool *pool = data;
    if (pool->process != getpid())
        return;
    uv_mutex_lock(&pool->mutex);
    pool->libuv_has_ended = true;
    const bool is_news = !pool->stopping;
    uv_mutex_unlock(&pool->mutex);
    if (is_news)
        pool->at_libuv_shutdown();
}

static void on_probe_started(uv_work_t *work) {
    tarry__pool *pool = work->data;
    uv_mutex_lock(&pool->mutex);
    if (!pool->has_lookout)
        pool->has_lookout = pthread_setspecific(pool->lookout, pool) == 0;
    pool->probe_waits = false;
    uv_mutex_unlock(&pool->mutex);
}

static void on_probe_returned(uv_work_t *work, int status) {
    (void)status;
    tarry__pool *pool = work->data;
    pool->probe_is_out = pool->is_crowded = false;
}

static void send_probe(tarry__pool *pool) {
    pool->probe_is_out = pool->probe_waits = true;
    uv_queue_work(&pool->loop, &pool->probe, on_probe_started, on_probe_returned);
}

static void on_borrowed_thread(uv_work_t *work) {
    run_loan(work->data);
}

static void on_loan_returned(uv_work_t *work, int status) {
    (void)status;
    loan *returned = work->data;
    tarry__pool *pool = returned->pool;
    tarry__list_remove(&pool->borrowed, &returned->link);
    pool->spare++;
    free(returned);
}

static bool borrow_thread(tarry__pool *pool, tarry__pool_client *client) {
    loan *opened = create_loan(pool, client, BORROWED);
    if (opened) {
        pool->spare--;
        tarry__list_append(&pool->borrowed, &opened->link);
        uv_queue_work(&pool->loop, &opened->work, on_borrowed_thread, on_loan_returned);
    }
    return opened;
}

static bool find_thread(tarry__pool *pool, tarry__pool_client *client) {
    const bool may_borrow = pool->spare > 0 && !pool->is_crowded && !pool->libuv_has_ended;
    if ((!may_borrow || client->own_thread) && start_own_thread(pool, client))
        return true;
    return may_borrow && borrow_thread(pool, client);
}

static bool has_calls_in_libuv(const tarry__pool *pool) {
    TARRY__EACH (const loan, each, &pool->borrowed, link) {
        if (each->client)
            return true;
    }
    return false;
}

static void on_timer(uv_timer_t *timer);

/* On the loop thread, under the mutex, which no call begins without: finds a thread for each
 * request. */
static void serve(tarry__pool *pool) {
    if (pool->stopping) {
        uv_stop(&pool->loop);
        return;
    }
    TARRY__EACH (tarry__pool_client, client, &pool->clients, link) {
        while (client->wanted > 0 && !pool->lacks_memory && find_thread(pool, client))
            client->wanted--;
        if (client->wanted == 0)
            tarry__list_remove(&pool->clients, &client->link);
    }
    if ((pool->clients.first || has_calls_in_libuv(pool)) &&
        !uv_is_active((uv_handle_t *)&pool->timer)) {
        /* The loop's idea of the time is old if this turn had to start libuv's threads. */
        uv_update_time(&pool->loop);
        uv_timer_start(&pool->timer, on_timer, PROBE_MILLISECONDS, 0);
    }
}

static void recall_loans(tarry__pool *pool) {
    TARRY__EACH (loan, each, &pool->borrowed, link) {
        if (each->has_started) {
            atomic_store_explicit(&each->is_recalled, true, memory_order_relaxed);
        } else if (each->client) {
            want_thread(pool, each->client);
            each->client = NULL;
        }
    }
}

/* The oldest client that has found no thread, if none is about to be free either. */
static tarry__pool_client *find_stranded(const tarry__pool *pool) {
    if (pool->stopping || pool->running > 0 || pool->starting > 0 || has_calls_in_libuv(pool))
        return NULL;
    return TARRY__ITEM(pool->clients.first, tarry__pool_client, link);
}

/* Under the mutex, which it drops meanwhile: the loop thread makes a call itself. */
static void stand_in(tarry__pool *pool, tarry__pool_client *client) {
    loan own = {.pool = pool, .client = client, .kind = LOOP_THREAD};
    if (--client->wanted == 0)
        tarry__list_remove(&pool->clients, &client->link);
    pool->stands_in = true;
    uv_mutex_unlock(&pool->mutex);
    run_loan(&own);
    uv_mutex_lock(&pool->mutex);
    pool->stands_in = false;
}

static void on_timer(uv_timer_t *timer) {
    tarry__pool *pool = timer->data;
    uv_mutex_lock(&pool->mutex);
    pool->is_crowded = pool->probe_waits || pool->libuv_has_ended;
    if (pool->is_crowded)
        recall_loans(pool);
    else if (!pool->probe_is_out && !pool->stopping && has_calls_in_libuv(pool))
        send_probe(pool);
    serve(pool);
    for (tarry__pool_client *client; (client = find_stranded(pool));) {
        stand_in(pool, client);
        serve(pool);
    }
    pool->lacks_memory = false;
    serve(pool);
    uv_mutex_unlock(&pool->mutex);
}

static void on_bell(uv_async_t *bell) {
    tarry__pool *pool = bell->data;
    uv_mutex_lock(&pool->mutex);
    serve(pool);
    uv_mutex_unlock(&pool->mutex);
}

/* The pool's maker has the mutex until the loop is ready to run. */
static void on_loop_thread(void *data) {
    tarry__pool *pool = data;
    const bool runs = pool->has_settled = settle_in();
    uv_sem_post(&pool->has_tried);
    if (!runs)
        return;
    uv_mutex_lock(&pool->mutex);
    uv_mutex_unlock(&pool->mutex);
    uv_run(&pool->loop, UV_RUN_DEFAULT);
}

void tarry__pool_request(tarry__pool *pool, tarry__pool_client *client) {
    uv_mutex_lock(&pool->mutex);
    want_thread(pool, client);
    uv_mutex_unlock(&pool->mutex);
    uv_async_send(&pool->bell);
}

/* libuv has no call for this, so read its variable the way it does. */
static size_t libuv_thread_count(void) {
    const char *text = getenv("UV_THREADPOOL_SIZE");
    unsigned long count = text ? (unsigned)strtol(text, NULL, 10) : LIBUV_DEFAULT_THREADS;
    if (count > LIBUV_MAX_THREADS)
        return LIBUV_MAX_THREADS;
    return count > 0 ? count : 1;
}

/* One thread more allows for a race with the host. */
static bool may_start_libuv_pool(void) {
    return tarry__headroom_for_threads(libuv_thread_count() + 1);
}

static int open_loop(uv_loop_t *loop) {
    const int status = -tarry__headroom_for_setup();
    return status != 0 ? status : uv_loop_init(loop);
}

static int start_loop_thread(tarry__pool *pool) {
    int status = uv_sem_init(&pool->has_tried, 0);
    if (status != 0)
        return status;
    uv_mutex_lock(&pool->mutex);
    status = uv_thread_create(&pool->thread, on_loop_thread, pool);
    if (status == 0)
        uv_sem_wait(&pool->has_tried);
    if (status == 0 && !pool->has_settled) {
        uv_thread_join(&pool->thread);
        status = UV_ENOMEM;
    }
    /* libuv starts its pool at the first item, and a child forked meanwhile would take the parent's
     * threads for its own. Our caller keeps forks out, so have it happen now. */
    if (status == 0 && pool->spare > 0 && may_start_libuv_pool())
        send_probe(pool);
    else
        pool->spare = 0;
    uv_mutex_unlock(&pool->mutex);
    uv_sem_destroy(&pool->has_tried);
    return status;
}

static int start_loop(tarry__pool *pool) {
    int status = open_loop(&pool->loop);
    if (status != 0)
        return status;
    pool->bell.data = pool->timer.data = pool->probe.data = pool;
    uv_timer_init(&pool->loop, &pool->timer);
    status = uv_async_init(&pool->loop, &pool->bell, on_bell);
    if (status == 0) {
        status = start_loop_thread(pool);
        if (status == 0)
            return 0;
        uv_close((uv_handle_t *)&pool->bell, NULL);
    }
    uv_close((uv_handle_t *)&pool->timer, NULL);
    uv_run(&pool->loop, UV_RUN_DEFAULT);
    uv_loop_close(&pool->loop);
    return status;
}

tarry_error *tarry__pool_create(tarry__pool *inherited, const tarry__topology *topology,
                                void (*at_libuv_shutdown)(void), tarry__pool **out) {
    tarry__pool *pool = malloc(sizeof *pool);
    if (!pool)
        return tarry__no_memory();
    *pool = (tarry__pool){.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .call_ended = PTHREAD_COND_INITIALIZER,
                          .spare = libuv_thread_count() / 2,
                          .at_libuv_shutdown = at_libuv_shutdown,
                          .process = getpid(),
                          .inherited = inherited};
    /* The threads that start here, libuv's among them, inherit what this one has meanwhile. */
    tarry__thread_state former;
    cpu_set_t cpus;
    tarry__thread_adopt(&former, tarry__topology_cpus(topology, &cpus) ? &cpus : NULL);
    tarry__stdio_reserve();
    int status = -pthread_key_create(&pool->lookout, on_lookout_end);
    if (status == 0 && (status = start_loop(pool)) != 0)
        pthread_key_delete(pool->lookout);
    tarry__stdio_release();
    tarry__thread_restore(&former);
    if (status != 0) {
        free(pool);
        return tarry__errorf(status == UV_ENOMEM ? TARRY_ERR_NO_MEMORY : TARRY_ERR_IO,
                             "cannot start the engine's loop thread: %s", uv_strerror(status));
    }
    *out = pool;
    return NULL;
}

void tarry__pool_set_cpus(tarry__pool *pool, const tarry__topology *topology) {
    cpu_set_t cpus;
    if (tarry__topology_cpus(topology, &cpus))
        pthread_setaffinity_np(pool->thread, sizeof cpus, &cpus);
}

void tarry__pool_stop(tarry__pool *pool, size_t stuck) {
    uv_mutex_lock(&pool->mutex);
    pool->stopping = true;
    while (pool->running > stuck + (current_loan && current_loan->pool == pool ? 1U : 0U))
        uv_cond_wait(&pool->call_ended, &pool->mutex);
    const bool may_be_stuck = pool->stands_in && pool->running > 0;
    uv_mutex_unlock(&pool->mutex);
    uv_async_send(&pool->bell);
    if (!may_be_stuck)
        uv_thread_join(&pool->thread);
}

static void do_nothing(uv_work_t *work) {
    (void)work;
}

bool tarry__pool_forget_parent(void) {
    uv_loop_t loop;
    uv_work_t work;
    tarry__stdio_reserve();
    const bool is_possible = may_start_libuv_pool() && open_loop(&loop) == 0;
    tarry__stdio_release();
    if (!is_possible)
        return false;
    uv_queue_work(&loop, &work, do_nothing, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return true;
}
