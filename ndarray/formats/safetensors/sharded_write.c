/* Splits a payload into shards, names them, and commits them with their index. */
#include "ndarray/formats/safetensors/sharded_write.h"

#include <stdlib.h>
#include <string.h>
#include <threads.h>

#include "engine/base/text.h"
#include "ndarray/formats/base/contents.h"
#include "ndarray/formats/base/json.h"
#include "ndarray/formats/safetensors/old_shards.h"
#include "ndarray/formats/safetensors/safetensors_write.h"
#include "ndarray/formats/safetensors/shard_names.h"

_Static_assert(2 * TARRY__MAX_ENTRIES + 2 <= TARRY__JOURNAL_MAX_RECORDS,
               "a journal holds the old shards, the new ones, the index and its draft");

typedef struct {
    tarry__payload payload;
    char *path;
    tarry__draft draft;
} shard;

typedef struct {
    tarry__route route; /* to the index */
    const char *home;   /* the one of those that the shards go beside */
    char *old_shard;    /* whose attributes they take, or NULL for those of the index */
    shard *shards;
    size_t count;
    tarry__journal journal;
} shard_set;

/* There is room for a shard for each array. */
static void split(shard_set *set, const tarry__payload *payload) {
    uint64_t filled = 0;
    for (size_t i = 0; i < payload->count; i++) {
        uint64_t bytes = tarry__array_bytes(payload->items[i].array);
        if (i == 0 || (filled > 0 && filled + bytes > payload->shard_bytes)) {
            tarry__payload *part = &set->shards[set->count++].payload;
            *part = *payload;
            part->items += i;
            part->count = 0;
            filled = 0;
        }
        set->shards[set->count - 1].payload.count++;
        filled += bytes;
    }
}

/* Takes the first generation of which no name is in use anywhere on the route, so that a reader
 * finds these shards whichever way it comes. */
static tarry_error *choose_paths(shard_set *set) {
    unsigned generation = 0;
    for (size_t i = 0; i < set->count;) {
        shard *each = &set->shards[i++];
        if (!tarry__is_utf8(tarry__path_name(set->home)))
            return tarry__invalid("the name of an index must be UTF-8");
        char *path = tarry__shard_path(set->home, i, set->count, generation);
        if (!path)
            return tarry__no_memory();
        free(each->path);
        each->path = path;
        if (each->draft.target)
            each->draft.target = path;
        bool taken = false;
        for (size_t hop = 0; !taken && hop < set->route.count; hop++) {
            tarry_error *error =
                tarry__shard_exists(set->route.paths[hop], tarry__path_name(path), &taken);
            if (error)
                return error;
        }
        generation += taken;
        i = taken ? 0 : i;
    }
    return NULL;
}

/* Gives NULL when out of memory. */
static json_t *describe(const shard_set *set, const tarry__payload *payload) {
    json_t *metadata = json_copy(payload->metadata), *weights = json_object();
    json_int_t total = 0;
    bool failed = json_object_size(metadata) != json_object_size(payload->metadata);
    for (const shard *each = set->shards; each < set->shards + set->count; each++) {
        for (size_t i = 0; i < each->payload.count; i++) {
            const tarry__named_array *item = &each->payload.items[i];
            json_t *file = json_string(tarry__path_name(each->path));
            failed |= json_object_set_new(weights, item->name, file) != 0;
            total += (json_int_t)tarry__array_bytes(item->array);
        }
    }
    failed |= json_object_set_new(metadata, "total_size", json_integer(total)) != 0;
    json_t *index =
        failed ? NULL : json_pack("{sOsO}", "metadata", metadata, "weight_map", weights);
    json_decref(metadata);
    json_decref(weights);
    return index;
}

static tarry_error *write_index(tarry__draft *draft, const shard_set *set,
                                const tarry__payload *payload) {
    json_t *index = describe(set, payload);
    if (!index)
        return tarry__no_memory();
    char *text = NULL;
    tarry_error *error = tarry__json_format(index, JSON_INDENT(2), &text);
    if (!error)
        error = tarry__draft_write(draft, text, strlen(text));
    free(text);
    json_decref(index);
    return error ? error : tarry__draft_write(draft, "\n", 1);
}

static tarry_error *write_shard(shard_set *set, shard *each) {
    tarry_error *error =
        tarry__draft_open(&each->draft, each->path, set->old_shard ? set->old_shard : set->home);
    if (!error)
        error = tarry__safetensors_write(&each->draft, &each->payload);
    return error ? error : tarry__draft_sync(&each->draft);
}

static tarry_error *list_shard(shard_set *set, shard *each) {
    return tarry__journal_add(&set->journal, TARRY__JOURNAL_NEW_SHARD, each->path, &each->draft);
}

static tarry_error *commit_shard(shard_set *set, shard *each) {
    (void)set;
    bool taken = false;
    tarry_error *error = tarry__draft_commit_new(&each->draft, &taken);
    return taken ? tarry__errorf(TARRY_ERR_IO, "another process has just taken its name") : error;
}

/* From the last to the first if `backwards`, which leaves no gap among temporary names. */
static tarry_error *for_each_shard(shard_set *set, tarry_error *(*step)(shard_set *, shard *),
                                   bool backwards) {
    for (size_t i = 0; i < set->count; i++) {
        shard *each = &set->shards[backwards ? set->count - 1 - i : i];
        tarry_error *error = step(set, each);
        if (error)
            return tarry__error_wrap(error, "shard '%s'", tarry__path_name(each->path));
    }
    return NULL;
}

/* The save goes where the links led at its call, even if they have been changed since. */
static tarry_error *find_home(shard_set *set, const char *path, const char *target) {
    char *end = NULL;
    tarry_error *error = tarry__path_follow(path, &end);
    if (!error)
        error = tarry__route_trace(&set->route, strcmp(end, target) == 0 ? path : target);
    free(end);
    return error ? error : tarry__locate_old_shards(&set->route, &set->home, &set->old_shard);
}

/* Waits for the other saves in the folder, of any process. */
static tarry_error *open_journal(shard_set *set, const tarry_task *task) {
    for (;;) {
        bool busy = false;
        tarry_error *error = tarry__journal_open(&set->journal, set->home, &busy);
        if (!busy || (error = tarry__check_save_goes_on(task)))
            return error;
        thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

/* Other saves may have come and gone while the shards were written, so this looks again at which
 * names are free and which shards are old. */
static tarry_error *prepare_commit(shard_set *set, tarry__draft *index,
                                   const tarry__payload *payload) {
    tarry__journal *journal = &set->journal;
    tarry_error *error = open_journal(set, payload->task);
    if (error || (error = choose_paths(set)) || (error = write_index(index, set, payload)) ||
        (error = tarry__draft_sync(index)) || (error = tarry__draft_name(index)) ||
        (error = tarry__journal_add(journal, TARRY__JOURNAL_DRAFT, index->temporary, index)) ||
        (error = for_each_shard(set, list_shard, false)) ||
        (error = tarry__list_old_shards(journal, &set->route, set->home)))
        return error;
    return tarry__journal_write(journal);
}

tarry_error *tarry__sharded_save(tarry__draft *index, const char *path,
                                 const tarry__payload *payload) {
    shard_set set = {.shards = calloc(payload->count + 1, sizeof(shard))};
    if (!set.shards)
        return tarry__no_memory();
    split(&set, payload);
    tarry_error *error = find_home(&set, path, index->target);
    if (!error)
        error = choose_paths(&set);
    if (!error)
        error = for_each_shard(&set, write_shard, false);
    /* No shard gets its name before all are on the disk. */
    if (!error)
        error = prepare_commit(&set, index, payload);
    if (!error)
        error = for_each_shard(&set, commit_shard, true);
    if (!error)
        error = tarry__finish_file(index, payload->task);
    tarry__journal_close(&set.journal, error ? TARRY__JOURNAL_NEW_SHARD : TARRY__JOURNAL_OLD_SHARD);
    for (shard *each = set.shards; each < set.shards + set.count; each++) {
        tarry__draft_close(&each->draft);
        free(each->path);
    }
    tarry__route_free(&set.route);
    free(set.old_shard);
    free(set.shards);
    return error;
}
