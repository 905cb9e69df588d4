/* A draft takes its target's place whole, or leaves nothing behind. */
#include "engine/system/files/draft.h"
#include "tests/support/plain_files.h"
#include "tests/support/scratch.h"

TEST_LOOP(a_draft_with_a_name_is_committed_or_removed, 2) {
    test_enter_scratch_folder();
    put_text("x", "old");
    tarry__draft draft;
    ASSERT_OK(tarry__draft_open_named(&draft, "./x", 0600));
    ASSERT_OK(tarry__draft_write(&draft, BYTES("newer")));
    ASSERT_EQ(count_files("."), 2);
    if (_i)
        ASSERT_OK(tarry__draft_commit(&draft));
    tarry__draft_close(&draft);
    ASSERT_EQ(count_files("."), 1);
    ASSERT_EQ(status_of("x").st_size, strlen(_i ? "newer" : "old"));
}

TEST_LOOP(a_new_file_never_replaces_one_that_came_first, 2) {
    test_enter_scratch_folder();
    tarry__draft draft = {0};
    bool taken = false;
    ASSERT_OK(_i ? tarry__draft_open_named(&draft, "first", 0600)
                 : tarry__draft_open(&draft, "first", "first"));
    ASSERT_OK(tarry__draft_write(&draft, BYTES("ours")));
    put_text("first", "theirs");
    ASSERT_OK(tarry__draft_commit_new(&draft, &taken));
    ASSERT(taken);
    draft.target = "second";
    ASSERT_OK(tarry__draft_commit_new(&draft, &taken));
    ASSERT(!taken);
    tarry__draft_close(&draft);
    ASSERT_EQ(status_of("first").st_size, strlen("theirs"));
    ASSERT_EQ(status_of("second").st_size, strlen("ours"));
    ASSERT_EQ(count_files("."), 2);
}

TEST(appending_goes_on_from_the_end_after_a_write_further_back) {
    test_enter_scratch_folder();
    tarry__draft draft = {0};
    ASSERT_OK(tarry__draft_open(&draft, "x", "x"));
    ASSERT_OK(tarry__draft_write(&draft, BYTES("abcd")));
    ASSERT_OK(tarry__draft_write_at(&draft, 1, BYTES("B")));
    ASSERT_OK(tarry__draft_write(&draft, BYTES("e")));
    ASSERT_OK(tarry__draft_commit(&draft));
    tarry__draft_close(&draft);
    char text[8] = "";
    FILE *file = fopen("x", "r");
    ASSERT(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    ASSERT_STR_EQ(text, "aBcde");
}
