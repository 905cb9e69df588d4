/* Errors that say which property of an array or a number was wrong. */
#ifndef TARRY_CORE_ERROR_H
#define TARRY_CORE_ERROR_H

#include "engine/base/error.h"

#define tarry__bad_dtype(...) tarry__about(TARRY_ABOUT_DTYPE, tarry__invalid(__VA_ARGS__))
#define tarry__bad_index(...) tarry__about(TARRY_ABOUT_INDEX, tarry__invalid(__VA_ARGS__))
#define tarry__bad_number(...)                                                                     \
    tarry__about(TARRY_ABOUT_NUMBER, tarry__errorf(TARRY_ERR_LIMIT, __VA_ARGS__))

#endif
