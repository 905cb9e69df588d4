/* A save changes a file's content, and nothing else about it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "tests/ndarray/formats/files.h"

#define ACL "system.posix_acl_access"

enum {
    GUEST = 12345,
    STRANGERS = 54321
};

typedef struct {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry owner, guest, group, mask, others;
} acl;

static acl acl_with(uint16_t group_rights) {
    uint32_t none = (uint32_t)ACL_UNDEFINED_ID;
    return (acl){{POSIX_ACL_XATTR_VERSION}, {ACL_USER_OBJ, 6, none},
                 {ACL_USER, 6, GUEST},      {ACL_GROUP_OBJ, group_rights, none},
                 {ACL_MASK, 6, none},       {ACL_OTHER, 0, none}};
}

/* Gives false if the file system has no such attributes. */
static bool set_attribute(const char *path, const char *name, const void *value, size_t size) {
    bool is_set = setxattr(path, name, value, size, 0) == 0;
    ASSERT(is_set || errno == ENOTSUP);
    return is_set;
}

static void assert_attribute(const char *path, const char *name, const void *value, size_t size) {
    char found[sizeof(acl)];
    ASSERT_EQ(getxattr(path, name, found, sizeof found), size);
    ASSERT(memcmp(found, value, size) == 0);
}

static void save_seven(const char *path) {
    ASSERT_OK(save_one(path, SCALAR(TARRY_U8, 7), NULL));
}

FILE_TEST(the_acl_and_other_attributes_are_kept) {
    acl rights = acl_with(0);
    FOR_EVERY_FORMAT (path) {
        save_seven(*path);
        bool has_acl = set_attribute(*path, ACL, &rights, sizeof rights);
        bool has_note = set_attribute(*path, "user.origin", BYTES("run 1"));
        save_seven(*path);
        if (has_acl)
            assert_attribute(*path, ACL, &rights, sizeof rights);
        if (has_note)
            assert_attribute(*path, "user.origin", BYTES("run 1"));
    }
}

FILE_TEST(a_file_without_an_acl_gets_none_from_its_folder) {
    acl rights = acl_with(4);
    save_seven("x.npy");
    ASSERT(chmod("x.npy", 0640) == 0);
    set_attribute(".", "system.posix_acl_default", &rights, sizeof rights);
    save_seven("x.npy");
    ASSERT(getxattr("x.npy", ACL, NULL, 0) < 0);
    ASSERT_EQ(status_of("x.npy").st_mode, S_IFREG | 0640);
}

FILE_TEST(new_shards_are_as_private_as_the_old_ones) {
    save_seven("m.json");
    ASSERT(chmod("m.json", 0644) == 0 && chmod("m-00001-of-00001.safetensors", 0600) == 0);
    save_seven("m.json");
    ASSERT_EQ(status_of("m-00001-of-00001.1.safetensors").st_mode, S_IFREG | 0600);
}

/* Root may do anything, so it acts as the guest. */
static void save_as_a_user(void) {
    acl given = acl_with(6), kept = acl_with(0);
    bool is_root = geteuid() == 0, has_acl = false;
    save_seven("protected.npy");
    ASSERT(chmod("protected.npy", 0444) == 0 && chmod(".", 0777) == 0);
    if (is_root) {
        save_seven("x.npy");
        ASSERT(chown("x.npy", GUEST, STRANGERS) == 0);
        has_acl = set_attribute("x.npy", ACL, &given, sizeof given);
        save_seven("x.npy");
        ASSERT(status_of("x.npy").st_uid == GUEST && status_of("x.npy").st_gid == STRANGERS);
        char folder[PATH_MAX];
        ASSERT(getcwd(folder, sizeof folder) && seteuid(GUEST) == 0);
        if (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0) { /* it lies in a private one */
            ASSERT(seteuid(0) == 0);
            return;
        }
        save_seven("x.npy");
    }
    ASSERT_ERROR(save_one("protected.npy", SCALAR(TARRY_U8, 8), NULL), TARRY_ERR_IO,
                 "cannot replace it: Permission denied");
    ASSERT(!is_root || seteuid(0) == 0);
    ASSERT_ARRAY(load("protected.npy", NULL), "()", 7);
    if (has_acl)
        assert_attribute("x.npy", ACL, &kept, sizeof kept);
}

TEST(a_user_replaces_no_protected_file_and_gives_no_other_group_rights) {
    test_enter_scratch_folder();
    with_engine((tarry_engine_options){.workers = 1}, save_as_a_user);
}
