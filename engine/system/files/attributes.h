/* What a file has besides its content: owner, group, mode, ACL and other extended attributes. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_ATTRIBUTES_H
#define TARRY_ENGINE_SYSTEM_FILES_ATTRIBUTES_H

#include <sys/stat.h>

#include "engine/base/error.h"

/* Gives a new, private file those of the file at `model`, whose status is `old`, as far as the
 * process may set them. It never gives anybody else a right that they lacked. */
tarry_error *tarry__copy_attributes(int descriptor, const char *model, const struct stat *old);

#endif
