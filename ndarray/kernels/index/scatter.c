/* Stores slices, or adds those of integers.
 *
 * A scatter's slices may coincide, so the team shares out their columns, and each piece goes
 * through all the slices in order. */
#include "ndarray/kernels/index/scatter.h"

#include <string.h>

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/index/scatter_floats.h"

enum {
    PIECE_ELEMENTS = 65536,
    FEWEST_COLUMNS = 512
};

typedef struct {
    const tarry__team *team;
    const tarry__scattering *scattering;
} scatter_job;

__attribute__((always_inline)) static inline void
scatter_as(const scatter_job *whole, int64_t begin, int64_t end, tarry_dtype dtype, bool adds) {
    const tarry__scattering job = *whole->scattering;
    int64_t size = (int64_t)tarry__dtype_size(dtype);
    int64_t pitch = job.shared ? 0 : tarry__view_size(&job.to.slice) * size;
    bool moves_runs = !adds && !job.within && end - begin > 4;
    const int64_t leg = 1 + TARRY__LEG_LENGTH / (end - begin);
    for (int64_t i = 0, limit; (limit = tarry__team_leg(whole->team, i, job.to.count, leg)) > i;)
        for (; i < limit; i++) {
            char *to = (char *)job.to.slice.data + job.to.offsets[i] * size;
            const char *from = (const char *)job.values + i * pitch;
            if (moves_runs) {
                memcpy(to + begin * size, from + begin * size, (size_t)((end - begin) * size));
                continue;
            }
            for (int64_t column = begin; column < end; column++) {
                char *element = to + (job.within ? job.within[column] : column) * size;
                if (adds)
                    tarry__combine(element, from + column * size, dtype, false);
                else
                    memcpy(element, from + column * size, (size_t)size);
            }
        }
}

static void store_columns(void *data, int64_t begin, int64_t end) {
    const scatter_job *job = data;
    size_t size = tarry__dtype_size(job->scattering->to.slice.dtype);
    if (size == 1)
        scatter_as(job, begin, end, TARRY_U8, false);
    else if (size == 2)
        scatter_as(job, begin, end, TARRY_U16, false);
    else if (size == 4)
        scatter_as(job, begin, end, TARRY_U32, false);
    else
        scatter_as(job, begin, end, TARRY_U64, false);
}

/* The commonest dtype gets a loop of its own. */
static void add_integer_columns(void *data, int64_t begin, int64_t end) {
    const scatter_job *job = data;
    tarry_dtype dtype = tarry__wrapping_dtype(job->scattering->to.slice.dtype);
    if (dtype == TARRY_U64)
        scatter_as(job, begin, end, TARRY_U64, true);
    else
        scatter_as(job, begin, end, dtype, true);
}

bool tarry__scatter(const tarry__team *team, const tarry__scattering *job) {
    const tarry_dtype dtype = job->to.slice.dtype;
    const int64_t columns = tarry__view_size(&job->to.slice);
    const int64_t grain = FEWEST_COLUMNS * (1 + PIECE_ELEMENTS / FEWEST_COLUMNS / job->to.count);
    if (job->adds && tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        return tarry__scatter_floats(team, job, grain);
    tarry__team_for(team, job->adds ? add_integer_columns : store_columns,
                    &(scatter_job){team, job}, columns, grain);
    return true;
}
