/* Fills the closed standard descriptors while ours are made. */
#include "engine/system/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* No other lock is taken under the mutex. */
static struct {
    pthread_mutex_t mutex;
    size_t users;
    bool is_ours[STDERR_FILENO + 1];
} reserved = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void tarry__stdio_reserve(void) {
    int cause = errno;
    pthread_mutex_lock(&reserved.mutex);
    reserved.users++;
    int lowest = 0;
    while ((lowest = open("/", O_PATH | O_CLOEXEC)) >= 0 && lowest <= STDERR_FILENO)
        reserved.is_ours[lowest] = true;
    if (lowest >= 0)
        close(lowest);
    pthread_mutex_unlock(&reserved.mutex);
    errno = cause;
}

static void close_placeholders(void) {
    for (int each = 0; each <= STDERR_FILENO; each++) {
        /* The host may have put a file of its own there with dup2. */
        int flags = reserved.is_ours[each] ? fcntl(each, F_GETFL) : -1;
        if (flags >= 0 && (flags & O_PATH))
            close(each);
        reserved.is_ours[each] = false;
    }
}

void tarry__stdio_release(void) {
    int cause = errno;
    pthread_mutex_lock(&reserved.mutex);
    if (--reserved.users == 0)
        close_placeholders();
    pthread_mutex_unlock(&reserved.mutex);
    errno = cause;
}

void tarry__stdio_after_fork(void) {
    reserved.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    reserved.users = 0;
    close_placeholders();
}

int tarry__open(const char *path, int flags, unsigned mode) {
    tarry__stdio_reserve();
    int descriptor = open(path, flags | O_CLOEXEC, mode);
    tarry__stdio_release();
    return descriptor;
}
