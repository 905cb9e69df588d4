/* The text in a .npy header, which gives the dtype, the order and the shape. */
#ifndef TARRY_FORMATS_NUMPY_NPY_DICTIONARY_H
#define TARRY_FORMATS_NUMPY_NPY_DICTIONARY_H

#include <tarry/array.h>

typedef struct {
    char descr[128]; /* a plain dtype without its quotes, or the start of a structured one */
    bool fortran_order;
    size_t ndim;
    int64_t shape[TARRY_MAX_NDIM];
} tarry__npy_dictionary;

/* `text` has a zero after its `size` bytes. Nothing in it is evaluated. */
tarry_error *tarry__npy_parse(tarry__npy_dictionary *dictionary, const char *text, size_t size);

#endif
