/* A user's op that declares itself a map: the mean of two float32 arrays. It fails on a 666. */
#ifndef TARRY_TESTS_NDARRAY_PLAN_USER_MAP_H
#define TARRY_TESTS_NDARRAY_PLAN_USER_MAP_H

#include <tarry/tarry.h>

/* It is registered at the first call, which no other thread may make at the same time. */
const tarry_op *midpoint_op(void);

/* NULL after a refusal. */
tarry_array *midpoint(tarry_scope *scope, tarry_array *a, tarry_array *b);

#endif
