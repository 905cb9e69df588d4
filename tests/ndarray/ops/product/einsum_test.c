/* einsum through its text form, and its order of contractions. */
#include "ndarray/ops/product/pair_order.h"
#include "tests/ndarray/ops/numbers.h"

#define OPERANDS(...)                                                                              \
    (tarry_array *[]){__VA_ARGS__}, sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(tarry_array *)

TEST(einsum_sums_multiplies_and_takes_diagonals) {
    workspace space = open_workspace(2);
    tarry_scope *scope = space.scope;
    tarry_array *v = from_numbers(scope, TARRY_I32, DIMS(2), NUMBERS(1, 10));
    tarry_array *m = from_numbers(scope, TARRY_F32, DIMS(2, 2), NUMBERS(1, 2, 3, 4));
    tarry_array *row = from_numbers(scope, TARRY_F32, DIMS(1, 2), NUMBERS(1, -1));
    assert_numbers(scope, tarry_op_einsum(scope, &m, 1, "ii"), "()", NUMBERS(5));
    assert_numbers(scope, tarry_op_einsum(scope, &m, 1, "ba"), "(2, 2)", NUMBERS(1, 3, 2, 4));
    assert_numbers(scope, tarry_op_einsum(scope, OPERANDS(m, m), "ij, jk -> ki"), "(2, 2)",
                   NUMBERS(7, 15, 10, 22));
    assert_numbers(scope, tarry_op_einsum(scope, OPERANDS(m, row), "...j,...j"), "(2,)",
                   NUMBERS(-1, -1));
    assert_numbers(scope, tarry_op_einsum(scope, OPERANDS(v, m, v), "i,ij,k->j"), "(2,)",
                   NUMBERS(341, 462));
    close_workspace(space);
}

TEST(einsum_takes_more_operands_than_it_compares_at_once) {
    workspace space = open_workspace(2);
    tarry_array *operands[71];
    char text[2 * 71 + 1];
    for (size_t i = 0; i < 71; i++) {
        operands[i] = from_numbers(space.scope, TARRY_F64, DIMS(2), NUMBERS(1, -2));
        text[2 * i] = 'i';
        text[2 * i + 1] = i < 70 ? ',' : '\0';
    }
    assert_numbers(space.scope, tarry_op_einsum(space.scope, operands, 71, text), "()",
                   NUMBERS(-0x1p71));
    close_workspace(space);
}

TEST(einsum_refuses_what_it_has_no_room_for) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz,ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    workspace space = open_workspace(1);
    int64_t ones[26];
    for (size_t axis = 0; axis < 26; axis++)
        ones[axis] = 1;
    tarry_array *x = tarry_op_zeros(space.scope, ones, 26, TARRY_F32);
    const char *const texts[] = {NULL, letters,
                                 "abcdefghijklmnopqrstuvwxyz,ABCDEFGHIJKLMNOPQRSTUVWXYZ,...->..."};
    const char *const messages[] = {"subscripts is missing", "52 dimensions", "limit of 64"};
    for (size_t i = 0; i < 3; i++) {
        tarry_scope *attempt = tarry_scope_open(space.engine);
        ASSERT(!tarry_op_einsum(attempt, (tarry_array *[]){x, x, x}, i + 1, texts[i]));
        ASSERT_ERROR(tarry_scope_close(attempt), i ? TARRY_ERR_LIMIT : TARRY_ERR_INVALID,
                     messages[i]);
    }
    close_workspace(space);
}

/* The best order is (A (B C)) ((D E) F). */
TEST(a_chain_of_matrices_gets_its_best_order) {
    const int64_t lengths[TARRY__MAX_LABELS] = {30000, 35000, 15000, 5000, 10000, 20000, 25000};
    tarry__labelled terms[6];
    tarry__pairing order[5];
    for (size_t i = 0; i < 6; i++)
        terms[i] = (tarry__labelled){i, UINT64_C(3) << i};
    tarry__order_pairs(order, terms, 6, 1 | 1 << 6, lengths);
    size_t taken_by[6] = {0};
    for (size_t i = 0; i < 5; i++)
        taken_by[order[i].second] = order[i].result.place;
    ASSERT(memcmp(taken_by, (size_t[]){0, 0, 1, 0, 3, 3}, sizeof taken_by) == 0);
    ASSERT_EQ(order[4].second, 3);
    ASSERT_EQ(order[4].result.labels, 1 | 1 << 6);
}
