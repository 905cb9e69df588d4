/* Copying between structs of different versions. */
#include "engine/base/sized.h"

#include <string.h>

#include "engine/base/error.h"

enum {
    LARGEST_STRUCT = 4096
};

static tarry_error *read_size(const void *given, const char *type, size_t *size) {
    memcpy(size, given, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return tarry__invalid("%s: size is %zu; set it to sizeof(%s)", type, *size, type);
    return NULL;
}

tarry_error *tarry__sized_read(void *ours, size_t our_size, const void *given, const char *type) {
    memset(ours, 0, our_size);
    if (!given)
        return NULL;
    size_t size = 0;
    tarry_error *error = read_size(given, type, &size);
    if (error)
        return error;
    for (size_t i = our_size; i < size; i++) {
        if (((const char *)given)[i])
            return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                                 "%s: a field at byte %zu is set, which Tarry %s does not know",
                                 type, i, tarry_version());
    }
    memcpy(ours, given, size < our_size ? size : our_size);
    return NULL;
}

tarry_error *tarry__sized_write(void *theirs, const void *ours, size_t our_size, const char *type) {
    size_t size = 0;
    tarry_error *error = read_size(theirs, type, &size);
    if (error)
        return error;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return NULL;
}
