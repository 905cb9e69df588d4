/* Opening a report, and writing it through a stream. */
#include "engine/system/files/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/system/descriptors.h"

int tarry__report_open(tarry__report *report, const char *path) {
    report->descriptor = tarry__open(path, O_WRONLY | O_CREAT, DEFFILEMODE);
    return report->descriptor < 0 ? errno : 0;
}

int tarry__report_finish(tarry__report report, void (*print)(void *data, FILE *stream),
                         void *data) {
    /* A pipe or a terminal cannot be emptied, and need not be. */
    bool emptied = ftruncate(report.descriptor, 0) == 0 || errno == EINVAL;
    FILE *stream = emptied ? fdopen(report.descriptor, "w") : NULL;
    if (!stream) {
        int failure = errno;
        close(report.descriptor);
        return failure;
    }
    print(data, stream);
    int failure = ferror(stream) ? errno : 0;
    return fclose(stream) == 0 ? failure : errno;
}
