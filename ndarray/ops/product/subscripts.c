/* An axis is first given a symbol: its letter, or for one of the ellipsis, how many of those follow
 * it. The two kinds never meet, since letters lie above TARRY_MAX_NDIM. */
#include "ndarray/ops/product/subscripts.h"

#include <inttypes.h>

enum {
    SYMBOLS = 128
};

typedef struct {
    const int64_t *text;
    size_t at, end;
    size_t broadcast_ndim; /* of the ellipsis */
    struct {
        size_t uses, operand; /* that has the length */
        int64_t length;
    } symbols[SYMBOLS];
} reader;

/* The subscripts of one operand, or of the output. Those of too many axes are only counted. */
typedef struct {
    uint8_t letters[TARRY_MAX_NDIM];
    size_t count;
    bool has_ellipsis;
    size_t before_ellipsis; /* letters */
} word;

static bool is_letter(int64_t code) {
    return (code >= 'A' && code <= 'Z') || (code >= 'a' && code <= 'z');
}

static bool take(reader *self, const char *token) {
    size_t at = self->at;
    for (; *token; token++, at++) {
        if (at == self->end || self->text[at] != *token)
            return false;
    }
    self->at = at;
    return true;
}

static word read_word(reader *self) {
    word found = {0};
    while (self->at < self->end) {
        if (is_letter(self->text[self->at])) {
            found.letters[found.count++ % TARRY_MAX_NDIM] = (uint8_t)self->text[self->at++];
        } else if (!found.has_ellipsis && take(self, "...")) {
            found.has_ellipsis = true;
            found.before_ellipsis = found.count;
        } else if (!take(self, " ")) {
            break;
        }
    }
    return found;
}

static tarry_error *refuse_character(reader *self) {
    const size_t at = self->at;
    const int64_t code = self->text[at];
    if (take(self, "..."))
        return tarry__invalid("subscripts[%zu] starts a second '...' for one array", at);
    if (code < ' ' || code > '~')
        return tarry__invalid("subscripts[%zu] has the code %" PRId64 ", which is no ASCII letter",
                              at, code);
    return tarry__invalid("subscripts[%zu] is '%c', where %s", at, (char)code,
                          code == '.' ? "only '...' may be" : "a letter should be");
}

/* Gives the symbols of the word's `ndim` axes. */
static void spell(const word *self, size_t ndim, uint8_t *symbols) {
    const size_t first = self->before_ellipsis, end = first + ndim - self->count;
    for (size_t axis = 0, letter = 0; axis < ndim; axis++)
        symbols[axis] =
            axis >= first && axis < end ? (uint8_t)(end - 1 - axis) : self->letters[letter++];
}

/* A length of 1 broadcasts, but not within one operand. */
static tarry_error *note_axis(reader *self, const tarry__view *operands, size_t index,
                              const uint8_t *symbols, size_t axis) {
    const tarry__view *x = &operands[index];
    const uint8_t symbol = symbols[axis];
    const int64_t length = x->shape[axis];
    for (size_t earlier = 0; earlier < axis; earlier++) {
        if (symbols[earlier] == symbol && x->shape[earlier] != length)
            return tarry__invalid("'%c' names axes of different lengths in shape %s of operand %zu",
                                  symbol, TARRY__SHAPE(x), index);
    }
    if (self->symbols[symbol].uses++ == 0 || self->symbols[symbol].length == 1) {
        self->symbols[symbol].length = length;
        self->symbols[symbol].operand = index;
    }
    if (length == 1 || length == self->symbols[symbol].length)
        return NULL;
    const size_t other = self->symbols[symbol].operand;
    const char letter[] = {(char)symbol, '\0'};
    return tarry__invalid("shapes %s and %s of operands %zu and %zu do not broadcast along '%s'",
                          TARRY__SHAPE(&operands[other]), TARRY__SHAPE(x), other, index,
                          is_letter(symbol) ? letter : "...");
}

static tarry_error *read_operand(reader *self, const tarry__view *operands, size_t index,
                                 uint8_t *symbols) {
    const tarry__view *x = &operands[index];
    const word own = read_word(self);
    if (own.has_ellipsis ? own.count > x->ndim : own.count != x->ndim)
        return tarry__invalid("operand %zu has shape %s, but the subscripts name %zu of its axes",
                              index, TARRY__SHAPE(x), own.count);
    if (x->ndim - own.count > self->broadcast_ndim)
        self->broadcast_ndim = x->ndim - own.count;
    spell(&own, x->ndim, symbols);
    tarry_error *error = NULL;
    for (size_t axis = 0; !error && axis < x->ndim; axis++)
        error = note_axis(self, operands, index, symbols, axis);
    return error;
}

/* Checks the form of the whole text, and leaves the reader where it was. */
static tarry_error *check_form(reader *self, size_t count) {
    size_t words = 0;
    do {
        read_word(self);
        words++;
    } while (take(self, ","));
    if (take(self, "->"))
        read_word(self);
    if (self->at < self->end)
        return refuse_character(self);
    self->at = 0;
    return words == count ? NULL
                          : tarry__invalid("the subscripts are for %zu operand%s, but it got %zu",
                                           words, words == 1 ? "" : "s", count);
}

/* The ellipsis, and then the letters that come only once, in their order. */
static word implied_output(const reader *self) {
    word output = {.has_ellipsis = true};
    for (int letter = 'A'; letter <= 'z'; letter++) {
        if (self->symbols[letter].uses == 1)
            output.letters[output.count++ % TARRY_MAX_NDIM] = (uint8_t)letter;
    }
    return output;
}

static tarry_error *read_output(reader *self, uint8_t *symbols, size_t *ndim) {
    const word output = take(self, "->") ? read_word(self) : implied_output(self);
    if (!output.has_ellipsis && self->broadcast_ndim > 0)
        return tarry__invalid(
            "the output needs a '...' for the axes that it stands for in the operands");
    *ndim = output.count + self->broadcast_ndim;
    if (*ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", *ndim,
                             TARRY_MAX_NDIM);
    bool is_named[SYMBOLS] = {0};
    for (size_t i = 0; i < output.count; i++) {
        const uint8_t letter = output.letters[i];
        if (is_named[letter] || self->symbols[letter].uses == 0)
            return tarry__invalid("'%c' is in the output %s", letter,
                                  is_named[letter] ? "twice" : "but in no operand");
        is_named[letter] = true;
    }
    spell(&output, *ndim, symbols);
    return NULL;
}

static tarry_error *give_labels(tarry__subscripts *self, const reader *read, const uint8_t *output,
                                uint8_t *label_of) {
    bool has_label[SYMBOLS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->output_ndim + SYMBOLS; i++) {
        const size_t symbol = i < self->output_ndim ? output[i] : i - self->output_ndim;
        if (has_label[symbol] || read->symbols[symbol].uses == 0)
            continue;
        if (count == TARRY__MAX_LABELS)
            return tarry__errorf(TARRY_ERR_LIMIT,
                                 "the letters and the axes of '...' are more than the limit of %d",
                                 TARRY__MAX_LABELS);
        has_label[symbol] = true;
        self->lengths[count] = read->symbols[symbol].length;
        label_of[symbol] = (uint8_t)count++;
    }
    return NULL;
}

tarry_error *tarry__subscripts_read(tarry__subscripts *self, const tarry_value *text,
                                    const tarry__view *operands, size_t count,
                                    tarry__axis_labels *labels) {
    reader read = {.text = text->list, .end = text->count};
    uint8_t output[TARRY_MAX_NDIM] = {0}, label_of[SYMBOLS] = {0};
    tarry_error *error = check_form(&read, count);
    for (size_t i = 0; !error && i < count; i++) {
        error = read_operand(&read, operands, i, labels[i].of_axis);
        take(&read, ",");
    }
    if (!error)
        error = read_output(&read, output, &self->output_ndim);
    if (!error)
        error = give_labels(self, &read, output, label_of);
    for (size_t i = 0; !error && i < count; i++) {
        for (size_t axis = 0; axis < operands[i].ndim; axis++)
            labels[i].of_axis[axis] = label_of[labels[i].of_axis[axis]];
    }
    return error;
}
