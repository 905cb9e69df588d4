/* Ops whose results a tape takes for constants. Those that give bools or integers are here because
 * they can be written into an array of floats. */
#include "autograd/core/rule.h"

const tarry__gradient_rule tarry__constant_rules[] = {
    {.name = "all"},           {.name = "any"},         {.name = "argmax"},
    {.name = "argmin"},        {.name = "argsort"},     {.name = "ceil"},
    {.name = "count_nonzero"}, {.name = "equal"},       {.name = "floor"},
    {.name = "floor_divide"},  {.name = "greater"},     {.name = "greater_equal"},
    {.name = "isfinite"},      {.name = "isin"},        {.name = "isinf"},
    {.name = "isnan"},         {.name = "less"},        {.name = "less_equal"},
    {.name = "logical_and"},   {.name = "logical_not"}, {.name = "logical_or"},
    {.name = "logical_xor"},   {.name = "not_equal"},   {.name = "round"},
    {.name = "searchsorted"},  {.name = "sign"},        {.name = "signbit"},
    {.name = "stop_gradient"}, {.name = "trunc"},       {0},
};
