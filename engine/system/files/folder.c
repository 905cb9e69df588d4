/* Walks the entries of one folder. */
#include "engine/system/files/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/base/error.h"
#include "engine/system/descriptors.h"
#include "engine/system/files/path.h"

tarry_error *tarry__visit_files_beside(const char *path, tarry__file_visitor visit, void *data) {
    char *folder_path = tarry__path_beside(path, ".");
    if (!folder_path)
        return tarry__no_memory();
    tarry__stdio_reserve();
    DIR *folder = opendir(folder_path);
    tarry__stdio_release();
    free(folder_path);
    if (!folder)
        return NULL;
    for (const struct dirent *each; (each = readdir(folder));) {
        struct stat status;
        if (strcmp(each->d_name, tarry__path_name(path)) != 0 &&
            fstatat(dirfd(folder), each->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && !visit(data, each->d_name, (uint64_t)status.st_size))
            break;
    }
    closedir(folder);
    return NULL;
}
