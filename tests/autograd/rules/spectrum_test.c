/* The rules that differences can check only for Hermitian inputs, or for losses that ignore the
 * phases of vectors. */
#include "ndarray/ops/linalg/matrices.h"
#include "tests/autograd/derive.h"

typedef enum {
    CHOLESKY,
    EIG,
    EIGH,
    EIGVALSH,
    SVD,
    WAY_COUNT
} way;

static tarry_array *decompose(tarry_scope *in, tarry_array *const *inputs, void *data) {
    tarry_array *x = inputs[0], *positive = tarry_op_matmul(in, x, tarry__adjoint(in, x));
    tarry_array *values = NULL, *left = NULL, *right = NULL;
    switch (*(way *)data) {
    case CHOLESKY:
        return tarry_op_linalg_cholesky(in, positive, false);
    case EIGVALSH:
        return tarry_op_linalg_eigvalsh(in, positive);
    case EIG:
        tarry_op_linalg_eig(in, tarry_op_slice(in, x, 1, 0, 2, 1), &values, &left);
        break;
    case EIGH:
        tarry_op_linalg_eigh(in, positive, &values, &left);
        break;
    default:
        tarry_op_linalg_svd(in, x, true, &left, &values, &right);
    }
    right = right ? tarry_op_slice(in, right, 0, 0, 2, 1) : tarry__adjoint(in, left);
    return tarry_op_matmul(in, tarry_op_multiply(in, left, tarry_op_sin(in, values)), right);
}

static void check_each_way(void) {
    tarry_array *real = ARRAY(TARRY_F64, DIMS(2, 3), 1, 0.4, -0.3, 0.2, -0.6, 0.5);
    tarry_array *inputs[] = {real, tarry_op_complex(scope, real, tarry_op_square(scope, real))};
    for (way each = 0; each < WAY_COUNT; each++) {
        for (size_t i = 0; i < 2; i++)
            ASSERT_OK(tarry_gradient_check(engine, decompose, &each, &inputs[i], 1,
                                           i == 0 ? &every_mode : NULL));
    }
}

TEST(decompositions_have_the_derivatives_of_differences) {
    with_engine((tarry_engine_options){.workers = 2}, check_each_way);
}
