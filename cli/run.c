/* Loads a model and its inputs, runs it, and prints or saves its values. */
#include "cli/run.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/profile.h"

typedef struct {
    tarry_engine *engine;
    tarry_graph *graph;
    tarry_graph_data *feeds; /* whose arrays and lists are owned */
    size_t feed_count;
    const char **names;
    tarry_graph_data *results;
    size_t count;
} job;

/* Names and paths may both hold '=', so the word is cut after the longest name that fits. */
static tarry_graph_value value_before_file(tarry_graph *graph, const char *word) {
    static const tarry_graph_role roles[] = {TARRY_GRAPH_INPUTS, TARRY_GRAPH_WEIGHTS,
                                             TARRY_GRAPH_COMPUTED};
    tarry_graph_value longest = {.name = ""};
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
        for (size_t j = 0, count = tarry_graph_count(graph, roles[i]); j < count; j++) {
            tarry_graph_value value = {.size = sizeof value, .name = ""};
            tarry_error_release(tarry_graph_describe(graph, roles[i], j, &value));
            size_t length = strlen(value.name);
            if (strncmp(word, value.name, length) == 0 && word[length] == '=' &&
                length > strlen(longest.name))
                longest = value;
        }
    }
    return longest;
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

/* Where the next array for a value goes, or NULL. Each one for a sequence is a further item. */
static tarry_array **place_for(job *self, const tarry_graph_value *value, size_t most_items) {
    const bool is_sequence = value->kind & TARRY_GRAPH_SEQUENCE;
    tarry_graph_data *feed = self->feeds;
    while (feed->name && !(is_sequence && feed->name == value->name))
        feed++;
    if (!feed->name) {
        self->feed_count++;
        feed->name = value->name;
        feed->kind = value->kind & TARRY_GRAPH_SEQUENCE;
        feed->items = is_sequence ? calloc(most_items, sizeof(tarry_array *)) : NULL;
    }
    if (!is_sequence)
        return &feed->array;
    return feed->items ? (tarry_array **)feed->items + feed->count++ : NULL;
}

static tarry_error *load_feeds(job *self, const word_list *words) {
    if (!(self->feeds = calloc(words->count + 1, sizeof *self->feeds)))
        return out_of_memory();
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < words->count; i++) {
        const char *word = words->items[i];
        const tarry_graph_value value = value_before_file(self->graph, word);
        if (!*value.name)
            return unknown_name(word);
        tarry_array **place = place_for(self, &value, words->count);
        error = place ? tarry_array_load(self->engine, word + strlen(value.name) + 1, 0, place)
                      : out_of_memory();
    }
    return error;
}

static void free_feed(const tarry_graph_data *feed) {
    tarry_array_release(feed->array);
    for (size_t i = 0; i < feed->count; i++)
        tarry_array_release(feed->items[i]);
    free((void *)feed->items);
}

/* A file holds each name once, though a model or a command line may repeat it. */
static tarry_error *choose_outputs(job *self, const word_list *words) {
    size_t count =
        words->count ? words->count : tarry_graph_count(self->graph, TARRY_GRAPH_OUTPUTS);
    self->names = calloc(count + 1, sizeof *self->names);
    self->results = calloc(count + 1, sizeof *self->results);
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
    if (tarry_graph_run_with(scope, self->graph, self->feeds, self->feed_count, self->names,
                             self->count, TARRY_FOREVER, NULL, self->results))
        error = tarry_wait_all(self->engine, TARRY_FOREVER);
    else
        error = tarry_scope_reset(scope);
    tarry_error *of_trace = trace ? tarry_trace_stop(self->engine) : NULL;
    if (!error)
        return of_trace;
    tarry_error_release(of_trace);
    return error;
}

/* The items of a sequence are NAME.0, NAME.1 and so on. An absent optional has no entry. */
static tarry_error *save(const job *self, const char *path) {
    size_t room = 1, count = 0;
    for (size_t i = 0; i < self->count; i++)
        room += 1 + self->results[i].count;
    char **names = calloc(room, sizeof *names);
    tarry_array **arrays = calloc(room, sizeof(tarry_array *));
    bool done = names && arrays;
    for (const tarry_graph_data *each = self->results; each < self->results + self->count; each++) {
        for (size_t i = 0; done && i < (each->array ? 1 : each->count); i++) {
            arrays[count] = each->array ? each->array : each->items[i];
            done = (each->array ? asprintf(&names[count], "%s", each->name)
                                : asprintf(&names[count], "%s.%zu", each->name, i)) >= 0;
            count += done;
        }
    }
    tarry_error *error = done ? tarry_file_save(self->engine, path, (const char *const *)names,
                                                arrays, count, NULL, NULL)
                              : out_of_memory();
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free(names);
    free(arrays);
    return error;
}

/* It times another run, since the first also plans and packs weights. */
static tarry_error *profile(job *self, tarry_scope *scope) {
    const char *folder = getenv("TMPDIR");
    char *path = NULL, message[256];
    if (asprintf(&path, "%s/tarry-profile-XXXXXX", folder && *folder ? folder : P_tmpdir) < 0)
        return out_of_memory();
    const int file = mkstemp(path);
    if (file < 0) {
        snprintf(message, sizeof message, "--profile cannot make a temporary file: %s",
                 strerror(errno));
        free(path);
        return tarry_error_create(TARRY_ERR_IO, message);
    }
    close(file);
    tarry_error *error = tarry_scope_reset(scope);
    if (!error && !(error = compute(self, scope, path)))
        error = print_profile(path);
    unlink(path);
    free(path);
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
    if (!error && values[SAVE].count > 0)
        error = save(&self, values[SAVE].items[0]);
    if (!error && given->profiles)
        error = profile(&self, scope);
    tarry_error_release(tarry_scope_close(scope));
    for (size_t i = 0; i < self.feed_count; i++)
        free_feed(&self.feeds[i]);
    free(self.feeds);
    free(self.names);
    free(self.results);
    tarry_graph_release(self.graph);
    return error;
}
