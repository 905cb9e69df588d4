/* What a subcommand is given. Each prints to stdout, and leaves reporting its error to main. */
#ifndef TARRY_CLI_COMMAND_H
#define TARRY_CLI_COMMAND_H

#include <tarry/tarry.h>

/* The options that take values. */
enum {
    INPUT,
    OUTPUT,
    SAVE,
    TRACE,
    QUANTIZE,
    GROUP_SIZE,
    DEQUANTIZE,
    VALUED_OPTION_COUNT
};

typedef struct {
    const char **items;
    size_t count;
} word_list;

typedef struct {
    tarry_engine *engine;
    const char *files[2];
    bool has_option; /* the command's own one without a value */
    bool profiles;
    word_list values[VALUED_OPTION_COUNT]; /* which main has checked */
} arguments;

static inline tarry_error *out_of_memory(void) {
    return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
}

#endif
