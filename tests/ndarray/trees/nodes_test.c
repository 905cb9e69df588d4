/* Building a tree, and reading it back. */
#include <pthread.h>
#include <stdio.h>

#include "tests/ndarray/trees/building.h"

ARRAY_TEST(nodes_read_back_as_they_were_added) {
    tarry_tree *tree = new_tree();
    char text[] = "relu";
    tarry_array *weight = COUNTING(TARRY_F32, 2);
    ASSERT_EQ(ADD(tree, 0, "weight", ARRAY, .array = weight), 1);
    ADD(tree, 0, "activation", TEXT, .text = text);
    tarry_node_id list = ADD(tree, 0, "more", LIST);
    ADD(tree, list, NULL, VALUE, .value = {TARRY_VALUE_FLOAT, .real = 0.5});
    ADD(tree, list, NULL, POINTER, .pointer = text);
    text[0] = 'g';
    ASSERT_EQ(tarry_tree_count(tree), 6);
    ASSERT_EQ(node_of(tree, 0).child_count, 3);
    ASSERT_STR_EQ(child_name(tree, 0, 1), "activation");
    ASSERT(!child_name(tree, list, 0));
    ASSERT(node_at(tree, "weight").array == weight);
    ASSERT_STR_EQ(node_at(tree, "activation").text, "relu");
    ASSERT_NEAR(node_at(tree, "more.0").value.real, 0.5, 0);
    ASSERT(node_at(tree, "more.1").pointer == text);
    tarry_tree_release(tree);
}

ARRAY_TEST(linking_a_name_again_replaces_the_child_in_place) {
    tarry_tree *tree = new_tree();
    ADD(tree, 0, "a", VALUE);
    ADD(tree, 0, "b", VALUE);
    tarry_node_id replacement = ADD(tree, 0, "a", LIST);
    ASSERT_EQ(node_of(tree, 0).child_count, 2);
    ASSERT_STR_EQ(child_name(tree, 0, 0), "a");
    ASSERT_EQ(id_at(tree, "a"), replacement);
    tarry_tree_release(tree);
}

ARRAY_TEST(paths_find_odd_names_and_nothing_else) {
    tarry_tree *tree = new_tree();
    tarry_node_id list = ADD(tree, 0, "a", LIST), dotted = ADD(tree, 0, "a.b", DICT);
    tarry_node_id item = ADD(tree, list, NULL, VALUE), empty = ADD(tree, dotted, "", VALUE);
    ASSERT_OK(tarry_tree_link(tree, 0, "self", 0));
    ASSERT_EQ(id_at(tree, "self.self.a.0"), item);
    ASSERT_EQ(id_at(tree, "a.b"), dotted);
    ASSERT_EQ(id_at(tree, "a.b."), empty);
    const char *missing[] = {"",     "b",    "a.",    "a.1",   "a.00",
                             "a.-0", "a.0x", "a.0.0", "a.b..", "a.18446744073709551616"};
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        ASSERT_MSG(id_at(tree, missing[i]) == TARRY_NO_NODE, "'%s' was found", missing[i]);
    tarry_tree_release(tree);
}

ARRAY_TEST(bad_calls_are_refused_and_change_nothing) {
    tarry_tree *tree = new_tree();
    tarry_node_id list = ADD(tree, 0, "list", LIST), leaf = ADD(tree, 0, "leaf", VALUE), id = 0;
    ASSERT_ERROR(tarry_tree_link(tree, 0, "x", 3), TARRY_ERR_INVALID, "no node 3");
    ASSERT_ERROR(tarry_tree_link(tree, leaf, "x", 0), TARRY_ERR_INVALID, "is a leaf");
    ASSERT_ERROR(tarry_tree_link(tree, 0, NULL, leaf), TARRY_ERR_INVALID, "needs a name");
    ASSERT_ERROR(tarry_tree_link(tree, list, "x", leaf), TARRY_ERR_INVALID, "has no name");
    ASSERT_ERROR(tarry_tree_child(tree, leaf, 0, NULL, &id), TARRY_ERR_INVALID, "0 children");
    ASSERT_ERROR(tarry_tree_find(NULL, 0, "x", &id), TARRY_ERR_INVALID, "tree is NULL");
    tarry_node node = {.size = sizeof node, .value.kind = TARRY_VALUE_LIST};
    const char *causes[] = {"no kind", NULL, NULL, "array is NULL", "kind 5", "text is NULL"};
    for (node.kind = 0; node.kind <= TARRY_NODE_TEXT; node.kind++)
        if (causes[node.kind])
            ASSERT_ERROR(tarry_tree_add(tree, &node, &id), TARRY_ERR_INVALID, causes[node.kind]);
    tarry_engine *other = ENGINE(.workers = 1);
    node.kind = TARRY_NODE_ARRAY;
    ASSERT_OK(tarry_array_create(other, TARRY_F32, NO_DIMS, TARRY_DELAY_ALLOC, &node.array));
    ASSERT_ERROR(tarry_tree_add(tree, &node, &id), TARRY_ERR_INVALID, "another engine");
    tarry_array_release(node.array);
    test_engine_finish(other);
    ASSERT_EQ(tarry_tree_count(tree), 3);
    tarry_tree_release(tree);
}

enum {
    THREADS = 4,
    CHILDREN_EACH = 25000
};

static void *add_children(void *tree) {
    static atomic_int next;
    for (int i = 0; i < CHILDREN_EACH; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", next++);
        tarry_node_id id = ADD(tree, 0, name, TEXT, .text = name);
        ASSERT_EQ(id_at(tree, name), id);
        ASSERT_STR_EQ(node_of(tree, id).text, name);
        if (i == CHILDREN_EACH / 8)
            tarry_tree_release(clone_of(tree));
    }
    return NULL;
}

TEST(threads_build_search_and_clone_one_wide_dict) {
    engine = ENGINE(.workers = 1);
    tarry_tree *tree = new_tree();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, add_children, tree), 0);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
    ASSERT_EQ(node_of(tree, 0).child_count, THREADS * CHILDREN_EACH);
    tarry_tree_release(tree);
    test_engine_finish(engine);
}
