#include "cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "platform/files.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* Returns 0 or an errno. */
static int check_executable(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) {
        return errno;
    }
    if (S_ISDIR(file.st_mode)) {
        return EISDIR;
    }
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static int search_path(struct cli_program *program) {
    const char *folder = getenv("PATH");
    folder = folder != NULL ? folder : DEFAULT_PATH;
    int verdict = ENOENT;
    for (bool more = true; more;) {
        const int length = (int)strcspn(folder, ":");
        if (jm_format_text(program->path, sizeof program->path, "%.*s%s/%s", length, folder,
                           length == 0 ? "." : "", program->argv[0])) {
            const int error = check_executable(program->path);
            if (error == 0) {
                return 0;
            }
            /* A folder that we may not enter hides nothing that we know of. */
            verdict = error == EACCES && access(program->path, F_OK) == 0 ? EACCES : verdict;
        }
        more = folder[length] == ':';
        folder += length + more;
    }
    program->path[0] = '\0';
    return verdict;
}

int cli_program_find(struct cli_program *program, char **argv) {
    program->argv = argv;
    int error = ENAMETOOLONG;
    if (strchr(argv[0], '/') == NULL) {
        error = search_path(program);
    } else if (jm_copy_text(program->path, sizeof program->path, argv[0])) {
        error = check_executable(program->path);
    }
    return error == 0 ? 0 : cli_program_failed(program, error);
}

int cli_program_failed(const struct cli_program *program, int error) {
    const char *word = program->argv[0];
    if (error != ENOENT && error != ENOTDIR) {
        cli_say("cannot run '%s': %s", word, strerror(error));
        return error == EAGAIN || error == ENOMEM ? CLI_EXIT_OWN_FAILURE : CLI_EXIT_CANNOT_RUN;
    }
    if (access(program->path, F_OK) == 0) {
        cli_say("cannot run '%s': its interpreter was not found; check its #! line and its line ends", word);
    } else if (strchr(word, ' ') != NULL) {
        cli_say("command not found: '%s'; give its words apart, or put sh -c before it", word);
    } else if (strchr(word, '=') != NULL) {
        cli_say("command not found: '%s'; set variables before joulemark, or put env before them", word);
    } else {
        cli_say("command not found: '%s'", word);
    }
    return CLI_EXIT_NOT_FOUND;
}

bool cli_program_is_script(const struct cli_program *program) {
    char start[128];
    size_t length = 0;
    if (!jm_read_file(program->path, start, sizeof start, &length) && errno != EFBIG) {
        return false;
    }
    const size_t first_line = strcspn(start, "\n");
    return first_line == length || start[first_line] == '\n';
}

const char *cli_program_name(const struct cli_program *program) {
    const char *slash = strrchr(program->argv[0], '/');
    return slash != NULL ? slash + 1 : program->argv[0];
}
