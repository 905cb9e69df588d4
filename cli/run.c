/* Loads a model and its inputs, runs it, and prints or saves its values. */
#include "cli/run.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tarry_engine *engine;
    tarry_graph *graph;
    tarry_graph_feed *feeds; /* whose arrays are owned */
    size_t feed_count;
    const char **names;
    tarry_array **results;
    size_t count;
} job;

/* Names and paths may both hold '=', so the word is cut after the longest name that fits. */
static const char *name_before_file(tarry_graph *graph, const char *word) {
    static const tarry_graph_role roles[] = {TARRY_GRAPH_INPUTS, TARRY_GRAPH_WEIGHTS,
                                             TARRY_GRAPH_COMPUTED};
    const char *longest = "";
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        for (size_t j = 0, count = tarry_graph_count(graph, roles[i]); j < count; j++) {
            tarry_graph_value value = {.size = sizeof value, .name = ""};
            tarry_error_release(tarry_graph_describe(graph, roles[i], j, &value));
            size_t length = strlen(value.name);
            if (strncmp(word, value.name, length) == 0 && word[length] == '=' &&
                length > strlen(longest))
                longest = value.name;
        }
    }
    return *longest ? longest : NULL;
}

static tarry_error *unknown_name(const char *word) {
    char *message = NULL;
    if (asprintf(&message, "--input %s: the model has no value '%.*s' to feed", word,
                 (int)(strrchr(word, '=') - word), word) < 0)
        return out_of_memory();
    tarry_error *error = tarry_error_create(TARRY_ERR_INVALID, message);
    free(message);
    return error;
}

static tarry_error *load_feeds(job *self, const word_list *words) {
    if (!(self->feeds = calloc(words->count + 1, sizeof *self->feeds)))
        return out_of_memory();
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < words->count; i++) {
        const char *word = words->items[i];
        tarry_graph_feed *feed = &self->feeds[self->feed_count++];
        feed->name = name_before_file(self->graph, word);
        error = feed->name
                    ? tarry_array_load(self->engine, word + strlen(feed->name) + 1, 0, &feed->array)
                    : unknown_name(word);
    }
    return error;
}

/* A file holds each name once, though a model or a command line may repeat it. */
static tarry_error *choose_outputs(job *self, const word_list *words) {
    size_t count =
        words->count ? words->count : tarry_graph_count(self->graph, TARRY_GRAPH_OUTPUTS);
    self->names = calloc(count + 1, sizeof *self->names);
    self->results = calloc(count + 1, sizeof(tarry_array *));
    if (!self->names || !self->results)
        return out_of_memory();
    json_t *seen = json_object();
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++) {
        tarry_graph_value value = {.size = sizeof value};
        if (words->count > 0)
            value.name = words->items[i];
        else
            error = tarry_graph_describe(self->graph, TARRY_GRAPH_OUTPUTS, i, &value);
        if (error || json_object_get(seen, value.name))
            continue;
        self->names[self->count++] = value.name;
        if (json_object_set_new_nocheck(seen, value.name, json_true()) != 0)
            error = out_of_memory();
    }
    json_decref(seen);
    return error;
}

static tarry_error *compute(job *self, tarry_scope *scope, const char *trace) {
    tarry_error *error = trace ? tarry_trace_start(self->engine, trace) : NULL;
    if (error)
        return error;
    if (tarry_graph_run(scope, self->graph, self->feeds, self->feed_count, self->names, self->count,
                        TARRY_FOREVER, self->results))
        error = tarry_wait_all(self->engine, TARRY_FOREVER);
    else
        error = tarry_scope_reset(scope);
    tarry_error *of_trace = trace ? tarry_trace_stop(self->engine) : NULL;
    if (!error)
        return of_trace;
    tarry_error_release(of_trace);
    return error;
}

tarry_error *run_model(const arguments *given) {
    const word_list *values = given->values;
    job self = {.engine = given->engine};
    tarry_scope *scope = tarry_scope_open(given->engine);
    tarry_graph_options options = {.size = sizeof options,
                                   .flags = given->has_option ? TARRY_GRAPH_FAST_MATH : 0};
    tarry_error *error = tarry_onnx_load(given->engine, given->files[0], &options, &self.graph);
    if (!error)
        error = load_feeds(&self, &values[INPUT]);
    if (!error)
        error = choose_outputs(&self, &values[OUTPUT]);
    if (!error)
        error = compute(&self, scope, values[TRACE].count > 0 ? values[TRACE].items[0] : NULL);
    if (!error)
        error = tarry_file_save(given->engine, values[SAVE].items[0], self.names, self.results,
                                self.count, NULL, NULL);
    tarry_error_release(tarry_scope_close(scope));
    for (size_t i = 0; i < self.feed_count; i++)
        tarry_array_release(self.feeds[i].array);
    free(self.feeds);
    free(self.names);
    free(self.results);
    tarry_graph_release(self.graph);
    return error;
}
