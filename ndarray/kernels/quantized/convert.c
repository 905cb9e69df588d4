/* Shares out the groups, and casts them a piece at a time. */
#include "ndarray/kernels/quantized/convert.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    ROUNDED_PER_PIECE = 1 << 13,
    RANGED_PER_PIECE = 1 << 14,
    EXPANDED_PER_PIECE = 32 * TARRY__RUN_WEIGHTS
};

typedef struct {
    uint8_t *to;
    tarry_scheme scheme;
    int64_t group_size;
    const tarry__view *from;
    atomic_bool is_out_of_range;
} rounding;

static void round_groups(void *data, void *scratch, int64_t begin, int64_t end) {
    rounding *job = data;
    const int64_t size = job->group_size, bytes = tarry__group_bytes(job->scheme, size);
    tarry__cast_run(scratch, TARRY_F32, 1, tarry__view_at(job->from, begin * size),
                    job->from->dtype, 1, (end - begin) * size);
    for (int64_t group = begin; group < end; group++) {
        if (!tarry__kernels->quantized->round_group(job->to + group * bytes, job->scheme,
                                                    (float *)scratch + (group - begin) * size,
                                                    size))
            atomic_store(&job->is_out_of_range, true);
    }
}

tarry__quantizing_outcome tarry__quantize(const tarry__team *team, uint8_t *to, tarry_scheme scheme,
                                          int64_t group_size, const tarry__view *from) {
    rounding job = {.scheme = scheme, .group_size = group_size, .from = from};
    job.to = to;
    const int64_t grain = tarry__divide_up(ROUNDED_PER_PIECE, group_size);
    if (!tarry__team_for_with_scratch(team, round_groups, &job, tarry__view_size(from) / group_size,
                                      grain, (size_t)(grain * group_size) * sizeof(float)))
        return TARRY__QUANTIZING_LACKED_MEMORY;
    return atomic_load(&job.is_out_of_range) ? TARRY__WEIGHT_OUT_OF_RANGE : TARRY__QUANTIZED;
}

typedef struct {
    const tarry__view *to;
    const tarry__groups *from;
} expansion;

static void expand_runs(void *data, int64_t begin, int64_t end) {
    const expansion *job = data;
    const bool is_cast = job->to->dtype != TARRY_F32;
    float run[TARRY__RUN_WEIGHTS];
    for (int64_t first = begin; first < end; first += TARRY__RUN_WEIGHTS) {
        const int64_t count = tarry__smaller(TARRY__RUN_WEIGHTS, end - first);
        void *to = tarry__view_at(job->to, first);
        tarry__kernels->quantized->expand(is_cast ? run : to, job->from, first, count);
        if (is_cast)
            tarry__cast_run(to, job->to->dtype, 1, run, TARRY_F32, 1, count);
    }
}

void tarry__dequantize(const tarry__team *team, const tarry__view *to, const tarry__groups *from) {
    tarry__team_for(team, expand_runs, &(expansion){to, from}, tarry__view_size(to),
                    EXPANDED_PER_PIECE);
}

typedef struct {
    uint8_t *to;
    const float *from;
    _Atomic uint32_t high, low;
    float scale;
    uint8_t zero;
} ranging;

static void raise_to(_Atomic uint32_t *largest, uint32_t word) {
    uint32_t seen = atomic_load(largest);
    while (seen < word && !atomic_compare_exchange_weak(largest, &seen, word))
        continue;
}

static void widen_range(void *data, int64_t begin, int64_t end) {
    ranging *job = data;
    const tarry__extremes found =
        tarry__kernels->quantized->find_extremes(job->from + begin, end - begin);
    raise_to(&job->high, (uint32_t)found.high);
    raise_to(&job->low, found.low);
}

static void round_in_range(void *data, int64_t begin, int64_t end) {
    const ranging *job = data;
    if (isfinite(job->scale))
        tarry__kernels->quantized->round_to_bytes(job->to + begin, job->from + begin, end - begin,
                                                  job->scale, job->zero);
    else
        memset(job->to + begin, 0, (size_t)(end - begin));
}

void tarry__quantize_by_range(const tarry__team *team, uint8_t *to, float *scale, uint8_t *zero,
                              const tarry__view *from) {
    ranging job = {.from = from->data};
    job.to = to;
    tarry__team_for(team, widen_range, &job, tarry__view_size(from), RANGED_PER_PIECE);
    const float low = tarry__f32_from_bits(atomic_load(&job.low));
    const float step = (tarry__f32_from_bits(atomic_load(&job.high)) - low) / UINT8_MAX;
    *scale = job.scale = step == 0 ? 1 : step;
    *zero = job.zero = isfinite(step) ? (uint8_t)fminf(rintf(-low / job.scale), UINT8_MAX) : 0;
    tarry__team_for(team, round_in_range, &job, tarry__view_size(from), RANGED_PER_PIECE);
}
