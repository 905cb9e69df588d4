/* The windows of convolution and pooling, laid out side by side for their gradient rules.
 *
 * Planes have the axes of the op's input or output: batch, channels and 1 to 3 spatial ones.
 * Patches are a stack with a matrix for each channel, which has a row for each tap and a column for
 * each window. They repeat the input as often as windows overlap, so they are made for one range
 * of windows at a time. */
#ifndef TARRY_AUTOGRAD_RULES_PATCHES_H
#define TARRY_AUTOGRAD_RULES_PATCHES_H

#include "autograd/core/rule.h"
#include "ndarray/kernels/base/window.h"

/* The elements of one range's patches. The products are slower with more. */
#define TARRY__PATCH_ELEMENTS (1 << 18)

/* Some items of the batch, and some of their outputs along each axis. */
typedef struct {
    tarry__window window;
    int64_t batch, channels; /* of the whole input; neither is 0 */
    tarry__range items, outputs[TARRY__WINDOW_AXES];
} tarry__patch_range;

/* The range with every window. There must be at least one. */
tarry__patch_range tarry__whole_patch_range(const tarry__view *x, const tarry__window *window);

/* Calls `visit` for ranges whose patches are small, in an order that depends only on the shapes.
 * What it makes in its scope is given up after each range. */
typedef void (*tarry__patch_range_fn)(tarry_scope *scope, const tarry__patch_range *range,
                                      const void *data);
tarry_error *tarry__for_each_patch_range(tarry_engine *engine, tarry__patch_range whole,
                                         tarry__patch_range_fn visit, const void *data);

/* The range's part of output planes, as patches with one row. */
tarry_array *tarry__patch_range_outputs(tarry_scope *scope, const tarry__patch_range *range,
                                        tarry_array *planes);

/* The patches of input planes, with `padding` for the taps that miss them. */
tarry_array *tarry__take_patches(tarry_scope *scope, const tarry__patch_range *range,
                                 tarry_array *planes, double padding);

/* Adds each element of the patches to its place in input planes. One row stands for all taps. */
void tarry__add_patches(tarry_scope *scope, const tarry__patch_range *range, tarry_array *planes,
                        tarry_array *patches);

#endif
