/* The public calls on trees. The ranks first agree on the tree. Then its arrays go in parcels: a
 * large one by itself, and small ones of one dtype joined into a vector.
 *
 * The last arrays go first, since those are the gradients that a backward pass finishes first. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/ops.h>

#include "distributed/call.h"
#include "distributed/submit.h"

/* Past the first, copying an array costs more than a message of its own. */
enum {
    SMALL_BYTES = 128 << 10,
    PARCEL_BYTES = 1 << 20
};

typedef struct {
    tarry_array *array; /* borrowed from the tree */
    size_t parcel;
} member;

typedef struct {
    size_t first, count; /* among the sorted arrays */
    int64_t size;
    tarry_array *from; /* owned by the scope; NULL where a rank only receives */
} parcel;

/* Each list has room for as many as the tree has nodes. */
typedef struct {
    tarry__comm_call call;
    tarry_tree *tree;
    tarry_scope *scope;
    tarry__card card;
    size_t node_count, array_count, parcel_count;
    tarry_node_id *queue; /* the nodes in the order of the walk */
    size_t *places;       /* for each node, its place in the queue plus 1, or 0 */
    member *members;
    tarry_array **sorted; /* by parcel */
    parcel *parcels;
} shipment;

static tarry_error *queue_children(shipment *self, tarry_node_id parent, size_t count,
                                   size_t *end) {
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        tarry_node_id child = TARRY_NO_NODE;
        tarry_error *error = tarry_tree_child(self->tree, parent, i, &name, &child);
        if (error)
            return error;
        if (child >= self->node_count)
            return tarry_error_create(TARRY_ERR_INVALID, "the tree grew during the call");
        if (self->places[child] == 0) {
            self->queue[*end] = child;
            self->places[child] = ++*end;
        }
        tarry__card_mix(&self->card, name, name ? strlen(name) + 1 : 0);
        tarry__card_mix_number(&self->card, (int64_t)self->places[child]);
    }
    return NULL;
}

/* Goes breadth first, and puts all but the nodes' ids and the other leaves' values on the card. */
static tarry_error *find_arrays(shipment *self) {
    tarry_error *error = NULL;
    int64_t elements = 0;
    size_t end = self->node_count > 0;
    self->places[TARRY_ROOT] = 1;
    for (size_t next = 0; !error && next < end; next++) {
        tarry_node node = {.size = sizeof node};
        if ((error = tarry_tree_describe(self->tree, self->queue[next], &node)))
            return error;
        tarry__card_mix_number(&self->card, (int64_t)node.child_count);
        error = queue_children(self, self->queue[next], node.child_count, &end);
        if (error || !node.array)
            continue;
        error = tarry__call_check(&self->call, tarry_array_dtype(node.array));
        tarry__card_mix_type(&self->card, node.array);
        self->members[self->array_count++].array = node.array;
        if (__builtin_add_overflow(elements, tarry_array_size(node.array), &elements))
            elements = INT64_MAX;
    }
    tarry__card_say(&self->card, "a tree of %zu arrays with %" PRId64 " elements",
                    self->array_count, elements);
    return error;
}

static void make_parcels(shipment *self) {
    parcel *open[TARRY_C128 + 1] = {0};
    for (size_t i = self->array_count; i-- > 0;) {
        const tarry_dtype dtype = tarry_array_dtype(self->members[i].array);
        const int64_t size = tarry_array_size(self->members[i].array);
        const int64_t width = (int64_t)tarry_dtype_size(dtype);
        const bool is_small = size <= SMALL_BYTES / width;
        parcel *chosen = is_small ? open[dtype] : NULL;
        if (!chosen || chosen->size + size > PARCEL_BYTES / width)
            chosen = &self->parcels[self->parcel_count++];
        if (is_small)
            open[dtype] = chosen;
        chosen->count++;
        chosen->size += size;
        self->members[i].parcel = (size_t)(chosen - self->parcels);
    }
    for (size_t i = 0, end = 0; i < self->parcel_count; i++)
        self->parcels[i].first = end += self->parcels[i].count;
    for (size_t i = 0; i < self->array_count; i++)
        self->sorted[--self->parcels[self->members[i].parcel].first] = self->members[i].array;
}

static bool gives(const tarry__comm_call *call) {
    return call->operation.kind == TARRY__ALLREDUCE ||
           call->operation.rank == tarry_comm_rank(call->comm);
}

static bool takes(const tarry__comm_call *call) {
    return call->operation.kind == TARRY__ALLREDUCE ||
           call->operation.rank != tarry_comm_rank(call->comm);
}

/* All is read before anything is written, so leaves that share memory are reduced only once. */
static tarry_error *pack(shipment *self) {
    for (size_t i = 0; gives(&self->call) && i < self->parcel_count; i++) {
        parcel *each = &self->parcels[i];
        tarry_array **arrays = self->sorted + each->first;
        each->from = each->count == 1
                         ? tarry_op_clone(self->scope, arrays[0])
                         : tarry_op_concat(self->scope, arrays, each->count, TARRY_NONE);
    }
    return tarry__scope_refusal(self->scope);
}

static void unpack(tarry_scope *scope, tarry_array *const *arrays, size_t count,
                   tarry_array *joined) {
    int64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t stop = start + tarry_array_size(arrays[i]);
        tarry_array *part = tarry_op_slice(scope, joined, 0, start, stop, 1);
        part = tarry__array_on(scope, part, tarry_array_device(arrays[i]));
        tarry_op_copy_into(scope, arrays[i],
                           tarry_op_reshape(scope, part, tarry_array_shape(arrays[i]),
                                            tarry_array_ndim(arrays[i]), TARRY_NONE));
        start = stop;
    }
}

static tarry_error *ship(shipment *self, const parcel *each) {
    tarry_array **arrays = self->sorted + each->first;
    tarry_array *to = takes(&self->call) ? arrays[0] : NULL;
    tarry_scope *scope = tarry_scope_open(self->call.comm->server.engine);
    if (to && each->count > 1)
        to = each->from ? each->from
                        : tarry_op_zeros(scope, &each->size, 1, tarry_array_dtype(arrays[0]));
    tarry_error *error =
        tarry__call_exchange(&self->call, to, each->from, tarry__scope_refusal(scope));
    if (!error && to && each->count > 1)
        unpack(scope, arrays, each->count, to);
    tarry_scope_drop(self->scope, each->from);
    return tarry__first_error(error,
                              tarry__comm_wrap(tarry_scope_close(scope), self->call.function));
}

static tarry_error *prepare(shipment *self) {
    tarry_error *error = self->tree ? tarry__call_check(&self->call, TARRY_NO_DTYPE)
                                    : tarry_error_create(TARRY_ERR_INVALID, "tree is NULL");
    if (error)
        return error;
    const size_t room = (self->node_count = tarry_tree_count(self->tree)) + 1;
    self->queue = calloc(room, sizeof *self->queue);
    self->places = calloc(room, sizeof *self->places);
    self->members = calloc(room, sizeof *self->members);
    self->sorted = calloc(room, sizeof(tarry_array *));
    self->parcels = calloc(room, sizeof *self->parcels);
    tarry__agreement *agreement = self->call.agreement = calloc(1, sizeof *agreement);
    if (agreement)
        agreement->references = 1;
    if (!self->queue || !self->places || !self->members || !self->sorted || !self->parcels ||
        !agreement)
        return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
    tarry__operation_mix(&self->call.operation, &self->card);
    tarry__operation_say(&self->call.operation, &self->card);
    if ((error = tarry_var_create(self->call.comm->server.engine, &agreement->var)) ||
        (error = find_arrays(self)))
        return error;
    make_parcels(self);
    return pack(self);
}

/* Once the first exchange is queued, the other ranks count on all the rest. So after a failure,
 * which may be an interrupt, those are refused, and that does not wait for room. */
static tarry_error *ship_tree(tarry__comm_call call, tarry_tree *tree) {
    tarry_error *error = tarry__comm_check(call.comm, call.function);
    if (error)
        return error;
    shipment self = {call, tree, .scope = tarry_scope_open(call.comm->server.engine)};
    error = prepare(&self);
    tarry__exchange first = {
        {.kind = TARRY__AGREE}, .agreement = error ? NULL : self.call.agreement, .card = self.card};
    error = tarry__exchange_submit(&call.comm->server, &first, error, call.function);
    for (size_t i = 0, count = error ? 0 : self.parcel_count; i < count; i++) {
        if (error)
            tarry_error_release(
                tarry__call_exchange(&self.call, NULL, NULL, tarry_error_retain(error)));
        else
            error = ship(&self, &self.parcels[i]);
    }

    tarry__agreement_release(self.call.agreement);
    free(self.queue);
    free(self.places);
    free(self.members);
    free(self.sorted);
    free(self.parcels);
    return tarry__first_error(error, tarry_scope_close(self.scope));
}

tarry_error *tarry_comm_allreduce_tree(tarry_comm *comm, tarry_tree *tree,
                                       tarry_reduction reduction) {
    return ship_tree(
        (tarry__comm_call){comm, __func__,
                           .operation = {.kind = TARRY__ALLREDUCE, .reduction = reduction}},
        tree);
}

tarry_error *tarry_comm_broadcast_tree(tarry_comm *comm, tarry_tree *tree, int root) {
    return ship_tree(
        (tarry__comm_call){comm, __func__, .operation = {.kind = TARRY__BROADCAST, .rank = root}},
        tree);
}
