/* A program that runs a strip at a time, as an epilogue (base/epilogue.h). */
#ifndef TARRY_KERNELS_MAP_STRIPS_H
#define TARRY_KERNELS_MAP_STRIPS_H

#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/map/routine.h"

typedef struct {
    tarry__listing listing;
    tarry__routine routine;
    int64_t line;   /* so many rows lie evenly apart in every view */
    bool is_turned; /* memory runs down the columns */
    size_t outer_count;
    size_t outer_backs[TARRY_MAX_NDIM]; /* the axes that count lines, each from the last */
    int64_t row_strides[TARRY__MAX_LISTED_VIEWS], column_strides[TARRY__MAX_LISTED_VIEWS];
} tarry__strip_program;

/* It borrows the steps, whose stores are not empty, and cannot move. Gives false, and needs no
 * closing, if the strips would be too narrow to pay. */
bool tarry__strip_program_open(tarry__strip_program *self, tarry__code_cache *code,
                               const tarry__step *steps, size_t count, size_t column_axis);

/* Any number of threads may call this at once, for strips that are apart. */
void tarry__strip_program_run(const tarry__strip_program *self, tarry__strip strip);

void tarry__strip_program_close(const tarry__strip_program *self);

#endif
