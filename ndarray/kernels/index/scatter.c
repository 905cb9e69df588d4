/* Stores slices, or adds those that need no totals. A piece is one band of a share. */
#include "ndarray/kernels/index/scatter.h"

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/index/scatter_floats.h"
#include "ndarray/kernels/micro/kernels.h"

typedef struct {
    const tarry__team *team;
    const tarry__scattering *scattering;
    tarry__slice_fn fn;
    int64_t grain; /* of the positions */
    int64_t owners, bands;
} scatter_job;

static void scatter_pieces(void *data, int64_t begin, int64_t end) {
    const scatter_job *job = data;
    const tarry__scattering *scattering = job->scattering;
    const tarry__slices *to = scattering->to;
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t number = piece / job->bands;
        tarry__share share = tarry__owners_share(to, number % job->owners, job->owners);
        share.begin = number / job->owners * job->grain;
        share.end = tarry__smaller(share.begin + job->grain, to->positions);
        tarry__write_share(
            job->team, to, share,
            tarry__band_of(to, scattering->values, scattering->are_shared, piece % job->bands),
            job->fn);
    }
}

static bool scatter(const tarry__team *team, const tarry__scattering *job) {
    const tarry__slices *to = job->to;
    const int64_t size = (int64_t)tarry__dtype_size(to->dtype);
    if (job->adds && tarry__dtype_kind(to->dtype) == TARRY__KIND_FLOAT && to->group > 1)
        return tarry__scatter_floats(team, job);
    const tarry__slice_loops *loops = tarry__kernels->slicing;
    const int64_t grain =
        tarry__slices_grain(team, to, tarry__smaller(to->width, TARRY__BAND_COLUMNS) * size);
    scatter_job whole = {team,
                         job,
                         job->adds ? loops->adding[tarry__wrapping_dtype(to->dtype)].add
                                   : loops->scatter,
                         tarry__divide_up(grain, to->group) * to->group,
                         .owners = 1,
                         .bands = tarry__band_count(to)};
    const int64_t ranges = tarry__divide_up(to->positions, whole.grain);
    if (to->group == to->positions)
        whole.owners = tarry__divide_up(tarry__owner_count(team, to, size), whole.bands);
    tarry__team_for(team, scatter_pieces, &whole, ranges * whole.owners * whole.bands, 1);
    return true;
}

/* Complex numbers add as slices of twice as many floats. */
static bool add_parts(const tarry__team *team, const tarry__scattering *job) {
    tarry__slices parts = *job->to;
    parts.dtype = tarry__real_dtype(parts.dtype);
    for (size_t axis = 0; axis < parts.ndim; axis++)
        parts.strides[axis] *= 2;
    for (size_t i = 0; i < parts.index_count; i++)
        parts.indices[i].axis.stride *= 2;
    parts.width *= 2;
    parts.least *= 2;
    parts.span *= 2;
    parts.reach *= 2;
    return scatter(team, &(tarry__scattering){&parts, job->values, job->are_shared, true});
}

bool tarry__scatter(const tarry__team *team, const tarry__scattering *job) {
    return (job->adds && tarry__is_complex(job->to->dtype) ? add_parts : scatter)(team, job);
}
