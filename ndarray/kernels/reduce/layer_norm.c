/* Shares out the rows of a layer normalisation. */
#include "ndarray/kernels/reduce/layer_norm.h"

#include "ndarray/kernels/micro/kernels.h"

enum {
    PIECE_ELEMENTS = 1 << 15
};

typedef struct {
    tarry__norm_fn normalise;
    const tarry__norm_rows *rows;
} norm_job;

static void normalise_rows(void *data, int64_t begin, int64_t end) {
    const norm_job *job = data;
    job->normalise(job->rows, begin, end);
}

void tarry__layer_norm(const tarry__team *team, tarry_dtype dtype, const tarry__norm_rows *rows,
                       int64_t count) {
    tarry__team_for(team, normalise_rows, &(norm_job){tarry__kernels->norms[dtype], rows}, count,
                    1 + PIECE_ELEMENTS / rows->length);
}

static bool normalise_widened(const void *data, float *wide, int64_t count) {
    tarry__norm_rows rows = *(const tarry__norm_rows *)data;
    rows.from = rows.to = wide;
    tarry__kernels->norms[TARRY_F32](&rows, 0, count);
    return true;
}

bool tarry__layer_norm_widened(const tarry__team *team, const tarry__view *from,
                               const tarry__norm_rows *rows) {
    return tarry__widen_rows(team, rows->to, from, rows->length, normalise_widened, rows);
}
