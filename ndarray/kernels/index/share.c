/* Finds a share's slices. */
#include "ndarray/kernels/index/share.h"

#include "ndarray/kernels/micro/kernels.h"

enum {
    LEAST_OWNED_BYTES = 1 << 17,
    WIDE_SLICE_BYTES = 128,
    FEW_OWNERS = 4, /* of narrow slices, where looking at all the positions soon dominates */
};

int64_t tarry__owner_count(const tarry__team *team, const tarry__slices *to,
                           int64_t element_bytes) {
    const int64_t bytes = to->width * element_bytes;
    if (bytes < WIDE_SLICE_BYTES && to->span * element_bytes <= TARRY__NEAR_BYTES)
        return 1;
    const int64_t most = tarry__smaller(tarry__team_workers(team), FEW_OWNERS + bytes / 32);
    const int64_t paying = 1 + to->positions / (1 + LEAST_OWNED_BYTES / (bytes + 8));
    return tarry__smaller(tarry__smaller(most, paying), to->span / to->width);
}

tarry__share tarry__owners_share(const tarry__slices *to, int64_t owner, int64_t owners) {
    const int64_t each =
        tarry__divide_up(tarry__divide_up(to->span, to->width), owners) * to->width;
    return (tarry__share){0, to->positions, to->least + tarry__smaller(to->span, owner * each),
                          to->least + tarry__smaller(to->span, (owner + 1) * each)};
}

void tarry__write_share(const tarry__team *team, const tarry__slices *to, tarry__share share,
                        tarry__slice_batch band, tarry__slice_fn fn) {
    const tarry__offset_loops *loops = tarry__kernels->offsets;
    const bool takes_all = share.limit - share.least == to->span;
    int64_t kept[TARRY__CURSOR_SLICES + TARRY__KEEPING_SLACK];
    int64_t places[TARRY__CURSOR_SLICES + TARRY__KEEPING_SLACK];
    tarry__cursor cursor;
    tarry__cursor_init(&cursor, team, to, share.begin, share.end, band.width);
    while (tarry__cursor_next(&cursor)) {
        tarry__slice_batch batch = tarry__batch_at(band, &cursor);
        if (!takes_all) {
            batch.offsets = kept;
            batch.places = places;
            batch.count = loops->keep_between(kept, places, cursor.offsets, cursor.count,
                                              share.least - cursor.base, share.limit - cursor.base);
        }
        fn(&batch);
    }
}
