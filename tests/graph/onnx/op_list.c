/* Checks that docs/onnx.md lists the ops that Tarry has, or with --write makes it so. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/ops/table.h"

#define HEAD "| Opsets | Ops |\n|---|---|\n"

static void print_row(FILE *to, const char *domain, int64_t since) {
    size_t count = 0, printed = 0;
    const tarry__onnx_op *const *ops = tarry__onnx_ops(&count);
    const int newest = (int)tarry__onnx_newest_opset(domain);
    for (size_t i = 0; i < count; i++) {
        if (ops[i]->since != since || !tarry__onnx_op_find(domain, ops[i]->type))
            continue;
        if (printed++ > 0)
            fprintf(to, ",");
        else if (*domain)
            fprintf(to, "| %d of `%s` |", (int)since, domain);
        else if (since == newest)
            fprintf(to, "| %d |", newest);
        else
            fprintf(to, "| %d to %d |", (int)since, newest);
        fprintf(to, " %s", ops[i]->type);
    }
    if (printed > 0)
        fprintf(to, " |\n");
}

/* The page with a new table, or NULL if it has none. */
static char *renew(const char *page) {
    const char *start = strstr(page, HEAD), *end = start ? strstr(start, "\n\n") : NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *to = end ? open_memstream(&text, &size) : NULL;
    if (!to)
        return NULL;
    fprintf(to, "%.*s" HEAD, (int)(start - page), page);
    for (const char *const *domain = (const char *[]){"", "com.microsoft", NULL}; *domain;
         domain++) {
        for (int64_t since = 1; since <= tarry__onnx_newest_opset(*domain); since++)
            print_row(to, *domain, since);
    }
    fputs(end + 1, to);
    fclose(to);
    return text;
}

static bool replace(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    const bool is_written = file && fputs(text, file) >= 0;
    return file && fclose(file) == 0 && is_written;
}

int main(int argc, char **argv) {
    const char *sources = getenv("srcdir");
    char path[PATH_MAX], *page = NULL, *wanted = NULL;
    snprintf(path, sizeof path, "%s/docs/onnx.md", sources ? sources : ".");
    FILE *file = fopen(path, "r");
    if (file && getdelim(&page, &(size_t){0}, '\0', file) > 0)
        wanted = renew(page);
    if (file)
        fclose(file);
    const bool writes = argc > 1 && strcmp(argv[1], "--write") == 0;
    const bool is_current = wanted && (writes ? replace(path, wanted) : strcmp(page, wanted) == 0);
    if (!is_current)
        printf("%s lacks the current table of ops. Run \"make onnx-ops\" in a build folder.\n",
               path);
    free(page);
    free(wanted);
    return is_current ? EXIT_SUCCESS : EXIT_FAILURE;
}
