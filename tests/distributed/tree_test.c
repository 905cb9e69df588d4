/* Collectives on trees. */
#include "tests/distributed/ranks.h"

enum {
    LARGE = 100000
};

RANK_TEST(each_array_of_a_tree_is_reduced_or_broadcast_once_however_it_is_shared) {
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        tarry_array *large = filled(TARRY_F32, LARGE, rank + 1),
                    *small = filled(TARRY_I8, 6, rank + 1);
        tarry_array *grid =
            tarry_op_multiply(scope, COUNTING(TARRY_F32, 2, 2), SCALAR(TARRY_F32, rank + 1));
        tarry_array *arrays[] = {large,
                                 small,
                                 large,
                                 PART(large, 0, 5),
                                 EVERY(small, -2),
                                 tarry_op_matrix_transpose(scope, grid),
                                 ZEROS(TARRY_F32, 0)};
        tarry_tree *tree = tree_of(arrays, sizeof arrays / sizeof(tarry_array *));
        ASSERT_OK(tarry_tree_link(tree, TARRY_ROOT, "itself", TARRY_ROOT));
        ASSERT_OK(tarry_tree_link(tree, TARRY_ROOT, "tied", 1));
        tarry_array *unreached = filled(TARRY_F32, 1 + rank, rank);
        add(tree, NULL, unreached);

        ASSERT_OK(is_sum ? tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_SUM)
                         : tarry_comm_broadcast_tree(comm, tree, 1));
        tarry_tree_release(tree);
        const double expected = is_sum ? rank_total() : 2;
        assert_all(large, expected);
        assert_all(small, expected);
        ASSERT_ARRAY(grid, "(2, 2)", 0, expected, 2 * expected, 3 * expected);
        assert_all(unreached, rank);
    }
}

static atomic_int allreduce_calls;

/* MPI's profiling interface: the library's calls come here. */
TARRY_API int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                            MPI_Comm among) {
    allreduce_calls++;
    return PMPI_Allreduce(from, to, count, type, op, among);
}

/* The parcels are too large to travel with their votes, so each takes one call. */
RANK_TEST(small_arrays_travel_together) {
    tarry_array *arrays[100];
    for (int i = 0; i < 100; i++)
        arrays[i] = filled(i % 2 ? TARRY_F32 : TARRY_F64, i == 50 ? 20000 : 400 + i, i + rank);
    tarry_tree *tree = tree_of(arrays, 100);
    allreduce_calls = 0;
    ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_MEAN));
    tarry_tree_release(tree);
    for (int i = 0; i < 100; i++)
        assert_all(arrays[i], i + (ranks - 1) / 2.0);
    ASSERT_EQ(allreduce_calls, 3); /* the large one, and a parcel of each dtype */
}

RANK_TEST(small_arrays_may_fill_several_parcels) {
    tarry_array *arrays[20];
    for (int i = 0; i < 20; i++)
        arrays[i] = filled(TARRY_F32, 30000 + i, i + rank);
    tarry_tree *tree = tree_of(arrays, 20);
    ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_MAX));
    tarry_tree_release(tree);
    for (int i = 0; i < 20; i++)
        assert_all(arrays[i], i + ranks - 1);
}

RANK_TEST(a_large_array_does_not_wait_for_those_before_it_in_the_tree) {
    tarry_array *arrays[] = {filled(TARRY_F32, LARGE, 1), filled(TARRY_F32, LARGE, 1)};
    tarry_tree *tree = tree_of(arrays, 2);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(arrays[0]))});
    ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_SUM));
    tarry_tree_release(tree);
    assert_all(arrays[1], ranks);
    test_gate_open(&gate);
    assert_all(arrays[0], ranks);
}

RANK_TEST(ranks_whose_trees_differ_get_one_error_and_stay_in_step) {
    for (int has_more = 0; has_more < 2; has_more++) {
        tarry_array *arrays[] = {ZEROS(TARRY_F32, LARGE), ZEROS(TARRY_F32, LARGE),
                                 ZEROS(TARRY_F32, 2)};
        tarry_tree *tree = tree_of(arrays, has_more && is_last ? 3 : 2);
        add(tree, is_last && !has_more ? "other" : "name", ZEROS(TARRY_I32, 1));
        ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_SUM));
        tarry_tree_release(tree);
        ASSERT_ERROR(wait_for(arrays[0]), TARRY_ERR_INVALID,
                     has_more ? "a tree of 4 arrays" : "other names");
        ASSERT_ERROR(wait_for(arrays[1]), TARRY_ERR_INVALID, "a tree of 3 arrays");
        assert_ranks_are_in_step();
    }
}

RANK_TEST(a_failed_array_of_a_tree_fails_on_all_ranks_and_spares_the_large_ones) {
    tarry_array *arrays[] = {filled(TARRY_F32, LARGE, 1), filled(TARRY_F32, 2, 1),
                             filled(TARRY_F32, 2, 1)};
    if (is_last)
        mark_as_broken(arrays[1]);
    tarry_tree *tree = tree_of(arrays, 3);
    ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_SUM));
    ASSERT_ERROR(wait_for(arrays[1]), TARRY_ERR_TASK, "broken");
    assert_all(arrays[0], ranks);

    if (!is_last)
        ASSERT_OK(tarry_comm_broadcast_tree(comm, tree, ranks - 1));
    ASSERT_ERROR(is_last ? tarry_comm_broadcast_tree(comm, NULL, rank) : wait_for(arrays[0]),
                 TARRY_ERR_INVALID, "tree is NULL");
    tarry_tree_release(tree);
    assert_ranks_are_in_step();
}
