#include "platform/windows/cli/command_line.h"

#include "base/text.h"
#include "platform/system.h"
#include "platform/windows/win32.h"

/* The length goes on growing once the text is full. */
static void add(struct cli_command_line *line, char character, size_t count) {
    for (; count > 0; count--, line->length++) {
        if (line->length < sizeof line->text) {
            line->text[line->length] = character;
        }
    }
}

static void add_text(struct cli_command_line *line, const char *text) {
    for (; *text != '\0'; text++) {
        add(line, *text, 1);
    }
}

/* As the C library splits: backslashes are plain, but before a quote they come in pairs. */
static void add_word(struct cli_command_line *line, const char *word, bool is_for_cmd) {
    const bool is_quoted =
        *word == '\0' || strpbrk(word, is_for_cmd ? " \t\"&|<>^(),;=%" : " \t\n\v\"") != NULL;
    size_t backslashes = 0;
    add(line, '"', is_quoted);
    for (; *word != '\0'; word++) {
        if (*word == '"') {
            /* cmd.exe knows no \", and would take what follows as unquoted. */
            add(line, '\\', backslashes);
            add(line, is_for_cmd ? '"' : '\\', 1);
        }
        add(line, *word, 1);
        backslashes = *word == '\\' ? backslashes + 1 : 0;
    }
    add(line, '\\', is_quoted ? backslashes : 0);
    add(line, '"', is_quoted);
}

static void add_words(struct cli_command_line *line, const char *first, char *const *others,
                      bool is_for_cmd) {
    add_word(line, first, is_for_cmd);
    for (; *others != NULL; others++) {
        add(line, ' ', 1);
        add_word(line, *others, is_for_cmd);
    }
}

static bool is_shell_line(char *const *argv) {
    return (jm_equal_ignoring_case(argv[0], jm_system.shell) || jm_equal_ignoring_case(argv[0], "cmd")) &&
           argv[1] != NULL && jm_equal_ignoring_case(argv[1], jm_system.shell_flag) && argv[2] != NULL &&
           argv[3] == NULL;
}

int cli_command_line_make(struct cli_command_line *line, const struct cli_program *program) {
    const bool is_batch = cli_program_is_script(program);
    line->length = 0;
    if (is_batch || is_shell_line(program->argv)) {
        char folder[MAX_PATH] = "";
        GetSystemDirectoryA(folder, sizeof folder);
        jm_format_text(line->application, sizeof line->application, "%s\\%s", folder, jm_system.shell);
        /* With /s it drops the outer quotes, and leaves the rest alone. */
        add_text(line, "cmd.exe /d /s /c \"");
        if (is_batch) {
            add_words(line, program->path, program->argv + 1, true);
        } else {
            add_text(line, program->argv[2]);
        }
        add(line, '"', 1);
    } else {
        jm_copy_text(line->application, sizeof line->application, program->path);
        add_words(line, program->argv[0], program->argv + 1, false);
    }
    add(line, '\0', 1);
    return line->length <= sizeof line->text ? 0 : E2BIG;
}
