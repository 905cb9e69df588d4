/* The shared zeros that never-written arrays read. */
#include "engine/memory/zero_pages.h"
#include "tests/support/test.h"

#define MIB ((size_t)1 << 20)

TEST(zero_pages_stay_valid_as_they_grow) {
    const char *small = tarry__zero_pages(1);
    const char *large = tarry__zero_pages(3000 * MIB);
    ASSERT(large);
    ASSERT_EQ(large[3000 * MIB - 1], 0);
    ASSERT_EQ(small[0], 0);
    ASSERT(tarry__zero_pages(100) == small);
    ASSERT(!tarry__zero_pages((size_t)1 << 60));
    ASSERT(!tarry__zero_pages(SIZE_MAX));
}
