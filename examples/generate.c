/* Continues a list of token ids with a language model, always by the likeliest token.
 *
 *     generate MODEL COUNT TOKEN...
 *
 * It prints COUNT new ids as they come, and its speed on stderr. See llama_load.h for MODEL. */
#include <inttypes.h>
#include <time.h>

#include "examples/check.h"
#include "examples/llama_load.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int64_t parse(const char *word) {
    char *end = NULL;
    const long long number = strtoll(word, &end, 10);
    if (end == word || *end || number < 0 || number > INT32_MAX) {
        fprintf(stderr, "error: '%s' is not a number from 0 to %d\n", word, INT32_MAX);
        exit(2);
    }
    return number;
}

static tarry_array *read_prompt(tarry_engine *engine, char **words, int64_t count) {
    tarry_array *tokens = NULL;
    int64_t *ids = calloc((size_t)count, sizeof *ids);
    for (int64_t i = 0; ids && i < count; i++)
        ids[i] = parse(words[i]);
    check(tarry_array_create(engine, TARRY_I64, &count, 1, TARRY_DELAY_ALLOC, &tokens));
    check(tarry_array_write(tokens, ids, (size_t)count * sizeof *ids));
    free(ids);
    return tokens;
}

/* Gives a vector of one token. Nothing waits for it, so it can be the next step's input at once. */
static tarry_array *step(const llama *model, tarry_array *tokens, int64_t position) {
    tarry_array *logits = llama_run(model, tokens, position);
    tarry_scope *scope = tarry_scope_open(model->engine);
    tarry_array *next = tarry_array_retain(tarry_op_argmax(scope, logits, 0, true));
    tarry_array_release(logits);
    check(tarry_scope_close(scope));
    return next;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: generate MODEL COUNT TOKEN...\n", stderr);
        return 2;
    }
    const int64_t count = parse(argv[2]), length = argc - 3;
    tarry_engine *engine = NULL;
    llama model;
    check(tarry_engine_create(NULL, &engine));
    llama_load(&model, engine, argv[1], length + count);

    tarry_array *prompt = read_prompt(engine, argv + 3, length);
    double start = now(), first = start;
    tarry_array *token = step(&model, prompt, 0);
    for (int64_t made = 1; made <= count; made++) {
        tarry_array *next = made < count ? step(&model, token, length + made - 1) : NULL;
        int64_t id = 0;
        check(tarry_array_read(token, &id, sizeof id, TARRY_FOREVER));
        first = made == 1 ? now() : first;
        printf("%" PRId64 "%c", id, next ? ' ' : '\n');
        fflush(stdout);
        tarry_array_release(token);
        token = next;
    }
    if (count > 1)
        fprintf(stderr, "prompt: %.0f tokens/s; then %.1f tokens/s\n",
                (double)length / (first - start), (double)(count - 1) / (now() - first));

    tarry_array_release(token);
    tarry_array_release(prompt);
    llama_free(&model);
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return EXIT_SUCCESS;
}
