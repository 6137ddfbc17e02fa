#include "support/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/files.h"

enum { NOBODY = 65534 };

static char root[PATH_MAX];

int scratch_open(void **state) {
    (void)state;
    /* Not TMPDIR, which may be closed to a test that drops root's rights. */
    jm_copy_text(root, sizeof root, "/tmp/joulemark-test-XXXXXX");
    if (mkdtemp(root) == NULL) {
        return -1;
    }
    return setenv("JOULEMARK_SYSFS", root, 1) | setenv("JOULEMARK_HOME", root, 1) |
           setenv("JOULEMARK_AGENT_URL", "off", 1) | unsetenv("JOULEMARK_PROCFS");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int scratch_close(void **state) {
    (void)state;
    return seteuid(getuid()) | nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *format_path(const char *format, va_list arguments) {
    static _Thread_local char path[PATH_MAX];
    jm_format_text(path, sizeof path, "%s/", root);
    vsnprintf(path + strlen(path), sizeof path - strlen(path), format, arguments);
    return path;
}

const char *scratch_path(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *path = format_path(format, arguments);
    va_end(arguments);
    return path;
}

void scratch_write(const char *text, const char *name_format, ...) {
    va_list arguments;
    va_start(arguments, name_format);
    const char *path = format_path(name_format, arguments);
    va_end(arguments);
    assert_true(jm_make_parent_folders(path));
    assert_true(jm_write_file_atomically(path, text, strlen(text)));
}

void scratch_link(const char *target, const char *name) {
    const char *path = scratch_path("%s", name);
    assert_true(jm_make_parent_folders(path));
    assert_int_equal(symlink(target, path), 0);
}

static int give_away(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return lchown(path, NOBODY, NOBODY);
}

void scratch_drop_root(void) {
    if (geteuid() == 0 && (nftw(root, give_away, 16, FTW_PHYS) != 0 || seteuid(NOBODY) != 0)) {
        print_message("skipped: root cannot become another user here\n");
        skip();
    }
}

FILE *open_shared_data(const char *name) {
    char path[PATH_MAX];
    jm_format_text(path, sizeof path, "%s/%s", SHARED_DATA, name);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        print_message("skipped: %s is absent\n", path);
        skip();
    }
    return file;
}

void expect_text_has(const char *text, const char *part) {
    if (strstr(text, part) == NULL) {
        fail_msg("'%s' is not in '%s'", part, text);
    }
}

static void append_item(char *list, size_t size, const char *before, const char *item, const char *after) {
    const size_t length = strlen(list);
    jm_format_text(list + length, size - length, "%s%s%s%s", length > 0 ? ", " : "", before, item, after);
}

void expect_meters(const struct jm_found *found, const char *expected) {
    char list[2048] = "";
    for (size_t i = 0; i < found->meters.count; i++) {
        const struct jm_meter_info *info = &found->meters.at[i]->info;
        append_item(list, sizeof list, info->counted ? "" : "[", info->name, info->counted ? "" : "]");
        assert_true(info->counted || *info->note != '\0');
        for (size_t earlier = 0; earlier < i; earlier++) {
            assert_string_not_equal(info->id, found->meters.at[earlier]->info.id);
        }
    }
    assert_string_equal(list, expected);
}

void expect_notices(const struct jm_found *found, const char *expected) {
    static const char *const weights[] = {[JM_NOTICE_ABSENT] = "absent:",
                                          [JM_NOTICE_WARNING] = "warning:",
                                          [JM_NOTICE_UNMEASURED] = "unmeasured:"};
    char list[2048] = "";
    for (size_t i = 0; i < found->notices.count; i++) {
        const struct jm_notice *notice = &found->notices.at[i];
        append_item(list, sizeof list, weights[notice->weight], notice->code, "");
        assert_in_range(strlen(notice->subject), 1, sizeof notice->subject - 2);
        assert_in_range(strlen(notice->reason), 1, sizeof notice->reason - 2);
        assert_in_range(strlen(notice->cure), 1, sizeof notice->cure - 2);
    }
    assert_string_equal(list, expected);
}

uint64_t read_counter_uj(struct jm_meter *meter) {
    uint64_t energy_uj = 0;
    assert_int_equal(meter->ops->read_counter(meter, &energy_uj), JM_READ_OK);
    return energy_uj;
}
