/* The op table. generate.awk writes its rows from the ops' declarations, and rows.h, which names
 * each as tarry__op_NAME. */
#ifndef TARRY_OPS_TABLE_H
#define TARRY_OPS_TABLE_H

#include "ndarray/ops/op.h"

/* Every tarry_op is the first member of one of these. */
typedef struct {
    tarry_op op;
    const tarry__op_rules *rules;
    _Atomic(const void *)
        *gradient_rule; /* a place for the layer above to keep it; starts as NULL */
    bool is_builtin;
} tarry__op_row;

/* In the order of their names. */
extern const tarry__op_row *const tarry__builtin_ops[];
extern const size_t tarry__builtin_op_count;

static inline const tarry__op_rules *tarry__rules_of(const tarry_op *op) {
    return ((const tarry__op_row *)op)->rules;
}

static inline bool tarry__is_builtin(const tarry_op *op) {
    return ((const tarry__op_row *)op)->is_builtin;
}

/* Adds a row that lasts for the life of the process, unless its name is taken. */
tarry_error *tarry__table_add(const tarry__op_row *row);

#endif
