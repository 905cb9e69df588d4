/* The maps that follow a product or a layer which keeps its own tiles: the pipeline's head.
 *
 * The next pass is its epilogue if that can run while the head is still at work. A result of that
 * pass then lends its memory to the head's, if nobody else needs the latter. */
#ifndef TARRY_PLAN_EPILOGUE_H
#define TARRY_PLAN_EPILOGUE_H

#include "ndarray/plan/blueprint.h"

/* For a blueprint that is not tiled. */
void tarry__find_epilogue(tarry__blueprint *self);

#endif
