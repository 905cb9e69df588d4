/* Times the C example's language model as llama-bench times llama.cpp's, for each token.
 *
 * usage: decoder FOLDER workers=N prefill:WEIGHTS|decode:WEIGHTS */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/check.h"
#include "bench/resident.h"
#include "examples/llama_load.h"

enum {
    PROMPT = 512,
    REPLY = 128,
    REPEATS = 3,
    READS = 9,
    STREAMS = 4,
    LEAD = 2048,
    MOST_WORKERS = 1024
};

static void run(const llama *model, int64_t count, int64_t position) {
    int64_t ids[PROMPT];
    for (int64_t i = 0; i < count; i++)
        ids[i] = (position + i) * 7919 % tarry_array_shape(model->embedding.array)[0];
    tarry_array *tokens = NULL;
    check(tarry_array_create(model->engine, TARRY_I64, &count, 1, TARRY_DELAY_ALLOC, &tokens));
    check(tarry_array_write(tokens, ids, (size_t)count * sizeof *ids));
    tarry_array *logits = llama_run(model, tokens, position);
    check(tarry_array_wait_to_read(logits, TARRY_FOREVER));
    tarry_array_release(logits);
    tarry_array_release(tokens);
}

static double time_tokens(const llama *model, bool is_prefill) {
    double times[REPEATS];
    run(model, is_prefill ? PROMPT : 1, 0);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const double start = bench_nanoseconds();
        for (int64_t position = 0; position < (is_prefill ? 1 : REPLY); position++)
            run(model, is_prefill ? PROMPT : 1, position);
        times[repeat] = (bench_nanoseconds() - start) / (is_prefill ? PROMPT : REPLY);
    }
    return bench_median(times, REPEATS);
}

typedef struct {
    pthread_t thread;
    const volatile char *data;
    size_t size;
} share;

/* One byte of each cache line, in several streams, which is the fastest that a core reads. */
static void *read_share(void *data) {
    const share *own = data;
    const size_t length = own->size / STREAMS;
    for (size_t at = 0; at < length; at += 64) {
        for (size_t stream = 0; stream < STREAMS; stream++) {
            __builtin_prefetch((const void *)((uintptr_t)own->data + stream * length + at + LEAD));
            (void)own->data[stream * length + at];
        }
    }
    return NULL;
}

/* Decoding reads about all of the file for each token, so this is its least possible time. */
static void time_reading(const char *work, const char *path, size_t workers) {
    static share shares[MOST_WORKERS];
    const int file = open(path, O_RDONLY);
    const size_t size = file < 0 ? 0 : (size_t)lseek(file, 0, SEEK_END);
    const char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    if (data == MAP_FAILED)
        bench_fail("cannot map the model");
    double times[READS];
    for (int repeat = 0; repeat < READS; repeat++) {
        const double start = bench_nanoseconds();
        for (size_t i = 0; i < workers; i++) {
            shares[i] = (share){.data = data + size / workers * i, .size = size / workers};
            if (i + 1 == workers)
                read_share(&shares[i]);
            else if (pthread_create(&shares[i].thread, NULL, read_share, &shares[i]) != 0)
                bench_fail("cannot start a thread");
        }
        for (size_t i = 0; i + 1 < workers; i++)
            pthread_join(shares[i].thread, NULL);
        times[repeat] = bench_nanoseconds() - start;
    }
    printf("%s/read %.0f once\n%s/file %zu B\n", work, bench_median(times, READS), work, size);
}

int main(int argc, char **argv) {
    const char *count = argc == 4 ? strchr(argv[2], '=') : NULL;
    const unsigned long workers = count ? strtoul(count + 1, NULL, 10) : 0;
    if (workers == 0 || workers > MOST_WORKERS || !strchr(argv[3], ':'))
        bench_fail("usage: decoder FOLDER workers=N prefill:WEIGHTS|decode:WEIGHTS");
    const char *work = argv[3];
    const bool is_prefill = *work == 'p';
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.gguf", argv[1], strchr(work, ':') + 1);

    tarry_engine *engine = NULL;
    llama model;
    check(tarry_engine_create(
        &(tarry_engine_options){sizeof(tarry_engine_options), .workers = (uint32_t)workers},
        &engine));
    llama_load(&model, engine, path, is_prefill ? PROMPT : REPLY);
    printf("%s %.0f ns\n", work, time_tokens(&model, is_prefill));
    printf("%s/peak %.0f B\n", work, status_bytes("VmHWM:"));
    llama_free(&model);
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    if (!is_prefill)
        time_reading(work, path, workers);
    return EXIT_SUCCESS;
}
