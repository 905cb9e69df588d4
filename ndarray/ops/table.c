/* Looking ops up. Users' ops follow the built-in ones, in slots that are filled once and in order,
 * so that neither a lookup nor a fork has a lock to mind. */
#include "ndarray/ops/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_USER_OPS = 4096
};

static _Atomic(const tarry__op_row *) user_ops[MAX_USER_OPS];

const tarry_op *tarry_table_at(size_t index) {
    if (index < tarry__builtin_op_count)
        return &tarry__builtin_ops[index]->op;
    index -= tarry__builtin_op_count;
    const tarry__op_row *row = index < MAX_USER_OPS ? atomic_load(&user_ops[index]) : NULL;
    return row ? &row->op : NULL;
}

static int compare_name(const void *name, const void *row) {
    return strcmp(name, (*(const tarry__op_row *const *)row)->op.name);
}

static const tarry_op *find_builtin(const char *name) {
    const tarry__op_row *const *row = bsearch(name, tarry__builtin_ops, tarry__builtin_op_count,
                                              sizeof(const tarry__op_row *), compare_name);
    return row ? &(*row)->op : NULL;
}

const tarry_op *tarry_table_find(const char *name) {
    const tarry_op *op = name ? find_builtin(name) : NULL;
    if (op || !name)
        return op;
    size_t index = tarry__builtin_op_count;
    while ((op = tarry_table_at(index)) && strcmp(op->name, name) != 0)
        index++;
    return op;
}

bool tarry_table_has_gradient(const tarry_op *op) {
    if (!op || op->flags & TARRY_OP_CONSTANT)
        return false;
    return tarry__is_builtin(op) || atomic_load(((const tarry__op_row *)op)->gradient_rule);
}

tarry_error *tarry__table_add(const tarry__op_row *row) {
    bool taken = find_builtin(row->op.name);
    for (size_t slot = 0; !taken && slot < MAX_USER_OPS; slot++) {
        const tarry__op_row *other = NULL;
        if (atomic_compare_exchange_strong(&user_ops[slot], &other, row))
            return NULL;
        taken = strcmp(other->op.name, row->op.name) == 0;
    }
    if (taken)
        return tarry__invalid("there already is an op named '%s'", row->op.name);
    return tarry__errorf(TARRY_ERR_LIMIT, "the table already has the limit of %d registered ops",
                         MAX_USER_OPS);
}
