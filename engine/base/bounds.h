/* The smaller and the larger of two numbers of any type. An argument may be evaluated twice. */
#ifndef TARRY_ENGINE_BASE_BOUNDS_H
#define TARRY_ENGINE_BASE_BOUNDS_H

#define TARRY__MIN(a, b) ((a) < (b) ? (a) : (b))
#define TARRY__MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
