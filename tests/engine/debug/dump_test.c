/* The list of pending tasks. */
#include <string.h>
#include <tarry/tarry.h>

#include "tests/support/engine.h"

static void assert_dump(tarry_engine *engine, const char *expected) {
    char *text = NULL;
    ASSERT_OK(tarry_engine_dump(engine, &text));
    ASSERT_STR_EQ(text, expected);
    tarry_text_release(text);
}

TEST(a_dump_lists_each_task_with_what_it_waits_for) {
    tarry_engine *engine = ENGINE(.workers = 1);
    assert_dump(engine, "0 pending\n");
    tarry_var *x = test_var(engine);
    tarry_array *array = NULL;
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_create(engine, TARRY_F32, NULL, 0, TARRY_DELAY_ALLOC, &array));
    ASSERT_OK(tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &mapping));
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(x)});
    test_gate_await(&gate);
    PUSH(engine, .name = "left", .deps = {READS(x), READS(tarry_array_var(array))});
    PUSH(engine, .name = "two\nlines", .deps = {READS(x)});
    PUSH(engine, .name = "last", .deps = {WRITES(x)});
    PUSH(engine, .name = "free");

    char *text = NULL;
    ASSERT_OK(tarry_engine_dump(engine, &text));
    ASSERT(
        strstr(
            text,
            "6 pending\n#1 \"a mapping\" held\n#2 \"gate\" running\n#3 \"left\" waiting for #") ==
        text);
    ASSERT(strstr(text, "for #1 \"a mapping\", #2 \"gate\"\n") ||
           strstr(text, "for #2 \"gate\", #1 \"a mapping\"\n"));
    ASSERT_STR_EQ(strstr(text, "\n#4"),
                  "\n#4 \"two\\u000alines\" waiting for #2 \"gate\"\n"
                  "#5 \"last\" waiting for #3 \"left\", #4 \"two\\u000alines\"\n"
                  "#6 \"free\" ready\n");
    tarry_text_release(text);

    test_gate_open(&gate);
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    assert_dump(engine, "0 pending\n");
    tarry_array_release(array);
    tarry_var_release(x);
    test_engine_finish(engine);
}

TEST(a_long_dump_is_cut_short) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *x = test_var(engine);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(x)});
    for (int i = 0; i < 1233; i++)
        PUSH(engine, .deps = {WRITES(x)});
    char *text = NULL;
    ASSERT_OK(tarry_engine_dump(engine, &text));
    ASSERT_STR_EQ(strstr(text, "\n#1000 "),
                  "\n#1000 \"unnamed\" waiting for #999 \"unnamed\"\nand 234 more\n");
    tarry_text_release(text);
    test_gate_open(&gate);
    tarry_var_release(x);
    test_engine_finish(engine);
}

TEST(dumps_are_safe_while_tasks_run) {
    tarry_engine *engine = ENGINE(.workers = 3);
    tarry_var *x = test_var(engine);
    atomic_int count = 0;
    for (int i = 0; i < 2000; i++) {
        PUSH(engine, .fn = test_count, .data = &count,
             .name = "a name that is too long to lie in the task's record",
             .deps = {{x, i % 5 ? TARRY_READ : TARRY_WRITE}});
        char *text = NULL;
        if (i % 20 == 0)
            ASSERT_OK(tarry_engine_dump(engine, &text));
        tarry_text_release(text);
    }
    tarry_var_release(x);
    test_engine_finish(engine);
    ASSERT_EQ(count, 2000);
}
