/* Runs a tile in three parts: it makes the inputs dense, runs the stages, and copies out the
 * results that could not be written in place. */
#include "ndarray/kernels/map/interpreter.h"

#include "ndarray/kernels/map/copy.h"

static char *buffer_of(tarry__interpreter *self, size_t value) {
    return self->pool + self->routine->buffers[value] * self->routine->capacity;
}

void tarry__interpreter_start(tarry__interpreter *self, const tarry__routine *routine) {
    self->routine = routine;
    for (size_t value = 0; value < routine->listing->value_count; value++) {
        self->data[value] =
            routine->buffers[value] == TARRY__NO_BUFFER ? NULL : buffer_of(self, value);
        self->contents[value].source = NULL;
    }
}

static tarry__patch dense_patch(const tarry__interpreter *self, uint8_t value, int64_t columns) {
    return (tarry__patch){self->data[value], columns, 1,
                          self->routine->listing->values[value].dtype};
}

/* Only integers saturate, and they are cast a row at a time. */
static void copy_in(const tarry__patch *buffer, const tarry__patch *from, int64_t rows,
                    int64_t columns, bool saturates) {
    if (!saturates) {
        tarry__patch_copy(buffer, from, rows, columns);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        tarry__saturate_run(
            buffer->data + row * columns * (int64_t)tarry__dtype_size(buffer->dtype), buffer->dtype,
            from->data + row * from->row_stride * (int64_t)tarry__dtype_size(from->dtype),
            from->dtype, from->column_stride, columns);
}

/* Only a view that overlaps itself repeats a source, and no step writes to such a view. */
static void bind(tarry__interpreter *self, uint8_t value, const tarry__tile *tile) {
    const tarry__listed_value *listed = &self->routine->listing->values[value];
    const tarry__patch *patch = &tile->patches[listed->view];
    if (self->routine->buffers[value] == TARRY__NO_BUFFER ||
        (patch->dtype == listed->dtype &&
         tarry__patch_is_dense(patch, tile->rows, tile->columns))) {
        self->data[value] = patch->data;
        return;
    }
    self->data[value] = buffer_of(self, value);
    tarry__buffer_contents *held = &self->contents[value];
    if (listed->is_input && (held->source != patch->data || held->rows < tile->rows ||
                             held->columns != tile->columns)) {
        const tarry__patch buffer = dense_patch(self, value, tile->columns);
        copy_in(&buffer, patch, tile->rows, tile->columns, listed->saturates);
        *held = (tarry__buffer_contents){patch->data, (int32_t)tile->rows, (int32_t)tile->columns};
    }
}

static void copy_out(const tarry__interpreter *self, uint8_t value, const tarry__tile *tile) {
    const tarry__listed_value *listed = &self->routine->listing->values[value];
    const tarry__patch *patch = &tile->patches[listed->view];
    if (!listed->is_input && self->data[value] != patch->data) {
        const tarry__patch buffer = dense_patch(self, value, tile->columns);
        tarry__patch_copy(patch, &buffer, tile->rows, tile->columns);
    }
}

static void run_instruction(const tarry__interpreter *self, const tarry__instruction *instruction,
                            int64_t count) {
    if (!instruction->loop) {
        const tarry__patch to = dense_patch(self, instruction->result, count);
        const tarry__patch from = dense_patch(self, instruction->operands[0], count);
        copy_in(&to, &from, 1, count, instruction->saturates);
        return;
    }
    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < instruction->operand_count; i++)
        operands[i] = self->data[instruction->operands[i]];
    if (count % TARRY__STRIP_BYTES == 0)
        instruction->loop->fn(self->data[instruction->result], operands, count);
    else
        tarry__loop_run(instruction->loop, self->data[instruction->result], operands, count);
}

/* A stored value that some stage needs dense is so for all. Rows that follow one another in every
 * port run as one. */
static void run_emitted(tarry__interpreter *self, const tarry__stage *stage,
                        const tarry__tile *tile) {
    const tarry__routine *routine = self->routine;
    bool is_one_row = true;
    for (size_t i = 0; i < stage->port_count; i++) {
        const tarry__stage_port port = routine->stages.ports[stage->first_port + i];
        const tarry__listed_value *listed = &routine->listing->values[port.value];
        const tarry__patch patch =
            port.is_in_view && (listed->is_input || !routine->is_needed_dense[port.value])
                ? tile->patches[listed->view]
                : dense_patch(self, port.value, tile->columns);
        self->frame.ports[i] =
            (tarry__port){patch.data, patch.row_stride * (int64_t)tarry__dtype_size(patch.dtype)};
        is_one_row &= patch.row_stride == patch.column_stride * tile->columns;
    }
    if (is_one_row)
        stage->emitted->fn(&self->frame, 1, tile->rows * tile->columns);
    else
        stage->emitted->fn(&self->frame, tile->rows, tile->columns);
}

/* A stage streams through few views and then stops, which starves the processor's own prefetching.
 * So before each stage, this asks for a share of what the next tile will most likely need. */
static void prefetch_next(const tarry__routine *routine, const tarry__tile *tile, size_t stage) {
    for (size_t view = 0; view < routine->listing->view_count; view++) {
        const tarry__patch *patch = &tile->patches[view];
        if (!tarry__patch_is_dense(patch, tile->rows, tile->columns))
            continue;
        size_t bytes = (size_t)(tile->rows * tile->columns) * tarry__dtype_size(patch->dtype);
        size_t share = bytes / routine->stages.count;
        uintptr_t first = (uintptr_t)patch->data + bytes + stage * share;
        /* Not to the first level, which is full. */
        for (size_t offset = 0; offset < share; offset += 64)
            __builtin_prefetch((const void *)(first + offset), 0, 1);
    }
}

void tarry__interpreter_run(tarry__interpreter *self, const tarry__tile *tile) {
    const tarry__routine *routine = self->routine;
    for (size_t i = 0; i < routine->bound_count; i++)
        bind(self, routine->bound[i], tile);
    for (size_t i = 0; i < routine->stages.count; i++) {
        const tarry__stage *stage = &routine->stages.at[i];
        if (routine->prefetches)
            prefetch_next(routine, tile, i);
        if (stage->emitted)
            run_emitted(self, stage, tile);
        else
            run_instruction(self, &routine->listing->instructions[stage->first],
                            tile->rows * tile->columns);
    }
    for (size_t i = 0; i < routine->bound_count; i++)
        copy_out(self, routine->bound[i], tile);
}
