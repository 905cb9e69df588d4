/* Finding an op's rule, and setting that of a user's op. Each op is searched for once. */
#include "autograd/rules/table.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/ops/table.h"

/* One list for each family of ops. It ends with a rule that has no name. */
extern const tarry__gradient_rule tarry__elementwise_rules[], tarry__reduction_rules[],
    tarry__movement_rules[], tarry__selection_rules[], tarry__constant_rules[],
    tarry__layer_rules[], tarry__window_rules[];

static const tarry__gradient_rule no_rule;

static const tarry__gradient_rule *search(const char *name) {
    const tarry__gradient_rule *lists[] = {tarry__elementwise_rules, tarry__reduction_rules,
                                           tarry__movement_rules,    tarry__selection_rules,
                                           tarry__constant_rules,    tarry__layer_rules,
                                           tarry__window_rules};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (const tarry__gradient_rule *rule = lists[i]; rule->name; rule++) {
            if (strcmp(rule->name, name) == 0)
                return rule;
        }
    }
    return &no_rule;
}

static _Atomic(const void *) *kept_rule(const tarry_op *op) {
    return ((const tarry__op_row *)op)->gradient_rule;
}

const tarry__gradient_rule *tarry__find_rule(const tarry_op *op) {
    if (!kept_rule(op)) /* a private step of a composed op, which is not in the table */
        return NULL;
    const void *rule = atomic_load_explicit(kept_rule(op), memory_order_acquire);
    if (!rule) {
        const void *found = search(op->name);
        if (atomic_compare_exchange_strong(kept_rule(op), &rule, found))
            rule = found;
    }
    return rule == &no_rule ? NULL : rule;
}

tarry_error *tarry_table_set_rule(const tarry_op *op, tarry_rule_fn rule, void *data) {
    if (!op || !rule)
        return tarry__null_argument(op ? "rule" : "op");
    if (tarry__is_builtin(op))
        return tarry__invalid("%s: '%s' is a built-in op", __func__, op->name);
    tarry__gradient_rule *added = malloc(sizeof *added);
    if (!added)
        return tarry__no_memory();
    const uint8_t all = TARRY__SAVES_INPUTS | TARRY__SAVES_OUTPUTS;
    *added = (tarry__gradient_rule){op->name, rule, {all, all, all}, .data = data};
    tarry__find_rule(op);
    if (atomic_compare_exchange_strong(kept_rule(op), &(const void *){&no_rule}, added))
        return NULL;
    free(added);
    return tarry__invalid("%s: '%s' already has a rule", __func__, op->name);
}
