/* The two directions take the same four steps, in opposite orders. */
#include "ndarray/kernels/fft/odd_real.h"

#include <string.h>

/* The real line has `height` rows of `width`. Its spectrum has `width` rows of `height`. */
typedef struct {
    const tarry__fft_plan *plan;
    int64_t width, height, half_height;
    char *spectrum;
    tarry__fft_lines reals, paired, unpaired, folded;
} matrices;

/* Each lies in the spare that the one before it does not. */
static matrices lay_out(const tarry__fft_worker *self, const void *reals, const void *spectrum) {
    const int64_t width = self->plan->stages[0].length, height = self->plan->stages[1].length;
    return (matrices){self->plan,
                      width,
                      height,
                      height / 2 + 1,
                      (char *)spectrum,
                      .reals = {(void *)reals, 2, width, 2 * height, .is_cut = true},
                      .paired = {self->spares[1], 2, width + 1, .count = 2 * height},
                      .unpaired = {self->spares[0], 2 * (width + 1), 2, .count = 2 * width},
                      .folded = {self->spares[1], 2, height + 1, .count = 2 * width}};
}

/* On the way to reals, row 0 has a partner after the last row, which nothing reads. */
static void pair_rows(void *data, int64_t begin, int64_t end) {
    const matrices *self = data;
    const bool is_to_real = self->plan->kind.is_to_real;
    const int64_t size = self->plan->real_size, pitch = self->paired.stride * size;
    char *paired = self->paired.data;
    for (int64_t row = begin; row < end; row++) {
        char *unpaired = (char *)self->unpaired.data + 2 * row * pitch;
        const int64_t partner = row == 0 && !is_to_real ? 0 : self->height - row;
        if (is_to_real)
            memset(unpaired + 2 * self->width * size, 0, 2 * (size_t)size);
        self->plan->loops->pair(unpaired, paired + row * pitch, paired + partner * pitch,
                                self->width / 2 + 1, is_to_real);
    }
}

static void fold_rows(void *data, int64_t begin, int64_t end) {
    const matrices *self = data;
    const bool is_to_real = self->plan->kind.is_to_real;
    const int64_t size = 2 * self->plan->real_size, count = self->half_height;
    for (int64_t row = begin; row < end; row++) {
        const bool is_mirrored = 2 * row > self->width;
        char *folded = (char *)self->folded.data + row * count * size;
        char *terms =
            self->spectrum + (is_mirrored ? self->width - row : row) * self->height * size;
        if (!is_mirrored)
            memcpy(is_to_real ? folded : terms, is_to_real ? terms : folded,
                   (size_t)(count * size));
        else if (is_to_real)
            self->plan->loops->mirror(folded + (count - 1) * size, terms - (count - 1) * size,
                                      count);
        else
            self->plan->loops->mirror(terms - size, folded + size, count - 1);
    }
}

void tarry__fft_from_odd_real(tarry__fft_worker *self, void *to, const void *from, int64_t count,
                              double scale) {
    const tarry__fft_plan *plan = self->plan;
    matrices all = lay_out(self, from, to);
    all.reals.count = count / all.width * 2;
    tarry__fft_columns(self, (tarry__fft_job){all.reals, all.paired, all.width / 2 + 1,
                                              count % all.width, 0.5, .stage = &plan->stages[1]});
    tarry__fft_for(self, pair_rows, &all, all.half_height, 2 * all.width);
    tarry__fft_columns(self, (tarry__fft_job){all.unpaired, all.folded, all.half_height,
                                              .scale = scale, .stage = &plan->stages[0],
                                              .twiddling = TARRY__FFT_TWIDDLE_BEFORE,
                                              .twiddles = &plan->twiddles});
    tarry__fft_for(self, fold_rows, &all, all.width, all.height);
}

void tarry__fft_to_odd_real(tarry__fft_worker *self, void *to, const void *from, double scale) {
    const tarry__fft_plan *plan = self->plan;
    matrices all = lay_out(self, to, from);
    tarry__fft_for(self, fold_rows, &all, all.width, all.height);
    memset((char *)all.folded.data + plan->real_size, 0, (size_t)plan->real_size);
    tarry__fft_columns(self, (tarry__fft_job){all.folded, all.unpaired, all.half_height, .scale = 1,
                                              .stage = &plan->stages[0],
                                              .twiddling = TARRY__FFT_TWIDDLE_AFTER,
                                              .twiddles = &plan->twiddles});
    tarry__fft_for(self, pair_rows, &all, all.half_height, 2 * all.width);
    tarry__fft_columns(self, (tarry__fft_job){all.paired, all.reals, all.width / 2 + 1,
                                              .scale = scale, .stage = &plan->stages[1]});
}
