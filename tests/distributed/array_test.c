/* What each call computes. */
#include <math.h>

#include "tests/distributed/ranks.h"
#include "tests/support/complex_parts.h"

static tarry_array *reduced(tarry_array *from, tarry_reduction reduction) {
    tarry_array *to = tarry_op_zeros_like(scope, from, TARRY_NO_DTYPE);
    ASSERT_OK(tarry_comm_allreduce(comm, to, from, reduction));
    return to;
}

RANK_TEST(allreduce_takes_every_dtype_and_reduction) {
    const int factors = ranks < 5 ? ranks : 5; /* 6! does not fit in 8 bits */
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = filled(dtype, 70, rank + 1);
        assert_all(reduced(x, TARRY_REDUCE_SUM), rank_total());
        assert_all(reduced(filled(dtype, 70, rank < factors ? rank + 1 : 1), TARRY_REDUCE_PROD),
                   round(tgamma(factors + 1)));
        assert_all(reduced(x, TARRY_REDUCE_MIN), 1);
        assert_all(reduced(x, TARRY_REDUCE_MAX), ranks);
        if (dtype >= TARRY_F16)
            assert_all(reduced(x, TARRY_REDUCE_MEAN), (ranks + 1) / 2.0);
        assert_all(x, rank + 1);
    }
    tarry_array *flags = ARRAY(TARRY_BOOL, DIMS(3), 0, is_last, 1);
    ASSERT_ARRAY(reduced(flags, TARRY_REDUCE_SUM), "(3,)", 0, 1, 1);
    ASSERT_ARRAY(reduced(flags, TARRY_REDUCE_PROD), "(3,)", 0, 0, 1);
}

RANK_TEST(allreduce_treats_extreme_values_as_the_ops_do) {
    assert_all(reduced(filled(TARRY_U8, 200, 200), TARRY_REDUCE_SUM), 200 * ranks % 256);
    assert_all(reduced(filled(TARRY_I16, 200, 30000), TARRY_REDUCE_SUM), (int16_t)(30000 * ranks));
    assert_all(reduced(filled(TARRY_I8, 200, -100), TARRY_REDUCE_PROD),
               (int8_t)(int64_t)pow(-100, ranks));
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_I16; dtype++) {
        const int top = dtype == TARRY_I8 ? 0x80 : 0x8000;
        const tarry_dtype unsigned_dtype = dtype == TARRY_I8 ? TARRY_U8 : TARRY_U16;
        assert_all(reduced(filled(dtype, 200, is_last ? -top : 1), TARRY_REDUCE_MIN), -top);
        assert_all(reduced(filled(dtype, 200, is_last ? -top : 1), TARRY_REDUCE_MAX), 1);
        assert_all(reduced(filled(unsigned_dtype, 200, is_last ? top : 1), TARRY_REDUCE_MIN), 1);
        assert_all(reduced(filled(unsigned_dtype, 200, is_last ? top : 1), TARRY_REDUCE_MAX), top);
    }
    assert_all(reduced(filled(TARRY_I16, 100000, 30000), TARRY_REDUCE_SUM),
               (int16_t)(30000 * ranks));
    assert_all(reduced(filled(TARRY_F16, 3, 60000), TARRY_REDUCE_MEAN), 60000);
    assert_all(reduced(filled(TARRY_U64, 70, is_last ? 0x1p63 : 1), TARRY_REDUCE_MAX), 0x1p63);
    assert_all(reduced(filled(TARRY_U32, 70, is_last ? 0x1p31 : 1), TARRY_REDUCE_MIN), 1);
    assert_all(reduced(filled(TARRY_U64, 70, is_last ? 0x1p63 : 1), TARRY_REDUCE_MIN), 1);
    assert_all(reduced(filled(TARRY_U32, 70, is_last ? 0x1p31 : 1), TARRY_REDUCE_MAX), 0x1p31);
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = ARRAY(dtype, DIMS(3), rank == 0 ? NAN : 1, is_last ? NAN : 1, -rank);
        ASSERT_ARRAY(reduced(x, TARRY_REDUCE_MIN), "(3,)", NAN, NAN, 1 - ranks);
        ASSERT_ARRAY(reduced(x, TARRY_REDUCE_MAX), "(3,)", NAN, NAN, 0);
    }
}

static tarry_array *filled_with_pairs(tarry_dtype part, int64_t size, double real, double imag) {
    return as_complex(tarry_op_tile(scope, ARRAY(part, DIMS(2), real, imag), &size, 1));
}

static void assert_all_pairs(tarry_array *z, double real, double imag) {
    assert_all(tarry_op_real(scope, z), real);
    assert_all(tarry_op_imag(scope, z), imag);
}

/* The second size is too large for a ballot, and goes in parts. */
RANK_TEST(complex_numbers_have_a_sum_a_mean_and_a_product) {
    double real = 1, imag = 0;
    for (int i = 1; i <= ranks; i++) {
        const double former = real;
        real = real * i - imag * 2;
        imag = former * 2 + imag * i;
    }
    for (tarry_dtype part = TARRY_F32; part <= TARRY_F64; part++) {
        for (int64_t size = 70; size < 50000; size *= 500) {
            tarry_array *z = filled_with_pairs(part, size, rank + 1, 2);
            assert_all_pairs(reduced(z, TARRY_REDUCE_SUM), rank_total(), 2 * ranks);
            assert_all_pairs(reduced(z, TARRY_REDUCE_MEAN), (ranks + 1) / 2.0, 2);
            assert_all_pairs(reduced(z, TARRY_REDUCE_PROD), real, imag);
        }
        const double top = part == TARRY_F64 ? 0x1p1023 : 0x1p127;
        assert_all_pairs(reduced(filled_with_pairs(part, 1, 1, top), TARRY_REDUCE_MEAN), 1, top);
    }
}

RANK_TEST(complex_numbers_have_no_order) {
    tarry_array *z = ZEROS(TARRY_C64, 2);
    tarry_tree *tree = tree_of(&z, 1);
    ASSERT_ERROR(tarry_comm_allreduce(comm, z, z, TARRY_REDUCE_MIN), TARRY_ERR_INVALID,
                 "a minimum needs real numbers, but got complex64");
    ASSERT_ERROR(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_MAX), TARRY_ERR_INVALID,
                 "a maximum needs real numbers");
    tarry_tree_release(tree);
    assert_ranks_are_in_step();
}

RANK_TEST(complex_arrays_travel_in_trees_and_alone) {
    tarry_array *arrays[] = {filled_with_pairs(TARRY_F64, 3, rank, 1),
                             filled_with_pairs(TARRY_F32, 3, rank, 2),
                             EVERY(filled_with_pairs(TARRY_F64, 4, rank, 3), -2)};
    tarry_tree *tree = tree_of(arrays, 3);
    ASSERT_OK(tarry_comm_broadcast_tree(comm, tree, 1));
    ASSERT_OK(tarry_comm_allreduce_tree(comm, tree, TARRY_REDUCE_SUM));
    tarry_tree_release(tree);
    for (int i = 0; i < 3; i++)
        assert_all_pairs(arrays[i], ranks, (i + 1) * ranks);
    tarry_array *all = ZEROS(TARRY_C128, ranks);
    ASSERT_OK(tarry_comm_allgather(comm, all, filled_with_pairs(TARRY_F64, 1, rank, -1)));
    assert_all_pairs(PART(all, next, next + 1), next, -1);
}

RANK_TEST(a_total_does_not_overflow_on_the_way_to_a_result_that_fits) {
    for (tarry_dtype dtype = TARRY_BF16; dtype <= TARRY_F64; dtype++) {
        const double top = dtype == TARRY_F64 ? 0x1p1023 : 0x1p127;
        assert_all(reduced(filled(dtype, 70, top), TARRY_REDUCE_MEAN), top);
        tarry_array *x = ARRAY(dtype, DIMS(3), is_last ? top : 0, 3, is_last ? INFINITY : 1);
        ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_SUM));
        ASSERT_ARRAY(x, "(3,)", top, 3 * ranks, INFINITY);
        for (int shift = 0; shift < ranks; shift++) {
            const double own = (rank + shift) % ranks < ranks / 2 ? -top : top;
            assert_all(reduced(filled(dtype, 70, own), TARRY_REDUCE_SUM), ranks % 2 * top);
        }
    }
    assert_all(reduced(filled(TARRY_F32, 70, 0x1p-149), TARRY_REDUCE_MEAN), 0x1p-149);
}

RANK_TEST(arrays_may_be_strided_overlapping_empty_or_unwritten) {
    const double n = ranks;
    tarry_array *x = COUNTING(TARRY_F32, 4), *wide = ZEROS(TARRY_F32, 8);
    ASSERT_OK(tarry_comm_allreduce(comm, EVERY(wide, 2),
                                   rank ? EVERY(ARRAY(TARRY_F32, DIMS(4), 3, 2, 1, 0), -1) : x,
                                   TARRY_REDUCE_SUM));
    ASSERT_ARRAY(wide, "(8,)", 0, 0, n, 0, 2 * n, 0, 3 * n, 0);
    ASSERT_OK(tarry_comm_allreduce(comm, PART(x, 1, 4), PART(x, 0, 3), TARRY_REDUCE_SUM));
    ASSERT_ARRAY(x, "(4,)", 0, 0, n, 2 * n);
    ASSERT_EMPTY(reduced(ZEROS(TARRY_F64, 3, 0), TARRY_REDUCE_MAX), "(3, 0)");
    ASSERT_ARRAY(reduced(SCALAR(TARRY_I64, 2), TARRY_REDUCE_SUM), "()", 2 * n);
    assert_all(reduced(ZEROS(TARRY_F32, 50000), TARRY_REDUCE_SUM), 0);
}

RANK_TEST(an_allreduce_in_place_leaves_a_clone_alone) {
    tarry_array *x = filled(TARRY_F32, 100000, rank + 1), *clone = tarry_op_clone(scope, x);
    ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_SUM));
    assert_all(x, rank_total());
    assert_all(clone, rank + 1);
}

RANK_TEST(a_broadcast_comes_from_any_root) {
    for (int root = 0; root < ranks; root++) {
        tarry_array *x = ARRAY(TARRY_BF16, DIMS(2, 2), rank, 10, 20, 30 + rank);
        ASSERT_OK(
            tarry_comm_broadcast(comm, rank == 0 ? tarry_op_matrix_transpose(scope, x) : x, root));
        const bool is_turned = (rank == 0) != (root == 0);
        ASSERT_ARRAY(x, "(2, 2)", root, is_turned ? 20 : 10, is_turned ? 10 : 20, 30 + root);
    }
}

/* MPI may write to the root's buffer too, as its algorithms for many ranks do. */
TARRY_API int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm among) {
    volatile char *first = data;
    const int status = PMPI_Bcast(data, count, type, root, among);
    *first = *first;
    return status;
}

RANK_TEST(the_root_of_a_broadcast_may_have_memory_that_cannot_be_written) {
    tarry_array *x = rank == 0 ? ZEROS(TARRY_F32, 100000) : filled(TARRY_F32, 100000, 1);
    ASSERT_OK(tarry_comm_broadcast(comm, x, 0));
    assert_all(x, 0);
    ASSERT(rank > 0 || !tarry_array_is_allocated(x));
}

RANK_TEST(an_allgather_stacks_or_joins) {
    tarry_array *stacked = ZEROS(TARRY_I16, ranks, 2),
                *joined = filled(TARRY_I16, 2 * (int64_t)ranks, rank);
    ASSERT_OK(tarry_comm_allgather(comm, stacked, filled(TARRY_I16, 2, rank)));
    ASSERT_OK(tarry_comm_allgather(comm, joined, PART(joined, 1, 3)));
    for (int64_t i = 0; i < ranks; i++) {
        assert_all(tarry_op_slice(scope, stacked, 0, i, i + 1, 1), (double)i);
        assert_all(PART(joined, 2 * i, 2 * i + 2), (double)i);
    }
}

RANK_TEST(a_large_allgather_comes_in_parts) {
    tarry_array *all = ZEROS(TARRY_F32, ranks, 100000);
    ASSERT_OK(tarry_comm_allgather(comm, all, filled(TARRY_F32, 100000, rank + 1)));
    for (int64_t i = 0; i < ranks; i++)
        assert_all(tarry_op_slice(scope, all, 0, i, i + 1, 1), (double)i + 1);
}

RANK_TEST(an_array_goes_round_a_ring_in_place) {
    tarry_array *x = filled(TARRY_F64, 100000, rank);
    ASSERT_OK(tarry_comm_send(comm, x, next));
    ASSERT_OK(tarry_comm_receive(comm, x, previous));
    assert_all(x, previous);
    ASSERT_OK(tarry_comm_send(comm, SCALAR(TARRY_F64, 7), rank));
    ASSERT_OK(
        tarry_comm_receive(comm, tarry_op_index(scope, x, DIMS(TARRY_INDEX_INTEGER, 1)), rank));
    ASSERT_ARRAY(PART(x, 0, 3), "(3,)", previous, 7, previous);
}
