/* Packs by a reader where one fits, and otherwise by general copies. */
#include "ndarray/kernels/product/pack.h"

#include <string.h>

#include "ndarray/kernels/map/copy.h"

/* The padding is zeros, because stale bits could be subnormal, which is slow, or overflow. */
static void copy_panel(const tarry__multiplier *kernels, char *to, int64_t width, tarry__patch from,
                       int64_t lanes, int64_t depth) {
    const int64_t steps = kernels->word_steps;
    if (lanes % kernels->lanes != 0 || depth % steps != 0)
        memset(
            to, 0,
            (size_t)tarry__bytes_of(tarry__words_in(kernels, depth) * width, kernels->sum_dtype));
    for (int64_t first = 0; first < tarry__smaller(steps, depth); first++) {
        const tarry__patch words = {to + tarry__bytes_of(first, kernels->word_dtype), width * steps,
                                    steps, kernels->word_dtype};
        tarry__patch source = tarry__matrix_transposed(tarry__matrix_from(from, 0, first));
        source.row_stride *= steps;
        tarry__patch_copy(&words, &source, tarry__divide_up(depth - first, steps), lanes);
    }
}

void tarry__pack_panels(const tarry__multiplier *kernels, const tarry__panels *to,
                        tarry__patch from, int64_t lanes, int64_t depth) {
    if (tarry__has_reader(kernels, from)) {
        const bool is_along = tarry__reads_along(from, lanes, depth);
        const tarry__lines lines = tarry__lines_of(from, lanes, depth, is_along);
        kernels->readers[from.dtype]->pack[is_along](to, &lines);
        return;
    }
    for (int64_t panel = 0, lane = 0; lane < lanes; panel++, lane += to->width)
        copy_panel(kernels, to->data + panel * to->panel_stride, to->width,
                   tarry__matrix_from(from, lane, 0), tarry__smaller(to->width, lanes - lane),
                   depth);
}

void tarry__pack_rows(const tarry__multiplier *kernels, char *to, int64_t stride, tarry__patch from,
                      int64_t lanes, int64_t depth) {
    const int64_t size = tarry__bytes_of(1, kernels->word_dtype);
    tarry__patch_copy(&(tarry__patch){to, stride / size, 1, kernels->word_dtype}, &from, lanes,
                      depth);
    for (int64_t lane = 0; depth % kernels->word_steps != 0 && lane < lanes; lane++)
        memset(to + lane * stride + depth * size, 0, (size_t)size);
}
