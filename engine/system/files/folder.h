/* Listing the files in a folder. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_FOLDER_H
#define TARRY_ENGINE_SYSTEM_FILES_FOLDER_H

#include <tarry/error.h>

/* Tells whether to go on. The name is valid during the call. */
typedef bool (*tarry__file_visitor)(void *data, const char *name, uint64_t size);

/* Visits the other regular files in the folder of `path`, and no links. A folder that cannot be
 * listed counts as empty, so this fails only for lack of memory. */
tarry_error *tarry__visit_files_beside(const char *path, tarry__file_visitor visit, void *data);

#endif
