/* Moves a bundle of planes (micro/conv/bundle_loops.h) through a small buffer, in bands.
 *
 * A row is one step along the window's first axis that is not trivial, and a band is some rows of
 * outputs. Its buffer has the rows of the padded input that they see. */
#ifndef TARRY_KERNELS_CONV_BANDS_H
#define TARRY_KERNELS_CONV_BANDS_H

#include "ndarray/kernels/micro/conv/bundle_loops.h"

/* Sizes count vectors. */
typedef struct {
    const tarry__bundle_loops *loops;
    tarry__window window;
    int64_t size, vector_bytes; /* the first is that of an element, in bytes too */
    int axis;
    int64_t pitches[TARRY__WINDOW_AXES]; /* in the buffer */
    int64_t row_inputs, row_outputs;
    int64_t height, rows; /* the rows of outputs in a band, and of the buffer */
    int64_t count, taps;
} tarry__banding;

/* Gives false if even one row of outputs needs too large a buffer, as under vast padding. The bands
 * follow from the window alone. */
bool tarry__plan_bands(tarry__banding *plan, const tarry__window *window, tarry_dtype dtype);

/* One thread's buffers and lists. */
typedef struct {
    const tarry__banding *plan;
    tarry__slide_kind kind;
    tarry__bundle_band band;
    char *sums;      /* a second buffer, for what is spread */
    void *padding;   /* a vector */
    void *bias;      /* another */
    int32_t *places; /* of the inputs in the buffer's rows */
    int32_t *order;  /* of dense weights among the band's, if the taps descend */
    double *facts;
    int64_t index, described; /* the current band, and the one that the facts are of */
    int64_t inputs[TARRY__MOST_LANES], outputs[TARRY__MOST_LANES]; /* where the planes start */
} tarry__bands;

size_t tarry__bands_scratch_size(const tarry__banding *plan);

/* The taps go down each column as in slide.h if `descends`, and otherwise along each row. The bias
 * and the weights start as zeros. */
void tarry__bands_open(tarry__bands *self, const tarry__banding *plan, tarry__slide_kind kind,
                       bool descends, void *scratch);

/* Takes the bundle that starts at that plane. The last is filled up with repeats. */
void tarry__bands_take(tarry__bands *self, int64_t first, int64_t planes);

/* Moves to a band. Past the last, bands have no outputs. */
void tarry__bands_seek(tarry__bands *self, int64_t index);

/* These take the start of all planes. */
void tarry__bands_load_input(const tarry__bands *self, const void *from);
void tarry__bands_load_values(const tarry__bands *self, const void *from);
void tarry__bands_store_values(const tarry__bands *self, void *to);

/* Bands spread in order, into sums that start as the bias. This stores the rows that no later band
 * adds to, and moves the others up. It gives false once the whole input is stored. */
void tarry__bands_start_sums(const tarry__bands *self);
bool tarry__bands_store_sums(const tarry__bands *self, void *to);

#endif
