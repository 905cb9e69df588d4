/* Mapping, advising and counting the system's memory. */
#include "engine/system/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static size_t round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

void *tarry__pages_map(size_t size, size_t alignment) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t length = round_up(size, page);
    size_t slack = alignment > page ? alignment - page : 0;
    char *mapping =
        mmap(NULL, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)mapping, alignment) - (uintptr_t)mapping;
    if (before > 0)
        munmap(mapping, before);
    if (before < slack)
        munmap(mapping + before + length, slack - before);
    return mapping + before;
}

void *tarry__pages_map_read_only(size_t size) {
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void tarry__pages_unmap(void *start, size_t size) {
    munmap(start, size);
}

void tarry__pages_prefer_huge(void *start, size_t size) {
    madvise(start, size - size % TARRY__HUGE_PAGE, MADV_HUGEPAGE);
}

size_t tarry__machine_bytes(void) {
    struct sysinfo machine;
    if (sysinfo(&machine) != 0)
        return SIZE_MAX / 4;
    uint64_t bytes = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    return bytes < SIZE_MAX / 4 ? (size_t)bytes : SIZE_MAX / 4;
}
