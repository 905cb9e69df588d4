/* The compiler works out the orders. */
#include "ndarray/kernels/micro/index/lane_orders.h"

#define BELOW(set, lane) __builtin_popcount((set) & ((1 << (lane)) - 1))
#define PLACE(set, lane)                                                                           \
    ((set) >> (lane)&1 ? BELOW(set, lane) : BELOW(set, 8) + BELOW(~(set), lane))
#define AT(set, lane) ((uint32_t)(lane) << 4 * PLACE(set, lane))
#define ORDER(set)                                                                                 \
    (AT(set, 1) | AT(set, 2) | AT(set, 3) | AT(set, 4) | AT(set, 5) | AT(set, 6) | AT(set, 7))
#define FOUR(set) ORDER(set), ORDER((set) + 1), ORDER((set) + 2), ORDER((set) + 3)
#define SIXTEEN(set) FOUR(set), FOUR((set) + 4), FOUR((set) + 8), FOUR((set) + 12)
#define SIXTY_FOUR(set) SIXTEEN(set), SIXTEEN((set) + 16), SIXTEEN((set) + 32), SIXTEEN((set) + 48)

const uint32_t tarry__lane_orders[256] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128),
                                          SIXTY_FOUR(192)};
