/* Moving a thread off some CPUs. */
#include "engine/system/thread.h"
#include "tests/support/engine.h"

#include <sys/prctl.h>

TEST(a_thread_moves_only_to_a_vacant_cpu_and_stays_unbound) {
    cpu_set_t before, after, taken;
    ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&taken);
    CPU_SET(tarry__thread_cpu(), &taken);
    ASSERT_EQ(tarry__thread_move_off(&taken), CPU_COUNT(&before) > 1 && prctl(PR_GET_SECCOMP) <= 0);
    ASSERT(!tarry__thread_move_off(&before));
    ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
    ASSERT(CPU_EQUAL(&before, &after));
}
