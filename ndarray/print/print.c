/* Arrays as text. The elements to show are read under a hold, and laid out after it. */
#include <stdlib.h>
#include <string.h>
#include <tarry/print.h>

#include "engine/base/floats.h"
#include "engine/base/sized.h"
#include "engine/base/text.h"
#include "engine/hold.h"
#include "ndarray/core/staging.h"
#include "ndarray/print/cells.h"

enum {
    DEFAULT_THRESHOLD = 1000,
    DEFAULT_LINE_WIDTH = 75,
    EDGE_ELEMENTS = 3,
    MAX_SUMMARY = 10000
};

/* Along each axis, `shown` elements: the first `head`, a gap if any are left out, and the last. */
typedef struct {
    const tarry_array *array;
    int64_t shown[TARRY_MAX_NDIM], head[TARRY_MAX_NDIM];
    int64_t count;
    tarry_dtype dtype; /* of a cell */
    int part_count;
    tarry__cell *cells; /* of complex numbers, all the real parts and then the imaginary ones */
} selection;

static void narrow(selection *chosen, size_t axis, int64_t head, int64_t tail) {
    if (chosen->shown[axis] <= head + tail)
        return;
    chosen->count = chosen->count / chosen->shown[axis] * (head + tail);
    chosen->shown[axis] = head + tail;
    chosen->head[axis] = head;
}

static void choose(selection *chosen, const tarry_array *array, uint64_t threshold) {
    *chosen = (selection){array, .count = array->size, .dtype = tarry__real_dtype(array->dtype),
                          .part_count = tarry__is_complex(array->dtype) ? 2 : 1};
    for (size_t axis = 0; axis < array->ndim; axis++)
        chosen->shown[axis] = chosen->head[axis] = array->shape[axis];
    if ((uint64_t)array->size <= threshold)
        return;
    for (size_t axis = 0; axis < array->ndim; axis++)
        narrow(chosen, axis, EDGE_ELEMENTS, EDGE_ELEMENTS);
    for (int64_t tail = 1; tail >= 0; tail--)
        for (size_t axis = 0; axis < array->ndim && chosen->count > MAX_SUMMARY; axis++)
            narrow(chosen, axis, 1, tail);
}

static int64_t offset_of_cell(const selection *chosen, int64_t cell) {
    const tarry_array *array = chosen->array;
    int64_t offset = 0;
    for (size_t axis = array->ndim; axis-- > 0; cell /= chosen->shown[axis]) {
        int64_t index = cell % chosen->shown[axis];
        if (index >= chosen->head[axis])
            index += array->shape[axis] - chosen->shown[axis];
        offset += index * array->shape[array->ndim + axis];
    }
    return offset;
}

static tarry_error *read_cells(selection *chosen, tarry__wait *wait) {
    const tarry_array *array = chosen->array;
    chosen->cells =
        calloc((size_t)chosen->count + 1, (size_t)chosen->part_count * sizeof *chosen->cells);
    if (!chosen->cells)
        return tarry__no_memory();
    tarry_task *hold = NULL;
    tarry_error *error = tarry__array_hold(wait, array, TARRY_READ, "a read", &hold);
    if (error)
        return error;
    const int64_t size = (int64_t)tarry__dtype_size(array->dtype);
    for (int64_t i = 0; !error && i < chosen->count; i++) {
        tarry__staged staged;
        tarry__view cell = {.dtype = array->dtype};
        error = tarry__staged_open(&staged, array->chunk,
                                   (size_t)((array->offset + offset_of_cell(chosen, i)) * size),
                                   TARRY_READ, &cell);
        for (int part = 0; !error && part < chosen->part_count; part++)
            chosen->cells[part * chosen->count + i] =
                tarry__cell_read((char *)cell.data + part * size / 2, chosen->dtype);
        tarry__staged_close(&staged);
    }
    tarry__hold_release(hold);
    return error;
}

typedef struct {
    FILE *stream;
    const tarry_print_options *options;
    size_t ndim;
    size_t column;  /* counting the padding */
    size_t padding; /* spaces not written yet, so that no line ends in them */
} page;

static void repeat(FILE *stream, char character, size_t count) {
    while (count-- > 0)
        fputc(character, stream);
}

static size_t length_without_spaces(const char *text) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

/* Writes the padding that is due, and holds back this text's own. */
static void put(page *out, const char *text) {
    size_t length = length_without_spaces(text);
    if (length > 0) {
        repeat(out->stream, ' ', out->padding);
        fwrite(text, 1, length, out->stream);
        out->padding = 0;
    }
    out->padding += strlen(text) - length;
    out->column += strlen(text);
}

/* Ends the line, and starts the next item of that axis. Outer axes get blank lines. */
static void break_line(page *out, size_t axis) {
    repeat(out->stream, '\n', axis + 2 < out->ndim ? out->ndim - axis - 1 : 1);
    out->column = out->padding = out->options->indent + axis + 1;
}

/* Separates two items of an axis. In a row, it leaves room for the closing brackets. */
static void separate(page *out, size_t axis, size_t next_width) {
    put(out, out->options->separator);
    if (axis + 1 < out->ndim || out->column + next_width + out->ndim > out->options->line_width)
        break_line(out, axis);
}

/* Moves `index` to the next cell, with the gaps and closing brackets on the way. Gives the number
 * of axes that are still open. */
static size_t advance(page *out, const selection *chosen, int64_t *index) {
    for (size_t axis = out->ndim; axis-- > 0;) {
        if (++index[axis] == chosen->head[axis] && index[axis] < chosen->array->shape[axis]) {
            separate(out, axis, strlen("..."));
            put(out, "...");
        }
        if (index[axis] < chosen->shown[axis])
            return axis + 1;
        index[axis] = 0;
        put(out, "]");
    }
    return 0;
}

static void put_cell(page *out, const tarry__cell *cell, const tarry__cell_style *style) {
    tarry__number_text word = tarry__cell_format(cell, style);
    for (int width = (int)strlen(word.text); width < style->width; width++)
        put(out, " ");
    put(out, word.text);
}

static void write_cells(FILE *stream, const selection *chosen, const tarry_print_options *options) {
    size_t ndim = chosen->array->ndim, open = 0;
    tarry__cell_style styles[2] = {0};
    for (int part = 0; part < chosen->part_count; part++)
        styles[part] = tarry__cells_measure(chosen->cells + part * chosen->count,
                                            (size_t)chosen->count, chosen->dtype, part == 1);
    page out = {stream, options, ndim, .column = options->indent};
    int64_t index[TARRY_MAX_NDIM] = {0};
    for (int64_t i = 0; i < chosen->count; i++) {
        if (open > 0)
            separate(&out, open - 1, (size_t)styles[0].width + (size_t)styles[1].width);
        for (; open < ndim; open++)
            put(&out, "[");
        for (int part = 0; part < chosen->part_count; part++)
            put_cell(&out, &chosen->cells[part * chosen->count + i], &styles[part]);
        open = advance(&out, chosen, index);
    }
}

static tarry_error *write_text(const selection *chosen, const tarry_print_options *options,
                               char **out) {
    size_t length = 0;
    FILE *stream = open_memstream(out, &length);
    if (!stream)
        return tarry__no_memory();
    tarry_dtype dtype = chosen->dtype;
    if (chosen->count == 0)
        fputs("[]", stream);
    else if (chosen->array->ndim > 0)
        write_cells(stream, chosen, options);
    else if (chosen->part_count == 2)
        fputs(tarry__format_complex(chosen->cells[0].real, chosen->cells[1].real, dtype).text,
              stream);
    else if (tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        fputs(tarry__format_float(chosen->cells->real, dtype).text, stream);
    else
        fputs(tarry__cell_format(chosen->cells, &(tarry__cell_style){.dtype = dtype}).text, stream);
    return tarry__text_close(stream, out);
}

tarry_error *tarry_array_to_text(tarry_array *array, const tarry_print_options *options,
                                 int64_t timeout, char **out) {
    TARRY__DEFAULT_FLOATS;
    if (out)
        *out = NULL;
    if (!array || !out)
        return tarry__null_argument(array ? "out" : "array");
    tarry_print_options ours;
    tarry__wait wait;
    tarry_error *error = tarry__sized_read(&ours, sizeof ours, options, "tarry_print_options");
    if (!error)
        error = tarry__wait_begin(&wait, tarry__array_engine(array), timeout, __func__);
    if (error)
        return error;
    ours.line_width = ours.line_width ? ours.line_width : DEFAULT_LINE_WIDTH;
    ours.separator = ours.separator ? ours.separator : " ";
    selection chosen;
    choose(&chosen, array, ours.threshold ? ours.threshold : DEFAULT_THRESHOLD);
    error = read_cells(&chosen, &wait);
    if (!error)
        error = write_text(&chosen, &ours, out);
    free(chosen.cells);
    return error;
}
