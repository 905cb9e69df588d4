/* Quantising and dequantising a file's weights, for convert. */
#ifndef TARRY_CLI_RECODE_H
#define TARRY_CLI_RECODE_H

#include "cli/command.h"
#include "cli/progress.h"

typedef struct {
    int64_t bits, group_size; /* 0 bits quantises nothing */
    tarry_dtype dtype;        /* to dequantise to, or TARRY_NO_DTYPE */
    progress bar;             /* over the bytes of the arrays */
    size_t seen, changed;
    uint64_t new_bytes;
} recoder;

/* An array under its name in a file. Both are owned. */
typedef struct {
    char *name;
    tarry_array *array;
    tarry_scheme scheme;
} weight;

/* TARRY_NO_DTYPE for any other name. */
tarry_dtype float_named(const char *name);

/* Reads the command's options. */
void recoder_start(recoder *self, const arguments *given, const tarry_file *from);

static inline bool recoder_has_work(const recoder *self) {
    return self->bits || self->dtype;
}

/* Changes a weight if it is one to change, and waits for that. */
tarry_error *recode(recoder *self, weight *item);

/* Prints what has changed, if the conversion succeeded. */
void recoder_end(const recoder *self, bool succeeded);

#endif
