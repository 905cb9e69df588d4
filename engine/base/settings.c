/* Reads the options and the environment's variables. */
#include "engine/base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "engine/base/error.h"
#include "engine/base/sized.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define DEFAULT_CACHE_LIMIT (192 * MEBIBYTE)
#define DEFAULT_PENDING_BYTES (256 * MEBIBYTE)
#define DEFAULT_PENDING_TASKS (UINT64_C(1) << 17)
#define KNOWN_FLAGS                                                                                \
    (TARRY_ENGINE_NO_INLINE | TARRY_ENGINE_BIND | TARRY_ENGINE_NONBLOCKING |                       \
     TARRY_ENGINE_HOST_QUEUE | TARRY_ENGINE_NO_FUSION | TARRY_ENGINE_NO_EMIT)

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Gives NULL for a variable that is unset or blank. */
static const char *read_variable(const char *name) {
    const char *text = getenv(name);
    return text && *skip_spaces(text) ? skip_spaces(text) : NULL;
}

/* Gives the text after `word`, in any case, or NULL if it does not start with it. */
static const char *after(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 ? skip_spaces(text + strlen(word)) : NULL;
}

static bool parse_number(const char *text, uint64_t *number) {
    if (!isdigit((unsigned char)*text))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 && !*skip_spaces(end);
}

static tarry_error *read_workers(tarry_engine_options *options) {
    if (options->workers > TARRY_MAX_WORKERS)
        return tarry__errorf(TARRY_ERR_LIMIT, "%" PRIu32 " workers are more than the limit of %d",
                             options->workers, TARRY_MAX_WORKERS);
    const char *text = read_variable("TARRY_WORKERS");
    if (!text)
        return NULL;
    uint64_t workers = 0;
    if (!parse_number(text, &workers) || workers < 1 || workers > TARRY_MAX_WORKERS)
        return tarry__invalid("TARRY_WORKERS is '%s', but must be a whole number from 1 to %d",
                              text, TARRY_MAX_WORKERS);
    if (options->workers == 0)
        options->workers = (uint32_t)workers;
    return NULL;
}

/* The kernels have read it when the library was loaded. */
static tarry_error *check_instruction_set(void) {
    const char *text = getenv("TARRY_MAX_ISA");
    if (!text || !*skip_spaces(text) || !strcasecmp(text, "baseline") ||
        !strcasecmp(text, "avx2") || !strcasecmp(text, "avx512"))
        return NULL;
    return tarry__invalid("TARRY_MAX_ISA is '%s', but must be 'baseline', 'avx2' or 'avx512'",
                          text);
}

static tarry_error *read_schedule(tarry__settings *settings) {
    const char *text = read_variable("TARRY_SCHEDULE");
    if (!text)
        return NULL;
    const char *serial = after(text, "serial");
    const char *seed_text = after(text, "random:");
    uint64_t seed = 0;
    if (seed_text && parse_number(seed_text, &seed))
        settings->shuffle = seed == UINT64_MAX ? seed : seed + 1;
    else if (!serial || *serial)
        return tarry__invalid(
            "TARRY_SCHEDULE is '%s', but must be 'serial', or 'random:SEED' with a "
            "whole number as the seed",
            text);
    /* Either way, all work runs on one worker, so that its order can be repeated. */
    settings->options.workers = 1;
    settings->options.flags |= TARRY_ENGINE_NO_INLINE | TARRY_ENGINE_NO_FUSION;
    return NULL;
}

/* Leaves `is_on` alone if the variable is not set. */
static tarry_error *read_switch(const char *name, bool *is_on) {
    const char *text = read_variable(name);
    uint64_t number = *is_on;
    if (text && (!parse_number(text, &number) || number > 1))
        return tarry__invalid("%s is '%s', but must be 0 or 1", name, text);
    *is_on = number == 1;
    return NULL;
}

tarry_error *tarry__settings_read(tarry__settings *settings, const tarry_engine_options *given) {
    tarry_engine_options *options = &settings->options;
    *settings = (tarry__settings){0};
    tarry_error *error = tarry__sized_read(options, sizeof *options, given, "tarry_engine_options");
    if (error)
        return error;
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return tarry__invalid("unknown flags %#" PRIx32, options->flags & ~(uint32_t)KNOWN_FLAGS);
    if (!options->cache_limit)
        options->cache_limit = DEFAULT_CACHE_LIMIT;
    if (!options->max_pending_tasks)
        options->max_pending_tasks = DEFAULT_PENDING_TASKS;
    if (!options->max_pending_bytes)
        options->max_pending_bytes = DEFAULT_PENDING_BYTES;
    error = check_instruction_set();
    if (error)
        return error;
    error = read_workers(options);
    if (!error)
        error = read_switch("TARRY_POISON", &settings->poisons);
    bool emits = true;
    if (!error)
        error = read_switch("TARRY_EMIT", &emits);
    if (!emits)
        options->flags |= TARRY_ENGINE_NO_EMIT;
    return error ? error : read_schedule(settings);
}
