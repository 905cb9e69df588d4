/* Copies slices out. A piece is one band of a range of positions. */
#include "ndarray/kernels/index/gather.h"

#include "ndarray/kernels/index/columns.h"
#include "ndarray/kernels/micro/kernels.h"

typedef struct {
    const tarry__team *team;
    const tarry__slices *from;
    void *out;
    int64_t count, grain, bands;
    atomic_bool has_bad;
} gather_job;

static void gather_pieces(void *data, int64_t begin, int64_t end) {
    gather_job *job = data;
    for (int64_t piece = begin; piece < end; piece++) {
        const tarry__slice_batch band =
            tarry__band_of(job->from, job->out, false, piece % job->bands);
        const int64_t first = piece / job->bands * job->grain;
        tarry__cursor cursor;
        tarry__cursor_init(&cursor, job->team, job->from, first,
                           tarry__smaller(first + job->grain, job->from->positions), band.width);
        cursor.last = tarry__smaller(cursor.last, job->count);
        while (tarry__cursor_next(&cursor)) {
            const tarry__slice_batch batch = tarry__batch_at(band, &cursor);
            tarry__kernels->slicing->gather(&batch);
        }
        if (cursor.is_bad)
            atomic_store(&job->has_bad, true);
    }
}

bool tarry__gather(const tarry__team *team, void *out, int64_t count, const tarry__slices *from) {
    const int64_t bytes =
        tarry__smaller(from->width, TARRY__BAND_COLUMNS) * (int64_t)tarry__dtype_size(from->dtype);
    gather_job job = {team,
                      from,
                      out,
                      count,
                      tarry__slices_grain(team, from, bytes),
                      .bands = tarry__band_count(from)};
    tarry__team_for(team, gather_pieces, &job,
                    tarry__divide_up(from->positions, job.grain) * job.bands, 1);
    return !atomic_load(&job.has_bad);
}
