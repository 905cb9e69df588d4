/* A doorbell on Linux's eventfd. */
#include "engine/system/doorbell.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/error.h"
#include "engine/system/descriptors.h"

tarry_error *tarry__doorbell_open(int *out) {
    tarry__stdio_reserve();
    *out = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    tarry__stdio_release();
    return *out < 0 ? tarry__system_error("make the host queue's descriptor", errno) : NULL;
}

void tarry__doorbell_close(int doorbell) {
    close(doorbell);
}

void tarry__doorbell_ring(int doorbell) {
    eventfd_write(doorbell, 1);
}

void tarry__doorbell_silence(int doorbell) {
    eventfd_read(doorbell, &(eventfd_t){0});
}
