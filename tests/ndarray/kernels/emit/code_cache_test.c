/* When the cache emits, what it keeps, and what its pages allow. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/system/code_pages.h"
#include "ndarray/kernels/emit/code_cache.h"
#include "ndarray/kernels/map/program.h"
#include "tests/support/test.h"

enum {
    CAPACITY = TARRY__CODE_SETS * TARRY__CODE_WAYS,
    COST = 1000
};

static atomic_int installed, removed;
static bool refuses;

static const void *install(const void *bytes, size_t size) {
    installed++;
    return refuses ? NULL : tarry__code_pages_create(bytes, size);
}

static void remove_pages(const void *pages, size_t size) {
    removed++;
    tarry__code_pages_destroy(pages, size);
}

static tarry__code_cache cache = {install, remove_pages, .cost = COST};

/* Loop n turns 1 into 4096 + n: it doubles for each of n's twelve bits, and adds 1 if that is set.
 */
static tarry__cached_loop *pin(unsigned number, int64_t gain) {
    tarry__formula formula = {32, 4, 1, {{TARRY__TERM_LOAD, .dtype = TARRY_F32}}};
    for (unsigned bit = 12; bit-- > 0;) {
        for (unsigned i = 0; i <= (number >> bit & 1); i++) {
            const uint8_t last = (uint8_t)(formula.count - 1);
            formula.terms[formula.count++] =
                (tarry__term){TARRY__TERM_APPLY, TARRY_F32, TARRY__FN_ADD, 2, {last, i ? 0 : last}};
        }
    }
    const uint8_t result = (uint8_t)(formula.count - 1);
    formula.terms[formula.count++] = (tarry__term){TARRY__TERM_STORE, TARRY_F32, 0, 1, {result}};
    return tarry__code_pin(&cache, &formula, gain);
}

static void check_loop(const tarry__cached_loop *loop, unsigned number) {
    ASSERT(loop);
    if (!tarry__emitted_vector_bytes())
        return;
    float value = 1;
    tarry__frame frame;
    frame.ports[0] = frame.ports[1] = (tarry__port){(char *)&value, 0};
    loop->fn(&frame, 1, 1);
    ASSERT_EQ(value, 4096 + number);
}

static void use(unsigned number, int64_t gain) {
    tarry__cached_loop *loop = pin(number, gain);
    check_loop(loop, number);
    tarry__code_unpin(loop);
}

TEST(a_loop_is_emitted_once_it_would_have_paid) {
    for (int i = 0; i < 9; i++)
        ASSERT(!pin(7, COST / 10));
    ASSERT_EQ(installed, 0);
    use(7, COST / 10);
    use(7, 0);
    ASSERT_EQ(installed, 1);
}

TEST(a_full_cache_takes_new_loops_and_keeps_those_in_use) {
    tarry__cached_loop *held = pin(0, COST);
    use(1, COST);
    for (unsigned number = 2; number < 3 * CAPACITY; number++) {
        use(number, COST);
        use(1, 0);
        ASSERT(installed - removed <= CAPACITY);
    }
    ASSERT_EQ(installed, 3 * CAPACITY);
    tarry__code_clear(&cache);
    ASSERT_EQ(installed - removed, 1);
    check_loop(held, 0);
    tarry__code_unpin(held);
    tarry__code_clear(&cache);
    ASSERT_EQ(installed, removed);
}

TEST(pinned_loops_are_never_replaced) {
    static tarry__cached_loop *held[2 * CAPACITY];
    int count = 0;
    for (unsigned number = 0; number < 2 * CAPACITY; number++)
        count += (held[number] = pin(number, COST)) != NULL;
    ASSERT(count > CAPACITY / 2 && count <= CAPACITY);
    ASSERT_EQ(installed - removed, count);
    for (unsigned number = 0; number < 2 * CAPACITY; number++) {
        if (held[number])
            check_loop(held[number], number);
    }
}

/* A thread may lose the race for an entry, and then has no loop. */
static void *use_many(void *stride) {
    for (unsigned i = 0; i < 1000; i++) {
        const unsigned number = i * *(unsigned *)stride % (2 * CAPACITY);
        tarry__cached_loop *loop = pin(number, COST);
        if (loop) {
            check_loop(loop, number);
            tarry__code_unpin(loop);
        }
    }
    return NULL;
}

TEST(threads_share_the_cache_while_loops_are_replaced) {
    pthread_t threads[3];
    unsigned strides[] = {1, 1, 7};
    for (size_t i = 0; i < 3; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, use_many, &strides[i]), 0);
    for (size_t i = 0; i < 3; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
    ASSERT(removed > 0);
    tarry__code_clear(&cache);
    ASSERT_EQ(installed, removed);
}

TEST(a_forked_child_keeps_the_loops_and_adds_its_own) {
    use(1, COST);
    const pid_t child = test_fork();
    if (child == 0) {
        use(1, 0);
        use(2, COST);
        tarry__code_clear(&cache);
        _exit(0);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
    use(1, 0);
}

TEST(code_cannot_be_written) {
    const uintptr_t address = (uintptr_t)pin(1, COST)->pages;
    FILE *maps = fopen("/proc/self/maps", "r");
    ASSERT(maps);
    char line[512], rights[4] = "";
    while (fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        const uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start <= address && address < end)
            memcpy(rights, rest + 1, 3);
    }
    ASSERT_EQ(fclose(maps), 0);
    ASSERT_STR_EQ(rights, "r-x");
}

TEST_LOOP(one_loop_serves_every_size_and_scalar_and_a_refusal_changes_no_result, 2) {
    refuses = _i;
    static float x[4000];
    const tarry__loop add = {
        tarry__find_loop(TARRY__FN_ADD, TARRY_F32), 2, {TARRY_F32, TARRY_F32}, TARRY_F32};
    for (int64_t size = 4000; size > 0; size -= 1000) {
        const tarry__view all = {x, &size, (int64_t[]){1}, 1, TARRY_F32};
        const tarry__view scalar = {&(float){(float)size}, .dtype = TARRY_F32};
        const tarry__step steps[] = {
            {add, {{&all, 0}, {&scalar, 0}}, TARRY_F32, .function = TARRY__FN_ADD},
            {add, {{NULL, 0}, {&scalar, 0}}, TARRY_F32, &all, .function = TARRY__FN_ADD}};
        tarry__program_run(NULL, &cache, steps, 2);
    }
    ASSERT_EQ(x[0], 20000);
    ASSERT_EQ(x[3999], 8000);
    ASSERT_EQ(installed, !tarry__emitted_vector_bytes() ? 0 : refuses ? 4 : 1);
    tarry__code_clear(&cache);
    ASSERT_EQ(removed, refuses ? 0 : installed);
}
