/* Draws the bar over itself. */
#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

enum {
    WIDTH = 40
};

void progress_add(progress *self, uint64_t amount) {
    self->done += amount;
    if (!isatty(STDERR_FILENO))
        return;
    const double share = self->done < self->total ? (double)self->done / (double)self->total : 1;
    char bar[WIDTH + 1] = "";
    for (int i = 0; i < WIDTH; i++)
        bar[i] = i < (int)(share * WIDTH) ? '#' : '.';
    fprintf(stderr, "\r%s [%s] %3d%%", self->label, bar, (int)(share * 100));
}

void progress_end(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
