/* Finding an op's rule, and setting that of a user's op. A row keeps its rule. */
#include "autograd/rules/table.h"

#include <stdlib.h>
#include <uv.h>

#include "ndarray/ops/table.h"

/* One list for each family of ops. It ends with a rule that has no row. */
#define FAMILY(name) extern const tarry__gradient_rule tarry__##name##_rules[];
#include "autograd/rules/families.h"
#undef FAMILY

static const tarry__gradient_rule *const lists[] = {
#define FAMILY(name) tarry__##name##_rules,
#include "autograd/rules/families.h"
};

static void give_rows_their_rules(void) {
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (const tarry__gradient_rule *rule = lists[i]; rule->row; rule++)
            atomic_store(rule->row->gradient_rule, rule);
    }
}

static _Atomic(const void *) *kept_rule(const tarry_op *op) {
    return ((const tarry__op_row *)op)->gradient_rule;
}

/* A private step of a composed op is not in the table, and has no place for a rule. */
const tarry__gradient_rule *tarry__find_rule(const tarry_op *op) {
    static const tarry__gradient_rule constant;
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, give_rows_their_rules);
    if (op->flags & TARRY_OP_CONSTANT)
        return &constant;
    return kept_rule(op) ? atomic_load_explicit(kept_rule(op), memory_order_acquire) : NULL;
}

tarry_error *tarry_table_set_rule(const tarry_op *op, tarry_rule_fn rule, void *data) {
    if (!op || !rule)
        return tarry__null_argument(op ? "rule" : "op");
    if (tarry__is_builtin(op))
        return tarry__invalid("%s: '%s' is a built-in op", __func__, op->name);
    if (op->flags & TARRY_OP_CONSTANT)
        return tarry__invalid("%s: '%s' is declared to have no gradient", __func__, op->name);
    tarry__gradient_rule *added = malloc(sizeof *added);
    if (!added)
        return tarry__no_memory();
    const uint8_t all = TARRY__SAVES_INPUTS | TARRY__SAVES_OUTPUTS;
    *added = (tarry__gradient_rule){(const tarry__op_row *)op, rule, {all, all, all}, .data = data};
    if (atomic_compare_exchange_strong(kept_rule(op), &(const void *){NULL}, added))
        return NULL;
    free(added);
    return tarry__invalid("%s: '%s' already has a rule", __func__, op->name);
}
