/* Chooses the way to convolve. Depthwise filters slide over each plane (slide.h), float32 layers
 * with long sums are direct (direct.h), and all else is planar (planar.h). */
#include "ndarray/kernels/conv/conv.h"

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/conv/bundled.h"
#include "ndarray/kernels/conv/overlap_add.h"
#include "ndarray/kernels/conv/phases.h"
#include "ndarray/kernels/conv/planar.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    MOST_DEPTHWISE_FILTERS = 2,
    MOST_SLIDING_TAPS = 4096, /* which are added one after another */
    MOST_OVERLAP = 2048,      /* of windows, which are added likewise */
    LEAST_BUNDLED_PLANES = 8,
    LEAST_DIRECT_FILTERS = 12, /* of a group; fewer would leave much of each vector idle */
    DEEPEST_DIRECT = 1 << 16,  /* the direct way adds up its slices of terms one after another */
    /* With more terms and filters than these, the direct way repays its changes of layout. */
    DEEP_SUM = 320,
    MANY_FILTERS = 48,
    DEEPEST_PLANAR = 640, /* in the order of the direct way, for any filters */
};

static int64_t depth_of(const tarry__filtering *conv) {
    return conv->channels / conv->groups * tarry__window_taps(&conv->window);
}

static bool is_depthwise(const tarry__filtering *conv) {
    return conv->channels == conv->groups && conv->filters / conv->groups <= MOST_DEPTHWISE_FILTERS;
}

bool tarry__conv_sums_as_direct(const tarry__filtering *conv, tarry__direct_kind *kind) {
    if (conv->dtype != TARRY_F32 || conv->channels == 0 || conv->is_transposed)
        return false;
    *kind = is_depthwise(conv) ? TARRY__DIRECT_CHANNELWISE : TARRY__DIRECT_CONV;
    if (is_depthwise(conv))
        return conv->filters == conv->groups &&
               tarry__window_taps(&conv->window) <= TARRY__DIRECT_MOST_TAPS;
    return conv->filters / conv->groups >= LEAST_DIRECT_FILTERS &&
           depth_of(conv) <= DEEPEST_DIRECT && tarry__kernels->has_fma;
}

/* The length of the direct way's slices, if its bits are to be given, and otherwise 0. */
static int64_t direct_slice(const tarry__filtering *conv) {
    tarry__direct_kind kind = TARRY__DIRECT_CONV;
    return tarry__conv_sums_as_direct(conv, &kind) && kind == TARRY__DIRECT_CONV
               ? tarry__direct_slice(depth_of(conv), conv->channels / conv->groups)
               : 0;
}

/* The planar way spares the packing and the changes of layout, but its slices hold whole channels.
 */
bool tarry__conv_runs_direct(const tarry__filtering *conv) {
    const int64_t slice = direct_slice(conv), depth = depth_of(conv);
    return slice > 0 && tarry__window_taps(&conv->window) > 1 &&
           (slice < depth ||
            depth > (conv->filters / conv->groups >= MANY_FILTERS ? DEEP_SUM : DEEPEST_PLANAR));
}

static void fill_with_bias(const tarry__team *team, const tarry__filtering *conv) {
    static const double zero;
    const int64_t shape[] = {conv->batch, conv->filters, tarry__filtering_plane(conv)};
    const int64_t strides[] = {shape[1] * shape[2], shape[2], 1};
    const int64_t bias_strides[] = {0, conv->bias != NULL, 0};
    tarry__copy(team, &(tarry__view){conv->to, shape, strides, 3, conv->dtype},
                &(tarry__view){(void *)(conv->bias ? conv->bias : &zero), shape, bias_strides, 3,
                               conv->dtype});
}

/* With strides of 1, the transpose of a depthwise filter is that filter reversed. */
static bool slide_reversed(const tarry__team *team, const tarry__filtering *conv) {
    const int64_t taps = tarry__window_taps(&conv->window);
    const int64_t size = (int64_t)tarry__dtype_size(conv->dtype), shape[] = {conv->filters, taps};
    void *reversed = tarry__scratch_borrow(team, (size_t)(conv->filters * taps * size));
    if (!reversed)
        return false;
    tarry__copy(team, &(tarry__view){reversed, shape, (int64_t[]){taps, 1}, 2, conv->dtype},
                &(tarry__view){(char *)conv->weights + (taps - 1) * size, shape,
                               (int64_t[]){taps, -1}, 2, conv->dtype});
    tarry__filtering plain = *conv;
    plain.window = tarry__phase_at(conv, 0).window;
    plain.weights = reversed;
    plain.is_transposed = false;
    const bool done = tarry__slide(team, &plain, TARRY__SLIDE_WEIGH);
    tarry__scratch_return(reversed);
    return done;
}

static bool slides(const tarry__filtering *conv) {
    return is_depthwise(conv) && depth_of(conv) <= MOST_SLIDING_TAPS;
}

bool tarry__conv_needs_float64(const tarry__filtering *conv) {
    return tarry__suits_overlap_add(conv) && tarry__window_overlap(&conv->window) > MOST_OVERLAP;
}

bool tarry__conv_transpose_may_give_channels_last(const tarry__filtering *conv) {
    return conv->is_transposed && conv->channels > 0 &&
           conv->filters / conv->groups >= LEAST_DIRECT_FILTERS && tarry__phases_cover(conv) &&
           !tarry__suits_overlap_add(conv);
}

static bool transpose(const tarry__team *team, const tarry__filtering *conv) {
    const bool is_small = tarry__suits_overlap_add(conv);
    if (slides(conv) && !is_small && tarry__phases_cover(conv) && tarry__phase_count(conv) == 1)
        return slide_reversed(team, conv);
    const bool suits_bundles = slides(conv) && conv->filters == conv->channels &&
                               conv->batch * conv->channels >= LEAST_BUNDLED_PLANES;
    const tarry__bundled_outcome outcome =
        suits_bundles ? tarry__bundled_slide(team, conv, TARRY__SLIDE_WEIGH)
                      : TARRY__BUNDLED_UNSUITED;
    if (outcome == TARRY__BUNDLED_OVERFLOWED)
        tarry__planar_mend(team, conv);
    if (outcome != TARRY__BUNDLED_UNSUITED)
        return outcome != TARRY__BUNDLED_NO_MEMORY;
    if (is_small || !tarry__phases_cover(conv))
        fill_with_bias(team, conv);
    return is_small ? tarry__overlap_add(team, conv) : tarry__planar_run(team, conv, 0);
}

bool tarry__conv(const tarry__team *team, const tarry__filtering *conv) {
    if (conv->channels == 0) {
        fill_with_bias(team, conv);
        return true;
    }
    if (conv->is_transposed)
        return transpose(team, conv);
    if (slides(conv))
        return tarry__slide(team, conv, TARRY__SLIDE_WEIGH);
    return tarry__planar_run(team, conv, tarry__conv_runs_direct(conv) ? 0 : direct_slice(conv));
}
