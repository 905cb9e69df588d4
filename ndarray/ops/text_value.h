/* Text as an attribute of a typed wrapper: the list of its characters. */
#ifndef TARRY_OPS_TEXT_VALUE_H
#define TARRY_OPS_TEXT_VALUE_H

#include <stdlib.h>

#include "ndarray/ops/attrs.h"
#include "ndarray/ops/scope.h"

/* NULL gives none. So does a lack of memory, which fails the scope. */
static inline tarry_value tarry__text_value_make(tarry_scope *scope, const char *text) {
    if (!scope || !text)
        return (tarry_value){0};
    const size_t length = strlen(text);
    int64_t *characters = calloc(length + 1, sizeof *characters);
    if (!characters) {
        tarry__scope_fail(scope, tarry__no_memory());
        return (tarry_value){0};
    }
    for (size_t i = 0; i < length; i++)
        characters[i] = (unsigned char)text[i];
    return tarry__list_value(characters, length);
}

static inline void tarry__text_value_free(const tarry_value *value) {
    free((void *)value->list);
}

/* Declares a value that lasts to the end of its block. */
#define TARRY__TEXT_VALUE(name, scope, text)                                                       \
    __attribute__((cleanup(tarry__text_value_free))) const tarry_value name =                      \
        tarry__text_value_make(scope, text)

#endif
