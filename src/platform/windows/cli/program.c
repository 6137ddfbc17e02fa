#include "cli/program.h"

#include "base/array.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "platform/windows/win32.h"

static const char *last_part(const char *path) {
    for (const char *at = path; *at != '\0'; at++) {
        path = strchr("/\\:", *at) != NULL ? at + 1 : path;
    }
    return path;
}

static bool is_file(const char *path) {
    const DWORD attributes = GetFileAttributesA(path);
    return attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

/* A name with no ending is never taken bare: npm and conda put shell scripts of that name beside theirs. */
static bool look_in(struct cli_program *program, const char *folder, int length) {
    static const char *const endings[] = {"", ".com", ".exe", ".bat", ".cmd"};
    const char *word = program->argv[0];
    char path[PATH_MAX];
    for (size_t i = strchr(last_part(word), '.') == NULL; i < JM_COUNT_OF(endings); i++) {
        if (jm_format_text(path, sizeof path, "%.*s%s%s%s", length, folder, length > 0 ? "\\" : "", word,
                           endings[i]) &&
            is_file(path) && _fullpath(program->path, path, sizeof program->path) != NULL) {
            return true;
        }
    }
    return false;
}

static bool search_path(struct cli_program *program) {
    for (const char *folder = getenv("PATH"); folder != NULL && *folder != '\0';) {
        const int length = (int)strcspn(folder, ";");
        const int quotes = length > 1 && folder[0] == '"' && folder[length - 1] == '"';
        if (look_in(program, folder + quotes, length - 2 * quotes)) {
            return true;
        }
        folder += length + (folder[length] == ';');
    }
    return false;
}

/* As cmd.exe does: here first, then along PATH. */
int cli_program_find(struct cli_program *program, char **argv) {
    program->argv = argv;
    const bool is_found = look_in(program, "", 0) || (last_part(argv[0]) == argv[0] && search_path(program));
    return is_found ? 0 : cli_program_failed(program, ENOENT);
}

int cli_program_failed(const struct cli_program *program, int error) {
    const char *word = program->argv[0];
    if (error == ENOENT) {
        cli_say("command not found: '%s'; for one of the shell's own, put cmd /c before it", word);
        return CLI_EXIT_NOT_FOUND;
    }
    cli_say("cannot run '%s': %s", word,
            error == ENOEXEC ? "it is no program; put its interpreter before it" : strerror(error));
    return error == ENOMEM ? CLI_EXIT_OWN_FAILURE : CLI_EXIT_CANNOT_RUN;
}

bool cli_program_is_script(const struct cli_program *program) {
    const char *ending = strrchr(program->path, '.');
    return ending != NULL &&
           (jm_equal_ignoring_case(ending, ".bat") || jm_equal_ignoring_case(ending, ".cmd"));
}

const char *cli_program_name(const struct cli_program *program) {
    return last_part(program->argv[0]);
}
