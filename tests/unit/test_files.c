#include "platform/files.h"
#include "platform/paths.h"
#include "support/scratch.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

static void a_file_that_does_not_fit_gives_its_start(void **state) {
    (void)state;
    char text[5];
    scratch_write("abcd", "file");
    assert_true(jm_read_file(scratch_path("file"), text, sizeof text, NULL));
    scratch_write("ABCDE", "file");
    assert_true(!jm_read_file(scratch_path("file"), text, sizeof text, NULL) && errno == EFBIG);
    assert_string_equal(text, "ABCD");
}

static void a_pipe_in_place_of_a_file_does_not_hang(void **state) {
    (void)state;
    uint64_t value = 0;
    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    assert_false(jm_read_unsigned(scratch_path("pipe"), &value));
}

static void folders_are_made_once_and_never_through_a_file(void **state) {
    (void)state;
    assert_true(jm_make_folders(scratch_path("a//b/c/")));
    assert_true(jm_make_folders(scratch_path("a/b/c")));
    scratch_write("", "a/file");
    assert_true(!jm_make_folders(scratch_path("a/file/d")) && errno == ENOTDIR);
}

static void a_failed_write_leaves_nothing_behind(void **state) {
    (void)state;
    assert_true(jm_make_folders(scratch_path("taken")));
    assert_false(jm_write_file_atomically(scratch_path("taken"), "x", 1));
    glob_t files;
    assert_int_equal(glob(scratch_path("*"), 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    globfree(&files);
}

static void expect_home(enum jm_home_kind kind, const char *expected) {
    char path[64];
    assert_true(jm_home_path(kind, "x", path, sizeof path));
    assert_string_equal(path, expected);
}

static void home_is_ours_then_xdg_then_the_users(void **state) {
    (void)state;
    setenv("JOULEMARK_HOME", "/own", 1);
    setenv("HOME", "/me", 1);
    setenv("XDG_CONFIG_HOME", "/config", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    unsetenv("XDG_DATA_HOME");
    expect_home(JM_HOME_CONFIG, "/own/x");
    setenv("JOULEMARK_HOME", "", 1);
    expect_home(JM_HOME_CONFIG, "/config/joulemark/x");
    expect_home(JM_HOME_CACHE, "/me/.cache/joulemark/x");
    expect_home(JM_HOME_DATA, "/me/.local/share/joulemark/x");
    char path[64];
    assert_false(jm_home_path(JM_HOME_CONFIG, "x", path, 8));
    unsetenv("HOME");
    assert_false(jm_home_path(JM_HOME_DATA, "x", path, sizeof path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_that_does_not_fit_gives_its_start),
        scratch_test(a_pipe_in_place_of_a_file_does_not_hang),
        scratch_test(folders_are_made_once_and_never_through_a_file),
        scratch_test(a_failed_write_leaves_nothing_behind),
        scratch_test(home_is_ours_then_xdg_then_the_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
