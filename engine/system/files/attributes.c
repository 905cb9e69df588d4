/* Copies permissions and extended attributes from one file to another. */
#include "engine/system/files/attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"

typedef struct {
    char names[XATTR_LIST_MAX];
    union {
        char bytes[XATTR_SIZE_MAX];
        struct {
            struct posix_acl_xattr_header header;
            struct posix_acl_xattr_entry
                entries[XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)];
        } acl;
    } value;
} buffers;

static bool is_absent(int number) {
    return number == ENODATA || number == ENOTSUP || number == ENOENT;
}

/* These vouch for the old content. */
static bool is_about_content(const char *name) {
    return strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0 ||
           strcmp(name, "security.capability") == 0;
}

/* An attribute that the process may not read or set is left out, unless it controls access. */
static tarry_error *copy_others(int descriptor, const char *model, buffers *room) {
    ssize_t names_size = listxattr(model, room->names, sizeof room->names);
    if (names_size < 0)
        return is_absent(errno) ? NULL : tarry__system_error("list its attributes", errno);
    for (const char *name = room->names; name < room->names + names_size;
         name += strlen(name) + 1) {
        if (strcmp(name, ACL) == 0 || is_about_content(name))
            continue;
        ssize_t size = getxattr(model, name, room->value.bytes, sizeof room->value.bytes);
        if (size >= 0 && fsetxattr(descriptor, name, room->value.bytes, (size_t)size, 0) == 0)
            continue;
        int number = errno;
        bool is_forbidden = number == EPERM || number == EACCES;
        if (!is_absent(number) && (!is_forbidden || strncmp(name, "system.", 7) == 0))
            return tarry__error_wrap(tarry__system_error("keep it", number), "attribute '%s'",
                                     name);
    }
    return NULL;
}

/* Not every user may give a file away. Another group gets only what the old one and everybody else
 * both had. With an ACL, the group's bits in the mode are the mask, and the ACL sets them. */
static tarry_error *copy_rights(int descriptor, const char *model, const struct stat *old,
                                buffers *room) {
    bool has_owner = fchown(descriptor, old->st_uid, old->st_gid) == 0;
    bool has_group = has_owner || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & (has_owner ? ALLPERMS : ACCESSPERMS), others = mode & S_IRWXO;
    ssize_t size = getxattr(model, ACL, room->value.bytes, sizeof room->value.bytes);
    if (size < 0 && !is_absent(errno))
        return tarry__system_error("read its ACL", errno);
    if (size < 0) {
        /* The folder may have given the new file one. */
        if (fgetxattr(descriptor, ACL, NULL, 0) > 0 && fremovexattr(descriptor, ACL) != 0)
            return tarry__system_error("keep its permissions", errno);
        if (!has_group)
            mode &= ~(mode_t)S_IRWXG | others << 3;
    } else {
        struct posix_acl_xattr_entry *entries = room->value.acl.entries;
        for (size_t i = 0; !has_group && i < (size_t)size / sizeof *entries; i++) {
            if (entries[i].e_tag == ACL_GROUP_OBJ)
                entries[i].e_perm &= (uint16_t)others;
        }
        if (fsetxattr(descriptor, ACL, room->value.bytes, (size_t)size, 0) != 0)
            return tarry__system_error("keep its ACL", errno);
    }
    fchmod(descriptor, mode); /* not every file system has modes */
    return NULL;
}

tarry_error *tarry__copy_attributes(int descriptor, const char *model, const struct stat *old) {
    buffers *room = malloc(sizeof *room);
    if (!room)
        return tarry__no_memory();
    tarry_error *error = copy_rights(descriptor, model, old, room);
    if (!error)
        error = copy_others(descriptor, model, room);
    free(room);
    return error;
}
