/* The tarry command: its arguments, its errors and its exit status. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/convert.h"
#include "cli/escape.h"
#include "cli/info.h"
#include "cli/ops.h"
#include "cli/run.h"
#include "cli/show.h"

enum {
    EXIT_USAGE = 2,
    PROCEED = -1, /* in place of an exit status */
    NO_OPTION = -1
};

typedef struct {
    const char *name, *option;
    size_t file_count;
    tarry_error *(*run)(const arguments *given);
    const char *usage, *summary;
    bool takes_values;
} command;

static const command commands[] = {
    {"info", NULL, 0, run_info, "info", "Show the topology, workers, allocator and kernels", false},
    {"ops", "--json", 0, run_ops, "ops [--json]", "List the ops", false},
    {"show", "--dot", 1, run_show, "show [--dot] FILE", "List a file's arrays, or describe a model",
     false},
    {"convert", "--deflate", 2, run_convert, "convert [--deflate] IN OUT",
     "Write IN in the format of OUT's extension", false},
    {"run", "--fast-math", 1, run_model, "run MODEL OPTION...", "Run an ONNX model", true},
};
#define COMMAND_COUNT (sizeof commands / sizeof *commands)

static const struct {
    const char *name;
    bool repeats;
} valued_options[VALUED_OPTION_COUNT] = {[INPUT] = {"--input", true},
                                         [OUTPUT] = {"--output", true},
                                         [SAVE] = {"--save", false},
                                         [TRACE] = {"--trace", false}};

static int print_help(void) {
    puts("Usage: tarry COMMAND [ARGUMENT...]\n       tarry --help | --version\n\nCommands:");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-28s%s\n", commands[i].usage, commands[i].summary);
    puts("\nOptions of run:\n"
         "  --input NAME=FILE...        Feed a value with the array in FILE\n"
         "  --output NAME...            Compute these values instead of the model's outputs\n"
         "  --save FILE                 Where the values go; required\n"
         "  --trace FILE                Write a trace of the run\n"
         "  --fast-math                 Allow other rounding (at present, none is used)");
    puts("\nFiles are .npy, .npz, .safetensors, or the .json index of safetensors shards.\n"
         "--deflate compresses an .npz file. --dot draws a model for Graphviz.");
    return EXIT_SUCCESS;
}

static int refuse(const char *problem, const char *word) {
    fprintf(stderr, "tarry: %s '", problem);
    write_escaped(stderr, word);
    fputs("'\nTry 'tarry --help'.\n", stderr);
    return EXIT_USAGE;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int execute(const command *chosen, arguments *given) {
    tarry_error *error = tarry_engine_create(NULL, &given->engine);
    if (!error)
        error = chosen->run(given);
    if (!error)
        error = tarry_engine_close(given->engine, TARRY_FOREVER); /* which writes TARRY_TRACE */
    tarry_engine_release(given->engine);
    if (!error)
        return EXIT_SUCCESS;
    fflush(stdout);
    fputs("tarry: ", stderr);
    write_escaped(stderr, tarry_error_message(error));
    fputc('\n', stderr);
    tarry_error_release(error);
    return EXIT_FAILURE;
}

/* The option that the word is, or starts with before an "=". */
static int find_valued_option(const char *word) {
    for (int option = 0; option < VALUED_OPTION_COUNT; option++) {
        size_t length = strlen(valued_options[option].name);
        if (strncmp(word, valued_options[option].name, length) == 0 &&
            (word[length] == '\0' || word[length] == '='))
            return option;
    }
    return NO_OPTION;
}

static int add_value(arguments *given, int option, const char *value) {
    word_list *list = &given->values[option];
    if (!value)
        return refuse("a value is missing after", valued_options[option].name);
    if (list->count > 0 && !valued_options[option].repeats)
        return refuse("more than one value for", valued_options[option].name);
    if (option == INPUT && !strchr(value, '='))
        return refuse("--input takes NAME=FILE, not", value);
    list->items[list->count++] = value;
    return PROCEED;
}

/* Once the files are there, further words are values of the last option that takes any. */
static int parse(const command *chosen, char **words, arguments *given) {
    size_t count = 0;
    int status = PROCEED, option = NO_OPTION;
    for (bool options_ended = false; status == PROCEED && *words; words++) {
        if (options_ended || **words != '-') {
            if (count < chosen->file_count)
                given->files[count++] = *words;
            else if (option != NO_OPTION)
                status = add_value(given, option, *words);
            else
                status = refuse("unexpected argument", *words);
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else if (asks_for_help(*words)) {
            status = print_help();
        } else if (chosen->option && strcmp(*words, chosen->option) == 0) {
            given->has_option = true;
        } else if (chosen->takes_values && (option = find_valued_option(*words)) != NO_OPTION) {
            const char *equals = strchr(*words, '=');
            status = add_value(given, option, equals ? equals + 1 : *++words);
        } else {
            status = refuse("unknown option", *words);
        }
    }
    if (status == PROCEED && count < chosen->file_count)
        return refuse("a file is missing in", chosen->usage);
    if (status == PROCEED && chosen->takes_values && given->values[SAVE].count == 0)
        return refuse("missing option", "--save FILE");
    return status;
}

static int parse_and_execute(const command *chosen, char **words) {
    size_t count = 0;
    while (words[count])
        count++;
    const char **room = calloc(VALUED_OPTION_COUNT * count + 1, sizeof *room);
    if (!room) {
        fputs("tarry: out of memory\n", stderr);
        return EXIT_FAILURE;
    }
    arguments given = {0};
    for (size_t option = 0; option < VALUED_OPTION_COUNT; option++)
        given.values[option].items = room + option * count;
    int status = parse(chosen, words, &given);
    if (status == PROCEED)
        status = execute(chosen, &given);
    free(room);
    return status;
}

static int dispatch(char **words) {
    if (asks_for_help(*words))
        return print_help();
    if (strcmp(*words, "--version") == 0) {
        printf("tarry %s\n", tarry_version());
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(*words, commands[i].name) == 0)
            return parse_and_execute(&commands[i], words + 1);
    return refuse(**words == '-' ? "unknown option" : "unknown command", *words);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("tarry: a command is missing\nTry 'tarry --help'.\n", stderr);
        return EXIT_USAGE;
    }
    /* A limit on the size of files is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argv + 1);
    bool flushed = fflush(stdout) == 0;
    if (flushed && !ferror(stdout))
        return status;
    fprintf(stderr, "tarry: cannot write the output: %s\n", strerror(flushed ? EIO : errno));
    return EXIT_FAILURE;
}
