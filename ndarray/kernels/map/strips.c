/* Finds where a strip lies in each view, and cuts it into tiles. */
#include "ndarray/kernels/map/strips.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/map/interpreter.h"

enum {
    NARROWEST = 16
};

static int64_t length_from_end(const tarry__view *view, size_t back) {
    return view->shape[view->ndim - 1 - back];
}

static void add_row_axis(tarry__strip_program *self, size_t back) {
    const tarry__listing *listing = &self->listing;
    bool continues = self->outer_count == 0;
    for (size_t i = 0; continues && i < listing->view_count; i++) {
        const int64_t stride = tarry__stride_from_end(listing->views[i], back);
        if (self->line == 1)
            self->row_strides[i] = stride;
        continues = stride == self->row_strides[i] * self->line;
    }
    if (continues)
        self->line *= length_from_end(listing->views[0], back);
    else
        self->outer_backs[self->outer_count++] = back;
}

bool tarry__strip_program_open(tarry__strip_program *self, tarry__code_cache *code,
                               const tarry__step *steps, size_t count, size_t column_axis) {
    const tarry__listing *listing = &self->listing;
    tarry__listing_init(&self->listing, steps, count);
    const tarry__view *frame = listing->views[0];
    const size_t column_back = frame->ndim - 1 - column_axis;
    for (size_t i = 0; i < listing->view_count; i++) {
        self->row_strides[i] = 0;
        self->column_strides[i] = tarry__stride_from_end(listing->views[i], column_back);
    }
    self->line = 1;
    self->outer_count = 0;
    for (size_t back = 0; back < frame->ndim; back++) {
        if (back != column_back && length_from_end(frame, back) > 1)
            add_row_axis(self, back);
    }
    self->is_turned = self->row_strides[0] == 1;
    if ((self->is_turned ? self->line : frame->shape[column_axis]) < NARROWEST)
        return false;

    tarry__tile_form forms[TARRY__MAX_LISTED_VIEWS];
    for (size_t i = 0; i < listing->view_count; i++) {
        const int64_t stride = (self->is_turned ? self->row_strides : self->column_strides)[i];
        forms[i] = stride == 1   ? TARRY__DENSE_ROWS
                   : stride == 0 ? TARRY__ONE_PER_ROW
                                 : TARRY__ANY_STRIDES;
    }
    tarry__routine_prepare(&self->routine, listing, forms, code, tarry__view_size(frame));
    return true;
}

/* For a strip within one line. */
static void locate(const tarry__strip_program *self, tarry__strip strip, tarry__tile *tile) {
    const tarry__listing *listing = &self->listing;
    tile->rows = self->is_turned ? strip.columns : strip.rows;
    tile->columns = self->is_turned ? strip.rows : strip.columns;
    int64_t places[TARRY_MAX_NDIM], line = strip.row / self->line;
    const int64_t row = strip.row - line * self->line;
    for (size_t axis = 0; axis < self->outer_count; axis++) {
        const int64_t length = length_from_end(listing->views[0], self->outer_backs[axis]);
        places[axis] = line % length;
        line /= length;
    }
    for (size_t i = 0; i < listing->view_count; i++) {
        const tarry__view *view = listing->views[i];
        const int64_t down = self->row_strides[i], across = self->column_strides[i];
        int64_t offset = row * down + strip.column * across;
        for (size_t axis = 0; axis < self->outer_count; axis++)
            offset += places[axis] * tarry__stride_from_end(view, self->outer_backs[axis]);
        tile->patches[i] =
            (tarry__patch){tarry__view_at(view, offset), self->is_turned ? across : down,
                           self->is_turned ? down : across, view->dtype};
    }
}

void tarry__strip_program_run(const tarry__strip_program *self, tarry__strip strip) {
    const int64_t capacity = self->routine.capacity;
    const int64_t length = self->is_turned ? tarry__smaller(strip.rows, self->line) : strip.columns;
    const int64_t along = tarry__smaller(length, capacity), other = capacity / along;
    const int64_t row_end = strip.row + strip.rows, column_end = strip.column + strip.columns;
    tarry__interpreter interpreter;
    tarry__tile tile;
    tarry__interpreter_start(&interpreter, &self->routine);
    for (tarry__strip part = strip; part.row < row_end; part.row += part.rows) {
        part.rows = tarry__smaller(row_end - part.row, self->line - part.row % self->line);
        part.rows = tarry__smaller(part.rows, self->is_turned ? along : other);
        for (part.column = strip.column; part.column < column_end; part.column += part.columns) {
            part.columns =
                tarry__smaller(column_end - part.column, self->is_turned ? other : along);
            locate(self, part, &tile);
            tarry__interpreter_run(&interpreter, &tile);
        }
    }
}

void tarry__strip_program_close(const tarry__strip_program *self) {
    tarry__routine_release(&self->routine);
}
