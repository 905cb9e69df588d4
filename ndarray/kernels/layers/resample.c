/* Goes through the rows of the result. With two axes, it keeps the latest rows of the source in a
 * ring, each already resampled across. */
#include "ndarray/kernels/layers/resample.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"

#define REAL float
#define NAME(name) name##_f32
#include "ndarray/kernels/layers/blend_template.h"

#define REAL double
#define NAME(name) name##_f64
#include "ndarray/kernels/layers/blend_template.h"

enum {
    LEAST_ROW = 64, /* the elements after a lone axis, from which they count as its rows */
    LEAST_PIECE = 1 << 14,
    LEAST_RING_TURNS = 8 /* in a piece, since each starts with an empty ring */
};

/* An axis that stays as it is has no runs. */
typedef struct {
    const tarry__resampling *job;
    tarry__taps down, across;
    int64_t to_length;            /* of a row */
    int64_t to_pitch, from_pitch; /* its bytes, and those of the source's */
} plan;

__attribute__((always_inline)) static inline void pick(char *to, const char *from,
                                                       const tarry__taps *taps, int64_t bytes) {
    const tarry__tap_run *runs = taps->runs;
#pragma GCC unroll 4
    for (int64_t i = 0, count = taps->length; i < count; i++)
        memcpy(to + i * bytes, from + runs[i].first * bytes, (size_t)bytes);
}

static void pick_across(const plan *self, char *to, const char *from) {
    const int64_t bytes = self->to_pitch / self->across.length;
    if (bytes == 1)
        pick(to, from, &self->across, 1);
    else if (bytes == 2)
        pick(to, from, &self->across, 2);
    else if (bytes == 4)
        pick(to, from, &self->across, 4);
    else if (bytes == 8)
        pick(to, from, &self->across, 8);
    else
        pick(to, from, &self->across, bytes);
}

static void go_across(const plan *self, char *to, const char *from) {
    if (!self->across.runs)
        memcpy(to, from, (size_t)self->to_pitch);
    else if (!self->across.weights)
        pick_across(self, to, from);
    else
        (self->job->dtype == TARRY_F32 ? blend_across_f32 : blend_across_f64)(
            to, from, &self->across, self->job->inner);
}

/* For rows that each come from one of the source's. */
static void copy_rows(void *data, void *scratch, int64_t begin, int64_t end) {
    (void)scratch;
    const plan *self = data;
    const tarry__taps *down = &self->down;
    for (int64_t row = begin, former = -1; row < end; row++) {
        const int64_t source =
            down->runs ? row / down->length * down->sources + down->runs[row % down->length].first
                       : row;
        char *to = (char *)self->job->to + row * self->to_pitch;
        if (source == former)
            memcpy(to, to - self->to_pitch, (size_t)self->to_pitch);
        else
            go_across(self, to, (const char *)self->job->from + source * self->from_pitch);
        former = source;
    }
}

static void blend_rows(void *data, void *ring, int64_t begin, int64_t end) {
    const plan *self = data;
    const tarry__taps *down = &self->down;
    const int64_t weight_pitch = down->width * (int64_t)tarry__dtype_size(self->job->dtype);
    tarry__tap_run held = {0};
    for (int64_t row = begin; row < end; row++) {
        const char *from = self->job->from;
        tarry__tap_run run = down->runs[row % down->length];
        int64_t rows = INT64_MAX;
        run.first += row / down->length * down->sources;
        if (self->across.runs) {
            rows = down->width;
            for (int64_t source = run.first; source < run.first + run.count; source++) {
                if (source < held.first || source >= held.first + held.count)
                    go_across(self, (char *)ring + source % rows * self->to_pitch,
                              from + source * self->from_pitch);
            }
            held = run;
            run.first %= rows;
            from = ring;
        }
        (self->job->dtype == TARRY_F32 ? blend_down_f32 : blend_down_f64)(
            (char *)self->job->to + row * self->to_pitch, from,
            (const char *)down->weights + row % down->length * weight_pitch, run, rows,
            self->to_length);
    }
}

static bool run_rows(const tarry__team *team, plan *self) {
    const tarry__resampling *job = self->job;
    const int64_t size = (int64_t)tarry__dtype_size(job->dtype);
    const bool has_ring = self->down.weights && self->across.runs;
    self->to_length = self->across.length * job->inner;
    self->to_pitch = self->to_length * size;
    self->from_pitch = self->across.sources * job->inner * size;
    size_t ring = 0;
    if (has_ring && __builtin_mul_overflow(self->down.width, self->to_pitch, &ring))
        return false;
    const int64_t rows = job->outer * self->down.length;
    const int64_t least = tarry__larger(has_ring ? LEAST_RING_TURNS : 1,
                                        LEAST_PIECE / self->to_length /
                                            tarry__larger(self->down.width, self->across.width));
    return tarry__team_for_with_scratch(team, self->down.weights ? blend_rows : copy_rows, self,
                                        rows, tarry__team_grain(team, rows, least, 16 * least),
                                        ring);
}

bool tarry__resample(const tarry__team *team, const tarry__resampling *job) {
    const tarry__taps same = {.length = 1, .sources = 1, .width = 1};
    const tarry_dtype dtype = tarry__resampling_picks(job) ? TARRY_NO_DTYPE : job->dtype;
    plan self = {.job = job, .down = same, .across = same};
    const bool has_two = job->axis_count == 2;
    tarry__taps *first = has_two || job->inner >= LEAST_ROW ? &self.down : &self.across;
    bool done = tarry__taps_find(team, first, &job->axes[0], job->is_transposed, dtype);
    if (done && has_two)
        done = tarry__taps_find(team, &self.across, &job->axes[1], job->is_transposed, dtype);
    if (done && !tarry__team_stops(team))
        done = run_rows(team, &self);
    tarry__scratch_return(self.down.runs);
    tarry__scratch_return(self.across.runs);
    return done;
}
