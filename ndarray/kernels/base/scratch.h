/* Scratch: memory that a kernel borrows through its team, and returns before it ends. It is the
 * only way for a kernel to allocate. Blocks are cached, so borrowing takes some nanoseconds.
 *
 * Scratch counts towards the memory limit, and so may be refused. The kernel then says that it has
 * failed, and may be run again later. A destination keeps its value meanwhile, because of these
 * rules.
 *
 * - Outside its loops, a kernel borrows all that it needs before it first writes an output.
 * - A piece may hold TARRY__PIECE_SCRATCH bytes, with all that it calls. They come from its
 *   thread's own reserve, which no limit refuses and which stays in that thread's cache.
 * - If a piece may need more, use tarry__team_for_with_scratch.
 * - A kernel that updates its output in place cannot be run again, so its pieces borrow nothing. */
#ifndef TARRY_KERNELS_BASE_SCRATCH_H
#define TARRY_KERNELS_BASE_SCRATCH_H

#include "ndarray/kernels/base/team.h"

#define TARRY__LINE_BYTES 64
#define TARRY__PIECE_SCRATCH ((size_t)1 << 20)
/* Up to here a block is bookkeeping, like a task's record, and is not counted. */
#define TARRY__SMALL_SCRATCH (16 << 10)

/* Gives memory that starts on a cache line and is not filled in, or NULL. The size may be 0. */
void *tarry__scratch_borrow(const tarry__team *team, size_t size);

/* Accepts NULL. Blocks go back in any order, but a piece returns its own before it ends. */
void tarry__scratch_return(void *block);

typedef void (*tarry__scratch_range_fn)(void *data, void *scratch, int64_t begin, int64_t end);

/* As tarry__team_for, and each piece has `size` bytes to itself, which are borrowed beforehand.
 * Short of memory it uses one thread. If it lacks even that much, it gives false and runs no piece.
 */
bool tarry__team_for_with_scratch(const tarry__team *team, tarry__scratch_range_fn fn, void *data,
                                  int64_t count, int64_t grain, size_t size);

/* The rest is for those who make teams. */

/* Gives this thread its reserve now, and not in its first piece. False if the system refuses it. */
bool tarry__scratch_make_reserve(void);

typedef struct {
    void *start; /* on a cache line */
    size_t size;
    uint32_t place; /* for the lender's own use */
} tarry__loan;

/* Where a team's scratch comes from, unless that is a thread's reserve. Any thread may call it. */
typedef struct tarry__lender {
    /* Fills in a loan of which only the size is set, or gives false. */
    bool (*lend)(struct tarry__lender *self, tarry__loan *loan);
    void (*take_back)(struct tarry__lender *self, const tarry__loan *loan);
    atomic_size_t refused;       /* the size of the last block that was refused, or 0 */
    atomic_bool has_failed_late; /* a piece was refused, so others may have written */
} tarry__lender;

#endif
