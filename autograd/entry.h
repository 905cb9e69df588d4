/* An entry is one op as its gradient rule sees it: the parts of chunks that it read and wrote, and
 * the values that the rule needs. A tape keeps entries, and forward mode uses each at once. */
#ifndef TARRY_AUTOGRAD_ENTRY_H
#define TARRY_AUTOGRAD_ENTRY_H

#include "autograd/rule.h"
#include "ndarray/ops/recorder.h"

/* An input or output of an entry. */
typedef struct {
    struct tarry__tape_node *node;   /* NULL for a constant, and outside a tape */
    struct tarry__tape_node *source; /* in a checkpoint: where its value is found again, or NULL */
    tarry_array *saved;              /* or NULL */
    tarry__view view;                /* with no data */
    int64_t offset, chunk_size;      /* in elements */
} tarry__slot;

typedef struct tarry__tape_entry {
    struct tarry__tape_entry *older;
    const tarry_op *op; /* NULL where a tape began to follow its one slot */
    const tarry__gradient_rule *rule;
    size_t input_count, output_count;
    tarry_value *attrs;
    unsigned saves; /* TARRY__SAVES_ flags */
    bool is_in_place;

    /* For an entry that has to be replayed before its rule can run; see checkpoint.h. */
    struct tarry__region *region;
    struct tarry__tape_entry *next_in_region;

    tarry__slot slots[]; /* the inputs, then the outputs */
} tarry__tape_entry;

/* Its view borrows from the array. */
static inline tarry__slot tarry__slot_of(const tarry_array *array, struct tarry__tape_node *node) {
    return (tarry__slot){
        .node = node,
        .view = tarry__array_describe(array, NULL),
        .offset = array->offset,
        .chunk_size = (int64_t)(array->chunk->variable.bytes / tarry__dtype_size(array->dtype))};
}

/* Whether the rule reads that slot's value. */
bool tarry__entry_needs(const tarry__tape_entry *entry, size_t index);

/* Whether the op's result is of floats before any destination takes it. Integers and bools are
 * constants, wherever they are stored. */
bool tarry__entry_gives_floats(const tarry__tape_entry *entry);

void tarry__entry_free(tarry__tape_entry *entry);

/* An op that has been offered to a recorder. Only older recorders see the ops of its scope. Each
 * function below leaves any error there. */
typedef struct {
    tarry__recorder *recorder;
    tarry_scope *scope;
    const tarry__request *request;
    const tarry__gradient_rule *rule;
    unsigned saves;
    bool has_gradient;         /* some input is followed, and the results are not constants */
    tarry__following *written; /* of the destination, once its write has been counted */
    tarry__tape_entry *entry;  /* owned, or NULL */
    int64_t *room;             /* in the entry, for shapes and lists */
} tarry__offer;

/* A recorder's `record`, given what is its own. */
bool tarry__offer_take(tarry__recorder *recorder, tarry_scope *scope, const tarry__request *request,
                       void (*record)(tarry__offer *offer));

/* Puts the op's name in front of an error, and tells whether the scope is without one. */
bool tarry__offer_check(const tarry__offer *offer, tarry_error *error);

/* Whether the op's results are constants, whatever its inputs. */
static inline bool tarry__offer_is_constant(const tarry__offer *offer) {
    return offer->rule && !offer->rule->fn;
}

void tarry__offer_note_followed_input(tarry__offer *offer, size_t index);

/* Makes the entry, with its inputs described. */
bool tarry__offer_open(tarry__offer *offer);

/* Saves an input, or after the op an output, as a clone that only older recorders follow. */
void tarry__offer_save(tarry__offer *offer, size_t index);

/* Before the op: saves its result, if the rule needs that and the destination may round it. */
void tarry__offer_save_unrounded(tarry__offer *offer);

/* Has the op run, as the write that `written` expects if that is not NULL. Describes its outputs.
 */
bool tarry__offer_pass_on(tarry__offer *offer, tarry__following *written);

/* An input, or after the op an output. */
tarry_array *tarry__offer_operand(const tarry__offer *offer, size_t index);

/* Fails if the chunk has had a write that the recorder has not seen. */
tarry_error *tarry__following_check(const tarry__following *following, const tarry_array *array,
                                    tarry_dtype dtype, const char *role);

#endif
