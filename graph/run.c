/* The public calls that run a graph: from names to a plan, and from its results to the caller's. */
#include <inttypes.h>
#include <stdlib.h>
#include <tarry/ops.h>

#include "engine/base/floats.h"
#include "engine/base/sized.h"
#include "engine/throttle.h"
#include "graph/core/planner.h"
#include "graph/feeds.h"
#include "graph/node/handle.h"
#include "graph/plan/execute.h"
#include "ndarray/ops/rows.h"
#include "ndarray/ops/scope.h"

enum {
    MAX_NAMES = 1 << 28
};

typedef struct {
    tarry_scope *scope;
    tarry_graph *graph;
    const tarry_graph_data *given;
    size_t given_count;
    const char *const *names;
    size_t count;
    int64_t timeout;
    tarry_graph_run_options options;
    bool needs_tensors;
    tarry_graph_data *outputs;

    tarry__feeds feeds;
    tarry__graph_value **requested; /* in one block with `results` */
    tarry_array **results;
} request;

static tarry_error *find_outputs(request *self) {
    const tarry__growable *defaults = &self->graph->roles[TARRY_GRAPH_OUTPUTS];
    if (!self->names && self->count != defaults->count)
        return tarry__invalid("the graph has %zu outputs, but count is %zu", defaults->count,
                              self->count);
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < self->count; i++) {
        if (self->names)
            error =
                tarry__graph_look_up(self->graph, self->names[i], "compute", &self->requested[i]);
        else
            self->requested[i] = tarry__graph_values(defaults)[i];
    }
    return error;
}

static bool was_placed(const tarry__graph_value *value) {
    return value->producer && value->producer->op == &tarry__op_to_device.op;
}

/* A tensor may be a feed, a weight, a constant of the plan, or a view of any of them or of another
 * result. A clone sets it apart at no cost, and through an op a tape follows it. */
static tarry_array *set_apart(tarry_scope *scope, tarry_array *tensor, tarry_device device) {
    if (device && !tensor->variable->device)
        return tarry_op_to_device(scope, tensor, device);
    return tensor->is_dense ? tarry_op_clone(scope, tensor) : tarry_op_copy(scope, tensor);
}

/* A new sequence, which the scope owns, keeps the list of the items for the caller. */
static tarry_graph_data hand_over(tarry_scope *scope, tarry_array *result, tarry_device device) {
    tarry_graph_data data = tarry__data_of(result);
    if (data.kind != TARRY_GRAPH_SEQUENCE) {
        data.array = data.array ? set_apart(scope, data.array, device) : NULL;
        return data;
    }
    tarry_array **items = calloc(data.count + 1, sizeof(tarry_array *));
    if (!items)
        tarry__scope_fail(scope, tarry__no_memory());
    for (size_t i = 0; items && i < data.count; i++)
        items[i] = set_apart(scope, data.items[i], device);
    data = tarry__data_of(tarry__sequence_create(scope, items, data.count));
    free(items);
    return data;
}

static tarry_error *hand_over_all(request *self, tarry__graph_run *run) {
    for (size_t i = 0; i < self->count; i++) {
        const tarry__graph_value *value = self->requested[i];
        tarry_array *result = self->results[i];
        if (self->needs_tensors && tarry__is_handle(result))
            tarry__scope_fail(run->scope,
                              tarry__invalid("'%s' is %s, which needs tarry_graph_run_with",
                                             value->name,
                                             tarry__kind_text(tarry__data_of(result).kind)));
        self->outputs[i] =
            hand_over(run->scope, result, was_placed(value) ? TARRY_CPU : run->device);
        self->outputs[i].name = value->name;
        tarry_array_release(result);
    }
    return tarry__graph_run_take_error(run, NULL);
}

/* `owned` is what the scope had before the handles of the feeds. */
static tarry_error *compute(request *self, size_t owned) {
    tarry_scope *scope = self->scope;
    tarry__feeds *feeds = &self->feeds;
    const uint64_t now = tarry__now();
    tarry__graph_run run = {.scope = scope,
                            .device = feeds->device,
                            .is_taped = scope->recorder || feeds->is_recorded,
                            .timeout = self->timeout,
                            .throttle = tarry__throttle_start(scope->engine),
                            .deadline = now + (uint64_t)self->timeout,
                            .next_check = now + TARRY__INTERRUPT_PERIOD,
                            .generator = self->options.generator};
    TARRY__ON_DEVICE(scope, TARRY_CPU);
    tarry__graph_plan_key key = {feeds->values, feeds->count, self->requested,
                                 self->count,   run.is_taped, run.device};
    tarry__graph_plan *plan = NULL;
    tarry_error *error = tarry__graph_run_take_error(&run, NULL);
    if (!error && !(error = tarry__graph_plan_get(self->graph, &key, &run, &plan))) {
        for (size_t i = 0; i < feeds->count; i++)
            tarry_array_retain(feeds->arrays[i]);
        tarry__scope_drop_since(scope, owned, NULL, 0);
        error = tarry__graph_plan_execute(&run, plan, feeds->arrays, self->results);
    }
    if (!error)
        error = hand_over_all(self, &run);
    tarry__graph_plan_release(plan);
    tarry_generator_release(run.spare_generator);
    free(run.scratch.items);
    return error;
}

static tarry_error *serve(request *self) {
    if (!(self->requested = calloc(2 * self->count + 1, sizeof(tarry__graph_value *))))
        return tarry__no_memory();
    self->results = (tarry_array **)(self->requested + self->count);
    const size_t owned = self->scope->count;
    tarry__mutex_lock(&self->graph->mutex);
    tarry_error *error =
        tarry__feeds_find(&self->feeds, self->scope, self->graph, self->given, self->given_count);
    if (!error)
        error = find_outputs(self);
    tarry__mutex_unlock(&self->graph->mutex);
    if (!error)
        error = compute(self, owned);
    if (error)
        tarry__scope_drop_since(self->scope, owned, NULL, 0);
    free(self->feeds.values);
    free(self->requested);
    return error;
}

static tarry_error *check_arguments(const request *self, const void *feeds, const void *outputs) {
    const bool lacks_feeds = self->given_count > 0 && !feeds;
    if (!self->graph || lacks_feeds || (self->count > 0 && !outputs))
        return tarry__invalid("%s is NULL", !self->graph  ? "graph"
                                            : lacks_feeds ? "feeds"
                                                          : "outputs");
    if (self->graph->engine != self->scope->engine)
        return tarry__engine_mismatch(self->graph->engine, "graph", "it");
    if (self->timeout < TARRY_FOREVER)
        return tarry__invalid("the timeout %" PRId64 " is negative, and not TARRY_FOREVER",
                              self->timeout);
    if (self->given_count > MAX_NAMES || self->count > MAX_NAMES)
        return tarry__errorf(TARRY_ERR_LIMIT, "a run has at most %d feeds, and as many outputs",
                             MAX_NAMES);
    return NULL;
}

static bool may_begin(tarry_scope *scope, const char *function) {
    return scope && !scope->error &&
           tarry__scope_check(scope, tarry__engine_check(scope->engine, function));
}

static bool end(tarry_scope *scope, tarry_error *error, const char *function) {
    return tarry__scope_check(scope, error ? tarry__error_wrap(error, "%s", function) : NULL);
}

bool tarry_graph_run_with(tarry_scope *scope, tarry_graph *graph, const tarry_graph_data *feeds,
                          size_t feed_count, const char *const *names, size_t count,
                          int64_t timeout, const tarry_graph_run_options *options,
                          tarry_graph_data *outputs) {
    TARRY__DEFAULT_FLOATS;
    TARRY__WITH_PRIORITY_OF(scope);
    bool done = may_begin(scope, __func__);
    if (done) {
        request self = {scope, graph, feeds, feed_count, names, count, timeout, .outputs = outputs};
        tarry_error *error = check_arguments(&self, feeds, outputs);
        if (!error)
            error = tarry__sized_read(&self.options, sizeof self.options, options,
                                      "tarry_graph_run_options");
        done = end(scope, error ? error : serve(&self), __func__);
    }
    for (size_t i = 0; !done && outputs && count <= MAX_NAMES && i < count; i++)
        outputs[i] = (tarry_graph_data){0};
    return done;
}

static tarry_error *serve_tensors(request *self, const tarry_graph_feed *feeds,
                                  tarry_array **outputs) {
    tarry_graph_data *data = calloc(self->given_count + self->count + 1, sizeof *data);
    if (!data)
        return tarry__no_memory();
    for (size_t i = 0; i < self->given_count; i++)
        data[i] = (tarry_graph_data){.name = feeds[i].name, .array = feeds[i].array};
    self->given = data;
    self->outputs = data + self->given_count;
    tarry_error *error = serve(self);
    for (size_t i = 0; i < self->count; i++)
        outputs[i] = self->outputs[i].array;
    free(data);
    return error;
}

bool tarry_graph_run(tarry_scope *scope, tarry_graph *graph, const tarry_graph_feed *feeds,
                     size_t feed_count, const char *const *names, size_t count, int64_t timeout,
                     tarry_array **outputs) {
    TARRY__DEFAULT_FLOATS;
    TARRY__WITH_PRIORITY_OF(scope);
    bool done = may_begin(scope, __func__);
    if (done) {
        request self = {scope, graph, NULL,    feed_count,
                        names, count, timeout, .needs_tensors = true};
        tarry_error *error = check_arguments(&self, feeds, outputs);
        done = end(scope, error ? error : serve_tensors(&self, feeds, outputs), __func__);
    }
    for (size_t i = 0; !done && outputs && count <= MAX_NAMES && i < count; i++)
        outputs[i] = NULL;
    return done;
}
