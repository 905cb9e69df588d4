/* The tarry command: its arguments, its errors and its exit status. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/convert.h"
#include "cli/escape.h"
#include "cli/info.h"
#include "cli/ops.h"
#include "cli/recode.h"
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
    unsigned valued_options; /* a bit for each */
} command;

static const command commands[] = {
    {"info", NULL, 0, run_info, "info", "Show the topology, workers, allocator and kernels", 0},
    {"ops", "--json", 0, run_ops, "ops [--json]", "List the ops", 0},
    {"show", "--dot", 1, run_show, "show [--dot] FILE", "List a file's arrays, or describe a model",
     0},
    {"convert", "--deflate", 2, run_convert, "convert [OPTION...] IN OUT",
     "Write IN in the format of OUT's extension",
     1 << QUANTIZE | 1 << GROUP_SIZE | 1 << DEQUANTIZE},
    {"run", "--fast-math", 1, run_model, "run MODEL OPTION...", "Run an ONNX model",
     1 << INPUT | 1 << OUTPUT | 1 << SAVE | 1 << TRACE},
};
#define COMMAND_COUNT (sizeof commands / sizeof *commands)

static const struct {
    const char *name;
    bool repeats;
} valued_options[VALUED_OPTION_COUNT] = {[INPUT] = {"--input", true},
                                         [OUTPUT] = {"--output", true},
                                         [SAVE] = {"--save", false},
                                         [TRACE] = {"--trace", false},
                                         [QUANTIZE] = {"--quantize", false},
                                         [GROUP_SIZE] = {"--group-size", false},
                                         [DEQUANTIZE] = {"--dequantize", false}};

static int print_help(void) {
    puts("Usage: tarry COMMAND [ARGUMENT...]\n       tarry --help | --version\n\nCommands:");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-28s%s\n", commands[i].usage, commands[i].summary);
    puts("\nOptions of convert:\n"
         "  --deflate                   Compress an .npz file\n"
         "  --quantize 4|8              Quantise the matrices of floats to that many bits\n"
         "  --group-size N              With a scale for each N weights; the default is 32\n"
         "  --dequantize DTYPE          Turn quantised weights into floats, such as float16");
    puts("\nOptions of run:\n"
         "  --input NAME=FILE...        Feed a value with the array in FILE\n"
         "  --output NAME...            Compute these values instead of the model's outputs\n"
         "  --save FILE                 Where the values go; required without --profile\n"
         "  --profile                   Run it again, and print the time of each node\n"
         "  --trace FILE                Write a trace of the run\n"
         "  --fast-math                 Allow other rounding (at present, none is used)");
    puts("\nFiles are .npy, .npz, .safetensors, or the .json index of safetensors shards.\n"
         "GGUF files are read too. --dot draws a model for Graphviz.");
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
static int find_valued_option(const command *chosen, const char *word) {
    for (int option = 0; option < VALUED_OPTION_COUNT; option++) {
        size_t length = strlen(valued_options[option].name);
        if (chosen->valued_options >> option & 1 &&
            strncmp(word, valued_options[option].name, length) == 0 &&
            (word[length] == '\0' || word[length] == '='))
            return option;
    }
    return NO_OPTION;
}

/* NULL for a value that will do. */
static const char *find_fault(int option, const char *value) {
    char *end = NULL;
    const long number = strtol(value, &end, 10);
    if (option == INPUT && !strchr(value, '='))
        return "--input takes NAME=FILE, not";
    if (option == QUANTIZE && (*end || (number != 4 && number != 8)))
        return "--quantize takes 4 or 8, not";
    if (option == GROUP_SIZE && (*end || number < 0 || number > INT32_MAX ||
                                 tarry_scheme_group_size(TARRY_SCHEME_INT8, number + 2) == 0))
        return "--group-size takes a multiple of 32 from 32 to 65536, not";
    if (option == DEQUANTIZE && !float_named(value))
        return "--dequantize takes float16, bfloat16, float32 or float64, not";
    return NULL;
}

static int add_value(arguments *given, int option, const char *value) {
    word_list *list = &given->values[option];
    if (!value)
        return refuse("a value is missing after", valued_options[option].name);
    if (list->count > 0 && !valued_options[option].repeats)
        return refuse("more than one value for", valued_options[option].name);
    if (find_fault(option, value))
        return refuse(find_fault(option, value), value);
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
            else if (option != NO_OPTION && chosen->run == run_model)
                status = add_value(given, option, *words);
            else
                status = refuse("unexpected argument", *words);
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else if (asks_for_help(*words)) {
            status = print_help();
        } else if (chosen->option && strcmp(*words, chosen->option) == 0) {
            given->has_option = true;
        } else if (chosen->run == run_model && strcmp(*words, "--profile") == 0) {
            given->profiles = true;
        } else if ((option = find_valued_option(chosen, *words)) != NO_OPTION) {
            const char *equals = strchr(*words, '=');
            status = add_value(given, option, equals ? equals + 1 : *++words);
        } else {
            status = refuse("unknown option", *words);
        }
    }
    if (status == PROCEED && count < chosen->file_count)
        return refuse("a file is missing in", chosen->usage);
    if (status == PROCEED && chosen->run == run_model && !given->profiles &&
        given->values[SAVE].count == 0)
        return refuse("missing option", "--save FILE");
    const bool quantises = given->values[QUANTIZE].count > 0;
    if (status == PROCEED && !quantises && given->values[GROUP_SIZE].count > 0)
        return refuse("--group-size needs", "--quantize");
    if (status == PROCEED && quantises && given->values[DEQUANTIZE].count > 0)
        return refuse("--quantize rules out", "--dequantize");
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
