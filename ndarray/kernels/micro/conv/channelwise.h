/* Blocks in which each column comes from one channel alone: depthwise filters and pooling on
 * channels-last memory. They give the very bits of window_loops.h, if their taps come in its order:
 * down each column of the window in turn. */
#ifndef TARRY_KERNELS_MICRO_CONV_CHANNELWISE_H
#define TARRY_KERNELS_MICRO_CONV_CHANNELWISE_H

#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/simd/isa_name.h"

/* A segment is one tap, and points at as many channels as the block has columns, which may be any
 * number. All of its rows must be valid, however few the block has. The panel has a row of weights
 * for each tap. Nothing accumulates. */
typedef struct {
    tarry__panel_block block;
    tarry__slide_kind kind;
    const float *bias;                 /* where a weighted sum starts, or NULL */
    float divisors[TARRY__BLOCK_ROWS]; /* of a mean */
} tarry__channel_block;

void TARRY__ISA_NAME(tarry__slide_block)(const tarry__channel_block *self);

/* Outputs along one line of a depthwise filter of 3 x 3 adjacent taps. Neighbouring windows share
 * their loads, and the weights stay in registers. Strides count elements. */
typedef struct {
    const float *lines[3]; /* that the windows see, or NULL for padding */
    int64_t length, pitch; /* of those: their positions, and the stride of these */
    int64_t start, step;   /* the position of the first window, and 1 or 2 to the next */
    const float *panel, *bias;
    int64_t panel_stride;
    float *out;
    int64_t out_stride, count, columns;
    uintptr_t ahead[2]; /* any addresses: `step` lines, which are prefetched meanwhile */
    tarry__block_activation *activation; /* without a residual, or NULL */
} tarry__channel_line;

void TARRY__ISA_NAME(tarry__slide_line)(const tarry__channel_line *self);

#endif
