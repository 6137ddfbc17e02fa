#include "platform/paths.h"

#include "base/text.h"

bool jm_home_path(enum jm_home_kind kind, const char *name, char *path, size_t size) {
    const char *own = getenv("JOULEMARK_HOME");
    const bool has_own = own != NULL && *own != '\0';
    /* Settings follow the user from machine to machine; what is known of its cards must not. */
    const char *home = has_own ? own : getenv(kind == JM_HOME_CONFIG ? "APPDATA" : "LOCALAPPDATA");
    if (home == NULL || !jm_format_text(path, size, "%s/%s%s", home, has_own ? "" : "joulemark/", name)) {
        return false;
    }
    /* Shared code knows folders by their slashes, and Windows takes both kinds. */
    for (char *backslash = strchr(path, '\\'); backslash != NULL; backslash = strchr(backslash, '\\')) {
        *backslash = '/';
    }
    return true;
}
