/* Where complex numbers are adjacent along an axis, they are also twice as many floats along it.
 * That gives two ways to a complex product by one real one, without a wasted multiply-add.
 *
 * - By turning: each row of `b` is followed by itself times i, and the parts of `a` are the steps.
 * - By parts: the parts of `a` are rows, and those of `b` columns. Each element of the output is
 *   then put together from four sums. With a real `a`, the sums are the output as they are.
 *
 * Either can also give b' a'. The one that copies least is taken, a block of the output at a time.
 */
#include "ndarray/kernels/product/complex_matmul.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/product/matmul.h"

enum {
    BLOCK_BYTES = 128 << 10, /* of copies, which then stay in the cache */
    LEAST_CUT_SIDE = 384,    /* halves of a shorter one would be slow to multiply */
    TERMS_PER_COPY = 32,     /* that take as long as one element takes to copy */
    PIECE_ELEMENTS = 1 << 14,
};

enum {
    OUT,
    A,
    B,
    OPERANDS
};

/* A matrix's axes, counted from the end. */
typedef enum {
    NO_AXIS,
    COLUMNS,
    ROWS
} side;

/* A view with room for its own shape and strides. */
typedef struct {
    char *data;
    tarry_dtype dtype;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
} stack;

typedef struct {
    stack operands[OPERANDS];
    size_t ndim; /* of each */
    bool turns;
} product;

static tarry__view view_of(const stack *self, size_t ndim) {
    return (tarry__view){self->data, self->shape, self->strides, ndim, self->dtype};
}

/* The axis along which the real product takes the operand's parts. */
static side parts_side(const product *self, size_t operand) {
    if (operand != A || self->turns)
        return COLUMNS;
    return tarry__is_complex(self->operands[A].dtype) ? ROWS : NO_AXIS;
}

/* Whether the operand has two rows in the real product for each of its own. */
static bool has_paired_rows(const product *self, size_t operand) {
    return self->turns ? operand == B : operand == OUT && parts_side(self, A) == ROWS;
}

/* The elements of the operand's stand-in, or 0 if it serves where it lies. */
static double copied_elements(const product *self, size_t operand) {
    const stack *own = &self->operands[operand];
    const side along = parts_side(self, operand);
    const double size = (double)tarry__shape_size(own->shape, self->ndim);
    if (has_paired_rows(self, operand))
        return 2 * size;
    if (along == NO_AXIS)
        return 0;
    const size_t axis = self->ndim - along;
    return tarry__is_complex(own->dtype) && (own->shape[axis] == 1 || own->strides[axis] == 1)
               ? 0
               : size;
}

static double copied_bytes(const product *self) {
    return (copied_elements(self, OUT) + copied_elements(self, A) + copied_elements(self, B)) *
           (double)tarry__dtype_size(self->operands[OUT].dtype);
}

/* Lays a stand-in out densely in `room`, and gives what is left of that. */
static char *lay_out(const product *self, size_t operand, stack *copy, char *room) {
    const side along = parts_side(self, operand);
    const size_t inner = self->ndim - along, outer = self->ndim - (ROWS + COLUMNS - along);
    copy->data = room;
    copy->dtype = self->operands[OUT].dtype;
    copy->strides[inner] = 1;
    copy->strides[outer] = copy->shape[inner] * (1 + has_paired_rows(self, operand));
    int64_t size = copy->strides[outer] * copy->shape[outer];
    for (size_t axis = self->ndim - 2; axis-- > 0; size *= copy->shape[axis])
        copy->strides[axis] = size;
    return room + tarry__divide_up(tarry__bytes_of(size, copy->dtype), TARRY__LINE_BYTES) *
                      TARRY__LINE_BYTES;
}

static stack as_floats(const product *self, size_t operand, stack floats) {
    const side along = parts_side(self, operand);
    if (along == NO_AXIS)
        return floats;
    floats.dtype = tarry__real_dtype(floats.dtype);
    for (size_t axis = 0; axis < self->ndim; axis++)
        floats.strides[axis] *= 2;
    floats.shape[self->ndim - along] *= 2;
    floats.strides[self->ndim - along] = 1;
    if (has_paired_rows(self, operand)) {
        floats.shape[self->ndim - ROWS] *= 2;
        floats.strides[self->ndim - ROWS] /= 2;
    }
    return floats;
}

typedef struct {
    void *data;
    int64_t floats; /* in a row */
    bool turns;
} row_pairs;

/* Either makes each second row i times the first, or adds i times the second to the first. */
#define MIX_ROWS(name, real)                                                                       \
    static void name(void *data, int64_t begin, int64_t end) {                                     \
        const row_pairs self = *(const row_pairs *)data;                                           \
        for (int64_t pair = begin; pair < end; pair++) {                                           \
            typedef real number;                                                                   \
            number *restrict first = (number *)self.data + 2 * pair * self.floats;                 \
            number *restrict second = first + self.floats;                                         \
            for (int64_t i = 0; self.turns && i < self.floats; i += 2) {                           \
                second[i] = -first[i + 1];                                                         \
                second[i + 1] = first[i];                                                          \
            }                                                                                      \
            for (int64_t i = 0; !self.turns && i < self.floats; i += 2) {                          \
                first[i] -= second[i + 1];                                                         \
                first[i + 1] += second[i];                                                         \
            }                                                                                      \
        }                                                                                          \
    }

MIX_ROWS(mix_rows_f32, float)
MIX_ROWS(mix_rows_f64, double)

static void mix_rows(const tarry__team *team, const product *self, const stack *paired) {
    const int64_t columns = paired->shape[self->ndim - COLUMNS];
    tarry__team_for(team, paired->dtype == TARRY_C64 ? mix_rows_f32 : mix_rows_f64,
                    &(row_pairs){paired->data, 2 * columns, self->turns},
                    tarry__shape_size(paired->shape, self->ndim - 1), 1 + PIECE_ELEMENTS / columns);
}

static void copy_stack(const tarry__team *team, const stack *to, const stack *from, size_t ndim) {
    const tarry__view views[] = {view_of(to, ndim), view_of(from, ndim)};
    tarry__copy(team, &views[0], &views[1]);
}

static bool multiply_block(const tarry__team *team, const product *self, char *room) {
    stack used[OPERANDS], floats[OPERANDS];
    tarry__view views[OPERANDS];
    for (size_t operand = 0; operand < OPERANDS; operand++) {
        used[operand] = self->operands[operand];
        if (copied_elements(self, operand) > 0) {
            room = lay_out(self, operand, &used[operand], room);
            if (operand != OUT)
                copy_stack(team, &used[operand], &self->operands[operand], self->ndim);
        }
        floats[operand] = as_floats(self, operand, used[operand]);
        views[operand] = view_of(&floats[operand], self->ndim);
    }
    if (has_paired_rows(self, B))
        mix_rows(team, self, &used[B]);
    if (!tarry__matmul(team, &views[OUT], &views[A], &views[B], NULL))
        return false;
    if (has_paired_rows(self, OUT))
        mix_rows(team, self, &used[OUT]);
    if (used[OUT].data != self->operands[OUT].data)
        copy_stack(team, &self->operands[OUT], &used[OUT], self->ndim);
    return true;
}

/* An operand's axis is only as long as it has distinct elements. */
static void read_operand(stack *self, const tarry__view *view, size_t ndim) {
    *self = (stack){.data = view->data, .dtype = view->dtype};
    for (size_t back = 0; back < ndim; back++) {
        const size_t axis = ndim - 1 - back;
        self->strides[axis] = tarry__stride_from_end(view, back);
        self->shape[axis] =
            back < 2 || self->strides[axis] != 0 ? view->shape[view->ndim - 1 - back] : 1;
    }
}

static void transpose(product *self) {
    const product old = *self;
    for (size_t operand = 0; operand < OPERANDS; operand++) {
        const stack *from = &old.operands[operand == OUT ? OUT : A + B - operand];
        stack *to = &self->operands[operand];
        *to = *from;
        for (size_t back = COLUMNS; back <= ROWS; back++) {
            to->shape[old.ndim - back] = from->shape[old.ndim - (ROWS + COLUMNS - back)];
            to->strides[old.ndim - back] = from->strides[old.ndim - (ROWS + COLUMNS - back)];
        }
    }
}

/* In elements copied. A real `a` halves the terms. */
static double cost_of(const product *self) {
    const double terms = (double)tarry__shape_size(self->operands[OUT].shape, self->ndim) *
                         (double)self->operands[A].shape[self->ndim - COLUMNS] *
                         (parts_side(self, A) == NO_AXIS ? 2 : 4);
    return terms / TERMS_PER_COPY + copied_elements(self, OUT) + copied_elements(self, A) +
           copied_elements(self, B);
}

static void choose_way(product *self) {
    product other = *self;
    for (int way = 1; way < 4; way++) {
        other.turns = way % 2;
        if (way == 2)
            transpose(&other);
        if (cost_of(&other) < cost_of(self))
            *self = other;
    }
}

/* Keeps a range of the output's axis, and what goes into it. */
static void narrow(product *self, size_t axis, int64_t start, int64_t length) {
    for (size_t operand = 0; operand < OPERANDS; operand++) {
        stack *own = &self->operands[operand];
        const bool is_depth =
            operand != OUT && axis == self->ndim - (operand == A ? COLUMNS : ROWS);
        if (is_depth || own->shape[axis] == 1)
            continue;
        own->data += tarry__bytes_of(start * own->strides[axis], own->dtype);
        own->shape[axis] = length;
    }
}

/* Halves an axis only where that nearly halves the copies, so that little is copied again. */
static void shrink(product *block) {
    for (size_t axis = 0; axis < block->ndim && copied_bytes(block) > BLOCK_BYTES;) {
        const int64_t length = block->operands[OUT].shape[axis];
        product half = *block;
        narrow(&half, axis, 0, tarry__divide_up(length, 2));
        if ((axis < block->ndim - 2 || length >= LEAST_CUT_SIDE) &&
            copied_bytes(&half) <= 0.7 * copied_bytes(block))
            *block = half;
        else
            axis++;
    }
}

typedef struct {
    const tarry__team *team; /* of a block */
    const product *whole;
    const int64_t *block_shape;
    atomic_bool has_failed;
} block_loop;

static void multiply_blocks(void *data, void *room, int64_t begin, int64_t end) {
    block_loop *loop = data;
    for (int64_t index = begin; index < end && !atomic_load(&loop->has_failed); index++) {
        product block = *loop->whole;
        int64_t rest = index;
        for (size_t axis = block.ndim; axis-- > 0;) {
            const int64_t length = block.operands[OUT].shape[axis], step = loop->block_shape[axis];
            const int64_t count = tarry__divide_up(length, step), start = rest % count * step;
            narrow(&block, axis, start, tarry__smaller(step, length - start));
            rest /= count;
        }
        if (tarry__team_stops(loop->team))
            return;
        if (!multiply_block(loop->team, &block, room))
            atomic_store(&loop->has_failed, true);
    }
}

/* The team shares out many small blocks, and otherwise the work on each. */
static bool share_blocks(const tarry__team *team, const product *whole) {
    product block = *whole;
    shrink(&block);
    const int64_t *shape = whole->operands[OUT].shape, *block_shape = block.operands[OUT].shape;
    int64_t count = 1;
    for (size_t axis = 0; axis < whole->ndim; axis++)
        count *= tarry__divide_up(shape[axis], block_shape[axis]);
    const double copied = copied_bytes(&block) + OPERANDS * TARRY__LINE_BYTES;
    const size_t bytes = copied < (double)(PTRDIFF_MAX / 2) ? (size_t)copied : SIZE_MAX;
    const tarry__team alone = tarry__team_alone(team);
    block_loop loop = {team, whole, block_shape, false};
    if (count >= 2 * tarry__team_workers(team) && bytes <= TARRY__PIECE_SCRATCH) {
        loop.team = &alone;
        return tarry__team_for_with_scratch(team, multiply_blocks, &loop, count, 1, bytes) &&
               !atomic_load(&loop.has_failed);
    }
    void *room = tarry__scratch_borrow(team, bytes);
    if (room)
        multiply_blocks(&loop, room, 0, count);
    tarry__scratch_return(room);
    return room && !atomic_load(&loop.has_failed);
}

bool tarry__complex_matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                           const tarry__view *b) {
    if (a->shape[a->ndim - 1] == 0) {
        tarry__copy(team, out, &(tarry__view){.data = &(float){0}, .dtype = TARRY_F32});
        return true;
    }
    product whole = {.ndim = out->ndim};
    read_operand(&whole.operands[OUT], out, out->ndim);
    read_operand(&whole.operands[A], a, out->ndim);
    read_operand(&whole.operands[B], b, out->ndim);
    choose_way(&whole);
    return share_blocks(team, &whole);
}
