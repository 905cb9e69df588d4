/* Runs a loop on a team, and looks before each piece whether the team stops. */
#include "ndarray/kernels/base/team.h"

#include "ndarray/kernels/base/counts.h"

enum {
    PIECES_PER_WORKER = 8,
    /* A longer loop goes in rounds, because even skipping all of its pieces would take long. */
    PIECES_PER_ROUND = 1 << 16,
};

typedef struct {
    const tarry__team *team;
    tarry__range_fn fn;
    void *data;
    int64_t first;
} loop_round;

_Thread_local unsigned tarry__piece_depth;

/* One worker keeps the pieces of two, which suit the caches. */
int64_t tarry__team_grain(const tarry__team *team, int64_t count, int64_t least, int64_t most) {
    if (count < 2 * least)
        return least;
    const int64_t pieces = PIECES_PER_WORKER * tarry__larger(2, tarry__team_workers(team));
    return tarry__smaller(most, tarry__larger(1, count / pieces / least) * least);
}

static void run_range(tarry__range_fn fn, void *data, int64_t begin, int64_t end) {
    tarry__piece_depth++;
    fn(data, begin, end);
    tarry__piece_depth--;
}

static void run_piece(void *data, int64_t begin, int64_t end) {
    const loop_round *round = data;
    if (!tarry__team_stops(round->team))
        run_range(round->fn, round->data, round->first + begin, round->first + end);
}

void tarry__team_for(const tarry__team *team, tarry__range_fn fn, void *data, int64_t count,
                     int64_t grain) {
    const bool is_shared = count > grain && tarry__team_workers(team) > 1;
    int64_t most = grain;
    if (is_shared)
        most = count / PIECES_PER_ROUND < grain ? count : PIECES_PER_ROUND * grain;
    for (int64_t first = 0, length; first < count && !tarry__team_stops(team); first += length) {
        length = tarry__smaller(most, count - first);
        if (is_shared)
            team->split(team->context, run_piece, &(loop_round){team, fn, data, first}, length,
                        grain);
        else
            run_range(fn, data, first, first + length);
    }
}
