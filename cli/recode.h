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

typedef struct {
    const char *name;   /* as in the file */
    tarry_array *array; /* owned */
    tarry_scheme scheme;
} weight;

/* The length of an entry's name without the suffix of its scheme. */
size_t stem_length(const tarry_file_entry *entry);

/* The suffix of a scheme, with its dot, or no text for none. */
typedef struct {
    char text[32];
} suffix;

suffix suffix_of(tarry_scheme scheme);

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
