#include "engine/system/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "engine/base/error.h"
#include "engine/system/descriptors.h"
#include "engine/system/thread.h"

enum {
    LIBUV_DEFAULT_THREADS = 4,
    LIBUV_MAX_THREADS = 1024,
    PATIENCE_MILLISECONDS = 5,
};

/* One call of a client's function. It changes under the mutex. */
typedef struct loan {
    uv_work_t work;
    tarry__pool *pool;
    tarry__pool_client *client;
    bool borrowed; /* from libuv's pool */
    bool started, recalled;
    bool overdue;      /* it was already queued when the timer last fired */
    struct loan *next; /* among the borrowed loans, or the homeless ones */
} loan;

struct tarry__pool {
    /* Requests pass under the mutex, since coalesced uv_async_send calls order nothing. */
    uv_mutex_t mutex;
    uv_cond_t call_ended;
    tarry__pool_client *clients; /* those that want a thread */
    size_t running;
    bool stopping;

    /* The loop thread's own. */
    uv_loop_t loop;
    uv_async_t bell;
    uv_timer_t patience;
    uv_work_t first_item;
    loan *borrowed;
    loan *homeless; /* in need of a thread of their own */
    size_t spare;   /* how many more of libuv's threads we may take */

    uv_thread_t thread;
    pid_t process;
    tarry__pool *inherited; /* kept only so that leak checkers see it */
};

static _Thread_local const loan *current_loan;

bool tarry__pool_is_borrowed_thread(void) {
    return current_loan && current_loan->borrowed && current_loan->pool->process == getpid();
}

void tarry__pool_after_fork(void) {
    sigset_t none;
    sigemptyset(&none);
    if (current_loan)
        pthread_sigmask(SIG_SETMASK, &none, NULL);
}

static void run_loan(loan *self) {
    tarry__pool *pool = self->pool;
    uv_mutex_lock(&pool->mutex);
    self->started = true;
    bool wanted = !pool->stopping;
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
    self->client->run(self->client->data);
    current_loan = NULL;
    tarry__thread_restore(&former);

    uv_mutex_lock(&pool->mutex);
    pool->running--;
    uv_cond_broadcast(&pool->call_ended);
    uv_mutex_unlock(&pool->mutex);
}

static void on_borrowed_thread(uv_work_t *work) {
    run_loan(work->data);
}

static void on_own_thread(void *data) {
    run_loan(data);
    free(data);
}

static void serve(tarry__pool *pool);

static void on_loan_returned(uv_work_t *work, int status) {
    loan *returned = work->data;
    tarry__pool *pool = returned->pool;
    uv_mutex_lock(&pool->mutex);
    loan **link = &pool->borrowed;
    while (*link != returned)
        link = &(*link)->next;
    *link = returned->next;
    pool->spare++;
    if (status == UV_ECANCELED) {
        returned->borrowed = false;
        returned->next = pool->homeless;
        pool->homeless = returned;
        serve(pool);
    } else {
        free(returned);
    }
    uv_mutex_unlock(&pool->mutex);
}

static void check_back_later(tarry__pool *pool);

/* A loan may have been opened just before the timer fires, so it is recalled only the second time.
 */
static void on_patience_over(uv_timer_t *timer) {
    tarry__pool *pool = timer->data;
    uv_mutex_lock(&pool->mutex);
    for (loan *each = pool->borrowed; each && !pool->stopping; each = each->next) {
        if (each->started || each->recalled)
            continue;
        if (each->overdue)
            each->recalled = uv_cancel((uv_req_t *)&each->work) == 0;
        else
            check_back_later(pool);
        each->overdue = true;
    }
    serve(pool);
    uv_mutex_unlock(&pool->mutex);
}

static void check_back_later(tarry__pool *pool) {
    if (uv_is_active((uv_handle_t *)&pool->patience))
        return;
    /* The loop's idea of the time is old if this turn had to start libuv's threads. */
    uv_update_time(&pool->loop);
    uv_timer_start(&pool->patience, on_patience_over, PATIENCE_MILLISECONDS, 0);
}

static bool open_loan(tarry__pool *pool, tarry__pool_client *client) {
    loan *opened = malloc(sizeof *opened);
    if (!opened)
        return false;
    bool borrowed = pool->spare > 0 && !client->own_thread;
    loan **list = borrowed ? &pool->borrowed : &pool->homeless;
    *opened = (loan){
        .work.data = opened, .pool = pool, .client = client, .borrowed = borrowed, .next = *list};
    *list = opened;
    if (borrowed) {
        pool->spare--;
        uv_queue_work(&pool->loop, &opened->work, on_borrowed_thread, on_loan_returned);
        check_back_later(pool);
    }
    return true;
}

/* On the loop thread, under the mutex: finds a thread for each request. */
static void serve(tarry__pool *pool) {
    if (pool->stopping) {
        uv_stop(&pool->loop);
        return;
    }
    while (pool->clients && open_loan(pool, pool->clients)) {
        if (--pool->clients->wanted == 0)
            pool->clients = pool->clients->next;
    }
    for (uv_thread_t thread; pool->homeless; pool->homeless = pool->homeless->next) {
        /* The loan stays until we drop the mutex. */
        if (uv_thread_create(&thread, on_own_thread, pool->homeless) != 0)
            break;
        pthread_detach(thread);
    }
    if (pool->clients || pool->homeless)
        check_back_later(pool);
}

static void on_bell(uv_async_t *bell) {
    tarry__pool *pool = bell->data;
    uv_mutex_lock(&pool->mutex);
    serve(pool);
    uv_mutex_unlock(&pool->mutex);
}

static void on_loop_thread(void *data) {
    uv_run(&((tarry__pool *)data)->loop, UV_RUN_DEFAULT);
}

void tarry__pool_request(tarry__pool *pool, tarry__pool_client *client) {
    uv_mutex_lock(&pool->mutex);
    if (client->wanted++ == 0) {
        client->next = pool->clients;
        pool->clients = client;
    }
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

static void do_nothing(uv_work_t *work) {
    (void)work;
}

static int start_loop(tarry__pool *pool) {
    int status = uv_loop_init(&pool->loop);
    if (status != 0)
        return status;
    pool->bell.data = pool->patience.data = pool;
    uv_timer_init(&pool->loop, &pool->patience);
    status = uv_async_init(&pool->loop, &pool->bell, on_bell);
    if (status == 0) {
        /* libuv starts its pool at the first item, and a child forked meanwhile would take the
         * parent's threads for its own. Our caller keeps forks out, so have it happen now. */
        if (pool->spare > 0)
            uv_queue_work(&pool->loop, &pool->first_item, do_nothing, NULL);
        status = uv_thread_create(&pool->thread, on_loop_thread, pool);
        if (status == 0)
            return 0;
        uv_close((uv_handle_t *)&pool->bell, NULL);
    }
    uv_close((uv_handle_t *)&pool->patience, NULL);
    uv_run(&pool->loop, UV_RUN_DEFAULT);
    uv_loop_close(&pool->loop);
    return status;
}

tarry_error *tarry__pool_create(tarry__pool *inherited, const cpu_set_t *cpus, tarry__pool **out) {
    tarry__pool *pool = malloc(sizeof *pool);
    if (!pool)
        return tarry__no_memory();
    *pool = (tarry__pool){.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .call_ended = PTHREAD_COND_INITIALIZER,
                          .spare = libuv_thread_count() - 1,
                          .process = getpid(),
                          .inherited = inherited};
    /* The threads that start here, libuv's among them, inherit what this one has meanwhile. */
    tarry__thread_state former;
    tarry__thread_adopt(&former, cpus);
    tarry__stdio_reserve();
    int status = start_loop(pool);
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

void tarry__pool_set_cpus(tarry__pool *pool, const cpu_set_t *cpus) {
    pthread_setaffinity_np(pool->thread, sizeof *cpus, cpus);
}

void tarry__pool_stop(tarry__pool *pool, size_t stuck) {
    uv_mutex_lock(&pool->mutex);
    pool->stopping = true;
    while (pool->running > stuck + (current_loan && current_loan->pool == pool ? 1U : 0U))
        uv_cond_wait(&pool->call_ended, &pool->mutex);
    uv_mutex_unlock(&pool->mutex);
    uv_async_send(&pool->bell);
    uv_thread_join(&pool->thread);
}

void tarry__pool_forget_parent(void) {
    uv_loop_t loop;
    uv_work_t work;
    tarry__stdio_reserve();
    int status = uv_loop_init(&loop);
    tarry__stdio_release();
    if (status != 0)
        return;
    uv_queue_work(&loop, &work, do_nothing, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}
