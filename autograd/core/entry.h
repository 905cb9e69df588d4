/* An entry is one op as its gradient rule sees it: the parts of chunks that it read and wrote, and
 * the values that the rule needs. A tape keeps entries, and forward mode uses each at once. */
#ifndef TARRY_AUTOGRAD_CORE_ENTRY_H
#define TARRY_AUTOGRAD_CORE_ENTRY_H

#include "autograd/core/rule.h"
#include "autograd/core/tape_node.h"

/* An input or output of an entry. */
typedef struct {
    tarry__tape_node *node;     /* NULL for a constant, and outside a tape */
    tarry__tape_node *source;   /* in a checkpoint: where its value is found again, or NULL */
    tarry_array *saved;         /* or NULL */
    tarry__view view;           /* with no data */
    int64_t offset, chunk_size; /* in elements */
    tarry_device device;
} tarry__tape_operand;

typedef struct {
    tarry__link link;   /* in its tape */
    const tarry_op *op; /* NULL where a tape began to follow its one operand */
    const tarry__gradient_rule *rule;
    size_t input_count, output_count;
    tarry_value *attrs;
    unsigned saves;      /* TARRY__SAVES_ flags */
    tarry_device device; /* of the call, on which its rule runs too */
    bool is_in_place;
    bool has_real_result; /* which its destination may hold as complex numbers */

    /* For an entry that has to be replayed before its rule can run; see reverse/checkpoint.h. */
    tarry__region *region;
    tarry__link in_region;

    tarry__tape_operand operands[]; /* the inputs, then the outputs */
} tarry__tape_entry;

/* Its view borrows from the array. */
static inline tarry__tape_operand tarry__tape_operand_of(const tarry_array *array,
                                                         tarry__tape_node *node) {
    return (tarry__tape_operand){
        .node = node,
        .view = tarry__array_describe(array, NULL),
        .offset = array->offset,
        .chunk_size = (int64_t)(array->chunk->variable.bytes / tarry__dtype_size(array->dtype)),
        .device = (tarry_device)array->variable->device};
}

/* Whether an array that stands for an input has to go to the entry's GPU. What a rule makes of a
 * number may no longer be one. */
static inline bool tarry__tape_entry_moves(const tarry__tape_entry *entry,
                                           const tarry_array *input) {
    return entry->device && input && !input->variable->device &&
           !tarry__array_is_lone_number(input) && !(entry->rule && entry->rule->is_custom);
}

/* Such an array, where the entry's op and rule can use it. */
static inline tarry_array *
tarry__tape_entry_input(tarry_scope *scope, const tarry__tape_entry *entry, tarry_array *input) {
    return tarry__tape_entry_moves(entry, input) ? tarry_op_to_device(scope, input, entry->device)
                                                 : input;
}

/* Whether the rule reads that operand's value. */
bool tarry__tape_entry_needs(const tarry__tape_entry *entry, size_t index);

void tarry__tape_entry_free(tarry__tape_entry *entry);

#endif
