/* Finds and opens LAPACK, and keeps its gate. */
#include "engine/system/lapack.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/host.h>
#include <unistd.h>

#include "engine/base/error.h"
#include "engine/system/descriptors.h"
#include "engine/system/fork.h"
#include "engine/system/mutex.h"
#include "engine/system/thread.h"

enum {
    /* From here on, in elements, OpenBLAS's threads gain something. */
    LARGE = 512 * 512,
    /* And from here on it starts them if left to itself, so that callers would fight over them. */
    LARGE_IF_SHARED = 64 * 64,
    /* It has buffers for few more, and complains on stderr of others. */
    MOST_CALLERS = 32,
};

/* The caller removes the arguments, so a routine ignores those that it does not have. */
typedef const void *word;
typedef void routine_fn(word, word, word, word, word, word, word, word, word, word, word, word,
                        word, word, word, word);

static const char *const names[TARRY__ROUTINE_COUNT][2] = {
    {"gbtf2", "gbtf2"}, {"geev", "geev"},   {"gelsd", "gelsd"}, {"geqrf", "geqrf"},
    {"gesdd", "gesdd"}, {"gesv", "gesv"},   {"getrf", "getrf"}, {"orgqr", "ungqr"},
    {"pbtf2", "pbtf2"}, {"potrf", "potrf"}, {"syevd", "heevd"}, {"trtrs", "trtrs"}};

static struct {
    char *given_path; /* under the lock of the process's tables, as is the next */
    bool was_sought;
    void *handle;
    const char *prefix;
    routine_fn *routines[TARRY__ROUTINE_COUNT][4];
    void (*set_threads)(int); /* NULL unless the count is ours */
    int (*get_threads)(void);
    int all_threads, most_callers;
    int64_t large;
    char fault[768];
} library;

/* Callers come in by their tickets, so that neither kind starves. */
static struct {
    tarry__mutex mutex;
    tarry__condition changed;
    uint64_t tickets, admitted;
    int inside;
    bool is_shut; /* by the one caller that is inside */
} gate;

/* It leaves the mutex locked. */
static void pass_gate(bool is_alone) {
    tarry__mutex_lock(&gate.mutex);
    const uint64_t ticket = gate.tickets++;
    while (ticket != gate.admitted || gate.is_shut ||
           gate.inside >= (is_alone ? 1 : library.most_callers))
        tarry__condition_wait(&gate.changed, &gate.mutex);
    gate.admitted++;
    gate.inside++;
    gate.is_shut = is_alone;
    tarry__condition_wake_all(&gate.changed);
}

/* The count is read anew, since tools such as threadpoolctl set it in any OpenBLAS that they see.
 */
void tarry__lapack_enter(bool is_large) {
    pass_gate(is_large);
    const int threads = is_large ? library.all_threads : 1;
    if (library.set_threads && library.get_threads() != threads)
        library.set_threads(threads);
    tarry__mutex_unlock(&gate.mutex);
}

void tarry__lapack_leave(void) {
    tarry__mutex_lock(&gate.mutex);
    gate.inside--;
    gate.is_shut = false;
    tarry__condition_wake_all(&gate.changed);
    tarry__mutex_unlock(&gate.mutex);
}

/* OpenBLAS ends its threads for a fork, and a call that was using them would hang. */
static void before_fork(void) {
    pass_gate(true);
    tarry__mutex_unlock(&gate.mutex);
}

static void in_forked_child(void) {
    memset(&gate, 0, sizeof gate);
}

bool tarry__lapack_is_large(int64_t elements) {
    return elements >= library.large;
}

/* After its arguments a routine takes the length of each string. */
void tarry__lapack_call(tarry__lapack_routine routine, bool is_complex, bool is_double,
                        const void *arguments[TARRY__LAPACK_ARGUMENTS]) {
    word *a = arguments;
    for (size_t i = TARRY__LAPACK_ARGUMENTS; !a[--i];)
        a[i] = (word)1;
    library.routines[routine][2 * is_complex + is_double](a[0], a[1], a[2], a[3], a[4], a[5], a[6],
                                                          a[7], a[8], a[9], a[10], a[11], a[12],
                                                          a[13], a[14], a[15]);
}

/* Whether the library can be made to prefer its own symbols to the host's. It then has the C
 * library's `free` too. Sanitizers refuse that. Beside another allocator it would break the Fortran
 * run time, which frees what strdup gave it, so that is loaded in the usual way first. */
static bool may_bind_deeply(void) {
    if (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path"))
        return false;
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    return (libc && dlsym(libc, "free") == dlsym(RTLD_DEFAULT, "free")) ||
           dlopen("libgfortran.so.5", RTLD_NOW | RTLD_LOCAL);
}

/* OpenBLAS's threads would spin on our workers' cores for 2^28 cycles after each call, and only the
 * environment says otherwise. Unlike setenv, lending it a longer one harms no thread that is
 * reading it, provided that this is never freed. */
static void *open_with_short_spin(const char *path) {
    static char **lent;
    char **former = environ;
    size_t count = 0;
    while (former && former[count])
        count++;
    if ((lent = calloc(count + 2, sizeof *lent))) {
        for (size_t i = 0; i < count; i++)
            lent[i] = former[i];
        lent[count] = "OPENBLAS_THREAD_TIMEOUT=20";
        environ = lent;
    }
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (lent && environ == lent)
        environ = former;
    return handle;
}

static void *find(const char *name) {
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "%s%s", library.prefix, name);
    return dlsym(library.handle, symbol);
}

/* Gives NULL, or what is wrong. */
static const char *find_routines(void) {
    library.prefix = dlsym(library.handle, "scipy_dgesv_") ? "scipy_" : "";
    for (size_t routine = 0; routine < TARRY__ROUTINE_COUNT; routine++) {
        for (size_t type = 0; type < 4; type++) {
            char name[16];
            (void)snprintf(name, sizeof name, "%c%s_", "sdcz"[type], names[routine][type / 2]);
            if (!(*(void **)&library.routines[routine][type] = find(name)))
                return "it lacks LAPACK's routines";
        }
    }
    void (*get_version)(int64_t *, int64_t *, int64_t *) = NULL;
    int64_t version[3] = {-1, -1, -1};
    if ((*(void **)&get_version = find("ilaver_")))
        get_version(&version[0], &version[1], &version[2]);
    return version[0] >> 32 == 0 ? "its integers have 64 bits, and not 32" : NULL;
}

/* A build of OpenBLAS without threads has no locks either. */
static void learn_threads(bool is_ours) {
    int (*is_threaded)(void) = NULL;
    *(void **)&is_threaded = find("openblas_get_parallel");
    *(void **)&library.get_threads = find("openblas_get_num_threads");
    library.most_callers = is_threaded && !is_threaded() ? 1 : MOST_CALLERS;
    library.all_threads = library.get_threads ? library.get_threads() : 1;
    if (is_ours && library.all_threads > 1)
        *(void **)&library.set_threads = find("openblas_set_num_threads");
    library.large = library.set_threads ? LARGE : LARGE_IF_SHARED;
    if (library.all_threads == 1 && (is_ours || !library.get_threads))
        library.large = INT64_MAX;
}

/* The prefix of scipy-openblas32's symbols keeps them apart from the host's. */
static const char *open_library(const char *path) {
    const bool has_prefix = strstr(path, "libscipy_openblas");
    library.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    const bool is_ours = has_prefix && !library.handle;
    if (is_ours)
        library.handle = open_with_short_spin(path);
    else if (!library.handle)
        library.handle =
            dlopen(path, RTLD_NOW | RTLD_LOCAL | (may_bind_deeply() ? RTLD_DEEPBIND : 0));
    const char *fault = library.handle ? find_routines() : dlerror();
    if (fault)
        return fault;
    learn_threads(is_ours);
    return pthread_atfork(before_fork, tarry__lapack_leave, in_forked_child) ? "out of memory"
                                                                             : NULL;
}

/* The threads that it starts inherit this one's signal mask and floating-point environment. */
static void load(void) {
    tarry__process_tables_lock();
    library.was_sought = true;
    tarry__process_tables_unlock();
    const char *path = secure_getenv("TARRY_LAPACK");
    if (!path || !*path)
        path = library.given_path ? library.given_path : "liblapack.so.3";
    tarry__thread_state former;
    tarry__thread_adopt(&former, NULL);
    tarry__stdio_reserve();
    const char *fault = open_library(path);
    if (fault)
        (void)snprintf(library.fault, sizeof library.fault,
                       "cannot use '%.200s' as LAPACK (%.300s); install one (libopenblas0-pthread, "
                       "or for Python scipy-openblas32), or name it in TARRY_LAPACK",
                       path, fault);
    dlerror(); /* the host must not find our failures there */
    tarry__stdio_release();
    tarry__thread_restore(&former);
}

const char *tarry__lapack_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return *library.fault ? library.fault : NULL;
}

tarry_error *tarry_linalg_set_library(const char *path) {
    if (!path)
        return tarry__null_argument("path");
    char *copy = strdup(path);
    if (!copy)
        return tarry__no_memory();
    tarry__process_tables_lock();
    const bool is_too_late = library.was_sought;
    free(is_too_late ? copy : library.given_path);
    if (!is_too_late)
        library.given_path = copy;
    tarry__process_tables_unlock();
    return is_too_late ? tarry__invalid("%s: an op has already looked for LAPACK", __func__) : NULL;
}
