#include "tracking/login.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "report/fields.h"
#include "session/json.h"

enum { PATH_SIZE = 4096 };

static bool is_one_ascii_word(const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~') {
            return false;
        }
    }
    return *text != '\0';
}

static const char *host_of(const char *url) {
    return strstr(url, "://") + 3;
}

jm_status jm_login_set_url(struct jm_login *login, const char *url) {
    char copy[sizeof login->url];
    const bool fits = jm_copy_text(copy, sizeof copy, url);
    char *text = jm_trim(copy);
    const bool has_scheme =
        jm_starts_with_ignoring_case(text, "http://") || jm_starts_with_ignoring_case(text, "https://");
    if (!fits || !has_scheme || !is_one_ascii_word(text) || strpbrk(text, "@?#\\") != NULL ||
        strcspn(host_of(text), ":/") == 0) {
        return jm_fail(JM_INVALID, "the server's address must be like https://energy.example.org or "
                                   "http://127.0.0.1:9878, with no password, '?' or '#'");
    }
    /* One spelling for each server, since its key and its outbox go by it. */
    const char *path = host_of(text) + strcspn(host_of(text), "/");
    for (char *at = text; at < path; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    for (char *end = text + strlen(text); end > path && end[-1] == '/';) {
        *--end = '\0';
    }
    jm_copy_text(login->url, sizeof login->url, text);
    return JM_OK;
}

jm_status jm_login_set_key(struct jm_login *login, const char *key) {
    char copy[sizeof login->key];
    const bool fits = jm_copy_text(copy, sizeof copy, key);
    const char *text = jm_trim(copy);
    if (!fits || !is_one_ascii_word(text)) {
        return jm_fail(JM_INVALID, "the key %s: give it as `joulemark keys` printed it on the server",
                       *text == '\0' ? "is empty" : "is not one word of ASCII, of at most 511 bytes");
    }
    jm_copy_text(login->key, sizeof login->key, text);
    return JM_OK;
}

bool jm_login_is_encrypted(const struct jm_login *login) {
    return jm_starts_with(login->url, "https:");
}

bool jm_login_is_loopback(const struct jm_login *login) {
    const char *host = host_of(login->url);
    const size_t length = strcspn(host, ":/");
    return (jm_starts_with(host, "127.") && strspn(host, "0123456789.") == length) ||
           (jm_starts_with(host, "localhost") && length == strlen("localhost")) ||
           jm_starts_with(host, "[::1]");
}

jm_status jm_login_path(char *path, size_t size) {
    return jm_home_path(JM_HOME_CONFIG, "login.json", path, size)
               ? JM_OK
               : jm_fail(JM_IO, "there is no home folder for the login: set JOULEMARK_HOME");
}

static jm_status read_stored(struct jm_login *login) {
    char path[PATH_SIZE], text[4 * sizeof *login];
    size_t length = 0;
    if (jm_login_path(path, sizeof path) != JM_OK) {
        return JM_OK;
    }
    if (!jm_read_file(path, text, sizeof text, &length)) {
        return errno == ENOENT || errno == ENOTDIR
                   ? JM_OK
                   : jm_fail(JM_IO,
                             "cannot read the login '%s' (%s): run joulemark login again, or delete it", path,
                             strerror(errno));
    }
    json_t *stored = json_loadb(text, length, 0, NULL);
    const bool is_read = report_number(stored, "schema") == 1 &&
                         jm_login_set_url(login, report_text(stored, "url")) == JM_OK &&
                         jm_login_set_key(login, report_text(stored, "key")) == JM_OK;
    json_decref(stored);
    return is_read ? JM_OK
                   : jm_fail(JM_IO,
                             "'%s' is not a login of this version: run joulemark login again, or delete it",
                             path);
}

static jm_status take_variable(struct jm_login *login, const char *name,
                               jm_status (*set)(struct jm_login *login, const char *text)) {
    const char *value = getenv(name);
    return value == NULL || *value == '\0' || set(login, value) == JM_OK
               ? JM_OK
               : jm_fail(JM_INVALID, "%s: %s", name, jm_last_error());
}

jm_status jm_login_find(struct jm_login *login) {
    struct jm_login stored = {0};
    *login = stored;
    jm_status status = take_variable(login, "JOULEMARK_URL", jm_login_set_url);
    status = status == JM_OK ? take_variable(login, "JOULEMARK_API_KEY", jm_login_set_key) : status;
    if (status != JM_OK || (login->url[0] != '\0' && login->key[0] != '\0')) {
        return status;
    }
    status = read_stored(&stored);
    if (login->url[0] == '\0') {
        memcpy(login->url, stored.url, sizeof login->url);
    }
    if (login->key[0] == '\0' && strcmp(login->url, stored.url) == 0) {
        memcpy(login->key, stored.key, sizeof login->key);
    }
    return status;
}

/* mkstemp() gives mode 0600 from the start. */
static bool write_privately(const char *path, const jm_text *text) {
    char draft[PATH_SIZE + 8];
    jm_format_text(draft, sizeof draft, "%s.XXXXXX", path);
    const int descriptor = jm_make_parent_folders(path) ? mkstemp(draft) : -1;
    if (descriptor < 0) {
        return false;
    }
    const bool is_written =
        jm_write_all(descriptor, text->at, text->count) && fsync(descriptor) == 0 && rename(draft, path) == 0;
    const int error = errno;
    close(descriptor);
    if (!is_written) {
        unlink(draft);
    }
    errno = error;
    return is_written;
}

jm_status jm_login_store(const struct jm_login *login) {
    char path[PATH_SIZE];
    jm_text text = {0};
    jm_status status = jm_login_path(path, sizeof path);
    if (!jm_text_add_json(&text,
                          json_pack("{si ss ss}", "schema", 1, "url", login->url, "key", login->key)) ||
        !jm_text_add(&text, "\n")) {
        status = jm_fail_memory();
    }
    if (status == JM_OK && !write_privately(path, &text)) {
        status = jm_fail(JM_IO, "cannot write the login '%s' (%s): set JOULEMARK_HOME to another folder",
                         path, strerror(errno));
    }
    jm_array_free(&text);
    return status;
}
