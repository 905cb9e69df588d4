/* Saving: checking the call, and the task. It reads the arrays, and overwrites both the path's
 * order and a variable of its own, which is the one that the caller waits on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/barrier.h"
#include "engine/base/sized.h"
#include "engine/base/text.h"
#include "engine/lifetime/exit.h"
#include "engine/push.h"
#include "engine/submission.h"
#include "engine/system/files/journal.h"
#include "engine/system/files/path.h"
#include "ndarray/core/priority.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/formats/base/payload.h"
#include "ndarray/formats/numpy/npy.h"
#include "ndarray/formats/numpy/npy_write.h"
#include "ndarray/formats/numpy/npz_write.h"
#include "ndarray/formats/path_order.h"
#include "ndarray/formats/safetensors/safetensors.h"
#include "ndarray/formats/safetensors/safetensors_write.h"
#include "ndarray/formats/safetensors/sharded_write.h"

#define DEFAULT_SHARD_BYTES (UINT64_C(4) << 30)
#define MAX_ZIP_NAME_SIZE (UINT16_MAX - sizeof ".npy" + 1)

typedef struct {
    tarry_format format;
    char *given_path; /* for messages */
    char *path;       /* anchored at the call */
    tarry__path_order *order;
    tarry__payload payload; /* owns its names, arrays and metadata */
    size_t awaited;         /* the arrays that no GPU is still making */
} save;

static tarry_error *write_file(tarry__draft *draft, const save *job) {
    const tarry__payload *payload = &job->payload;
    if (job->format == TARRY_FORMAT_SHARDED)
        return tarry__sharded_save(draft, job->path, payload);
    tarry_error *error = job->format == TARRY_FORMAT_NPY ? tarry__npy_write(draft, payload)
                         : job->format == TARRY_FORMAT_NPZ
                             ? tarry__npz_write(draft, payload)
                             : tarry__safetensors_write(draft, payload);
    return error ? error : tarry__finish_file(draft, payload->task);
}

static tarry_error *run(tarry_task *task, void *data) {
    save *job = data;
    for (; job->awaited < job->payload.count; job->awaited++) {
        if (tarry__task_suspend(task, job->payload.items[job->awaited].array->variable))
            return NULL;
    }
    job->payload.task = task;
    if (strcmp(job->path, job->order->target) != 0)
        tarry__journal_sweep(job->path);
    tarry__journal_sweep(job->order->target);
    tarry__draft_sweep(job->order->target);
    tarry__draft draft = {0};
    tarry_error *error = tarry__draft_open(&draft, job->order->target, job->order->target);
    if (!error)
        error = write_file(&draft, job);
    tarry__draft_close(&draft);
    return error ? tarry__error_wrap(error, "%s", job->given_path) : NULL;
}

static void destroy(void *data) {
    save *job = data;
    for (size_t i = 0; i < job->payload.count; i++) {
        free(job->payload.items[i].name);
        tarry_array_release(job->payload.items[i].array);
    }
    free(job->payload.items);
    json_decref(job->payload.metadata);
    tarry__path_order_leave(job->order);
    free(job->path);
    free(job->given_path);
    free(job);
}

tarry_format tarry_format_of_path(const char *path) {
    static const char *const extensions[] = {[TARRY_FORMAT_NPY] = ".npy",
                                             [TARRY_FORMAT_NPZ] = ".npz",
                                             [TARRY_FORMAT_SAFETENSORS] = ".safetensors",
                                             [TARRY_FORMAT_SHARDED] = ".json"};
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (tarry_format format = TARRY_FORMAT_NPY; format <= TARRY_FORMAT_SHARDED; format++) {
        if (extension && strcasecmp(extension, extensions[format]) == 0)
            return format;
    }
    return TARRY_NO_FORMAT;
}

static bool is_numpy(tarry_format format) {
    return format == TARRY_FORMAT_NPY || format == TARRY_FORMAT_NPZ;
}

static tarry_error *take_metadata(json_t *object, const tarry_metadata *pairs, size_t count) {
    if (!pairs && count > 0)
        return tarry__invalid("the metadata is NULL");
    for (size_t i = 0; i < count; i++) {
        const char *key = pairs[i].key, *value = pairs[i].value;
        if (!key || !value || !tarry__is_utf8(key) || !tarry__is_utf8(value))
            return tarry__invalid("the key or value of metadata %zu is NULL or not UTF-8", i);
        if (json_object_get(object, key))
            return tarry__invalid("the metadata has '%s' twice", key);
        if (json_object_set_new(object, key, json_string(value)) != 0)
            return tarry__no_memory();
    }
    return NULL;
}

static tarry_error *take_options(save *job, const tarry_save_options *given) {
    tarry_save_options options;
    tarry_error *error = tarry__sized_read(&options, sizeof options, given, "tarry_save_options");
    if (error)
        return error;
    job->format = options.format ? options.format : tarry_format_of_path(job->given_path);
    job->payload.deflate = options.flags & TARRY_SAVE_DEFLATE;
    job->payload.shard_bytes = options.shard_bytes ? options.shard_bytes : DEFAULT_SHARD_BYTES;
    const char *format = tarry_format_name(job->format);
    if (job->format == TARRY_NO_FORMAT)
        return tarry__invalid("no format is given, and the extension is not .npy, .npz, "
                              ".safetensors or .json");
    if (!format)
        return tarry__invalid("%d is not a format", (int)job->format);
    if (job->format == TARRY_FORMAT_GGUF)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "GGUF is only read; safetensors holds quantised weights too");
    if (options.flags & ~(uint32_t)TARRY_SAVE_DEFLATE)
        return tarry__invalid("unknown flags %#x", options.flags);
    if (job->payload.deflate && job->format != TARRY_FORMAT_NPZ)
        return tarry__invalid("%s cannot be compressed; only npz can", format);
    if (options.shard_bytes > 0 && job->format != TARRY_FORMAT_SHARDED)
        return tarry__invalid("%s has no shards; save to an index, whose name ends in .json",
                              format);
    if (job->format == TARRY_FORMAT_SHARDED && !tarry__is_utf8(tarry__path_name(job->given_path)))
        return tarry__invalid("the name of an index must be UTF-8");
    if ((error = take_metadata(job->payload.metadata, options.metadata, options.metadata_count)))
        return error;
    bool has_outline =
        job->format == TARRY_FORMAT_NPZ && json_object_get(job->payload.metadata, TARRY_TREE_KEY);
    if (is_numpy(job->format) && options.metadata_count > (size_t)has_outline)
        return tarry__invalid("%s cannot hold metadata; only safetensors can", format);
    return NULL;
}

static bool has_control_character(const char *text) {
    while ((unsigned char)*text >= ' ')
        text++;
    return *text != '\0';
}

/* `seen` is the set of the earlier names. */
static tarry_error *check_name(tarry_format format, const char *name, json_t *seen) {
    if (!name || !tarry__is_utf8(name))
        return tarry__invalid("its name is NULL or not UTF-8");
    if (format == TARRY_FORMAT_NPZ && strlen(name) > MAX_ZIP_NAME_SIZE)
        return tarry__errorf(TARRY_ERR_LIMIT, "a name of %zu bytes is past the limit of %zu",
                             strlen(name), MAX_ZIP_NAME_SIZE);
    if (format == TARRY_FORMAT_NPZ && has_control_character(name))
        return tarry__invalid("npz cannot hold the control character in the name '%s'", name);
    if (!is_numpy(format) && strcmp(name, TARRY__METADATA_KEY) == 0)
        return tarry__invalid("safetensors reserves the name '%s'", name);
    if (json_object_get(seen, name))
        return tarry__invalid("the name '%s' comes twice", name);
    return json_object_set_new(seen, name, json_true()) == 0 ? NULL : tarry__no_memory();
}

static tarry_error *take_array(save *job, tarry_engine *engine, const char *name,
                               tarry_array *array) {
    if (!array)
        return tarry__invalid("'%s' is NULL", name);
    if (tarry__array_engine(array) != engine)
        return tarry__engine_mismatch(tarry__array_engine(array), "tarry_file_save", "an array");
    if (is_numpy(job->format) && !tarry__npy_dtype_code(array->dtype))
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "'%s' is %s, which NumPy lacks; cast it, or save as safetensors", name,
                             tarry_dtype_name(array->dtype));
    if (!is_numpy(job->format) && !tarry__safetensors_dtype_code(array->dtype))
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "'%s' is %s, which safetensors lacks; cast it, or save as npz", name,
                             tarry_dtype_name(array->dtype));
    tarry_error *error = tarry__synchronous_check(array->chunk);
    if (error)
        return error;
    char *copy = strdup(name);
    if (!copy)
        return tarry__no_memory();
    job->payload.items[job->payload.count++] =
        (tarry__named_array){copy, tarry_array_retain(array)};
    return NULL;
}

/* In .npz an outline that the comments cannot hold becomes one more entry. */
static tarry_error *spill_outline(save *job, tarry_engine *engine, json_t *seen) {
    const char *text = json_string_value(json_object_get(job->payload.metadata, TARRY_TREE_KEY));
    size_t room = TARRY__OUTLINE_PER_COMMENT * (job->payload.count ? job->payload.count : 1);
    if (!text || (strlen(text) <= room && !has_control_character(text)))
        return NULL;
    size_t length = strlen(text);
    tarry_array *array = NULL;
    tarry_error *error = tarry__check_entry_count(job->payload.count + 1);
    if (!error)
        error = check_name(job->format, TARRY_TREE_KEY, seen);
    if (!error)
        error = tarry__array_create(engine, TARRY_U8, &(int64_t){(int64_t)length}, 1, &array);
    if (!error)
        error = tarry_array_write(array, text, length);
    if (!error)
        error = take_array(job, engine, TARRY_TREE_KEY, array);
    tarry_array_release(array);
    json_object_del(job->payload.metadata, TARRY_TREE_KEY);
    return error;
}

/* Broadcast views can add up to more than offsets can count. */
static tarry_error *check_total_size(const tarry__payload *payload) {
    int64_t total = 0;
    for (size_t i = 0; i < payload->count; i++) {
        if (__builtin_add_overflow(total, tarry__array_bytes(payload->items[i].array), &total))
            return tarry__errorf(TARRY_ERR_LIMIT, "the total size of the arrays overflows");
    }
    return NULL;
}

static tarry_error *take_arrays(save *job, tarry_engine *engine, const char *const *names,
                                tarry_array *const *arrays, size_t count) {
    if (job->format == TARRY_FORMAT_NPY && count != 1)
        return tarry__invalid("npy holds one array, not %zu", count);
    tarry_error *error = tarry__check_entry_count(count);
    if (error)
        return error;
    json_t *seen = json_object();
    job->payload.items = calloc(count + 1, sizeof *job->payload.items);
    if (!seen || !job->payload.items)
        error = tarry__no_memory();
    for (size_t i = 0; !error && i < count; i++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "arr_%zu", i);
        const char *name = names ? names[i] : numbered;
        if ((error = check_name(job->format, name, seen)) ||
            (error = take_array(job, engine, name, arrays[i])))
            error = tarry__error_wrap(error, "array %zu", i);
    }
    if (!error && job->format == TARRY_FORMAT_NPZ)
        error = spill_outline(job, engine, seen);
    json_decref(seen);
    return error ? error : check_total_size(&job->payload);
}

static tarry_error *push(save *job, tarry_engine *engine, tarry_var *done) {
    size_t count = job->payload.count;
    tarry__dep *deps = calloc(count + 2, sizeof *deps);
    if (!deps)
        return tarry__no_memory();
    for (size_t i = 0; i < count; i++)
        deps[i] = tarry__array_dep(job->payload.items[i].array, TARRY_READ);
    deps[count++] = tarry__path_order_dependency(job->order);
    deps[count++] = (tarry__dep){.variable = tarry__variable_of(done), .access = TARRY_OVERWRITE};
    tarry__exit_expect(&engine->exit, run);
    tarry__task_spec spec = {run,
                             job,
                             destroy,
                             "save",
                             tarry__queuing_priority,
                             .flags = TARRY__TASK_STATIC_NAME | TARRY__TASK_LONG};
    tarry_error *error = tarry__push(engine, &spec, deps, tarry__deps_merge(deps, count));
    free(deps);
    return error;
}

static tarry_error *queue(tarry_engine *engine, const char *path, const char *const *names,
                          tarry_array *const *arrays, size_t count,
                          const tarry_save_options *options, tarry_var *done) {
    save *job = malloc(sizeof *job);
    if (!job)
        return tarry__no_memory();
    *job = (save){.given_path = strdup(path), .payload.metadata = json_object()};
    tarry_error *error =
        job->given_path && job->payload.metadata ? take_options(job, options) : tarry__no_memory();
    if (!error)
        error = take_arrays(job, engine, names, arrays, count);
    if (!error)
        error = tarry__path_anchor(path, &job->path);
    if (!error)
        error = tarry__path_order_join(engine, job->path, &job->order);
    if (!error)
        error = push(job, engine, done);
    if (!error)
        return NULL;
    destroy(job);
    return tarry__error_wrap(error, "%s", path);
}

tarry_error *tarry_file_save(tarry_engine *engine, const char *path, const char *const *names,
                             tarry_array *const *arrays, size_t count,
                             const tarry_save_options *options, tarry_var **done) {
    if (done)
        *done = NULL;
    /* A call that may not wait must find out before it queues anything. */
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, done ? 0 : TARRY_FOREVER, __func__);
    if (error)
        return error;
    if (!path || (!arrays && count > 0))
        return tarry__null_argument(path ? "arrays" : "path");
    tarry_var *var = NULL;
    if (!(error = tarry_var_create(engine, &var)))
        error = queue(engine, path, names, arrays, count, options, var);
    for (size_t i = 0; !error && done && i < count; i++)
        error = tarry__synchronous_wait(arrays[i]->chunk);
    if (!error && done)
        *done = tarry_var_retain(var);
    else if (!error)
        error = tarry__variable_wait(tarry__variable_of(var), false, TARRY_FOREVER, __func__);
    tarry_var_release(var);
    return error;
}
