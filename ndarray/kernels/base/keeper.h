/* A keeper holds the packed copy of a kernel's weights from one call to the next. */
#ifndef TARRY_KERNELS_BASE_KEEPER_H
#define TARRY_KERNELS_BASE_KEEPER_H

#include <stddef.h>
#include <stdint.h>

/* `form` and `variant` tell it apart from any other packing of the same weights. */
typedef struct {
    const void *form;
    int64_t variant;
    size_t size;
    void (*pack)(void *data, void *to);
    void *data;
} tarry__packer;

typedef struct {
    /* Gives the copy, which lasts for this call, and may first have it packed. After NULL, the
     * kernel packs as it goes. A call asks at most once. */
    const void *(*find)(void *context, const tarry__packer *packer);
    void *context;
} tarry__keeper;

#endif
