#include "cli/helper.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/signals.h"
#include "platform/program.h"

int cli_become_helper(const char *program, const struct cli_args *args) {
    static const char *const places[] = {"", "/../libexec/joulemark"};
    char folder[PATH_MAX];
    if (!jm_own_program_folder(folder, sizeof folder)) {
        cli_say("cannot find joulemark's own folder, where %s lies: start it by its full path", program);
        return CLI_EXIT_FAILURE;
    }
    for (size_t i = 0; i < JM_COUNT_OF(places); i++) {
        char path[PATH_MAX];
        const int length = snprintf(path, sizeof path, "%s%s/%s", folder, places[i], program);
        if (length < 0 || (size_t)length >= sizeof path || access(path, F_OK) != 0) {
            continue;
        }
        cli_signals_restore();
        execv(path, args->process_argv);
        cli_say("cannot start %s: %s; install joulemark again", path, strerror(errno));
        return CLI_EXIT_FAILURE;
    }
    cli_say("'%s' needs the program %s, which is not in %s: copy it there, or install all of joulemark",
            args->command->name, program, folder);
    return CLI_EXIT_FAILURE;
}

void cli_helper_main(const struct cli_helper_job *jobs, size_t count, char **argv) {
    cli_console_start();
    cli_signals_start();
    for (size_t i = 0; i < count && argv[0] != NULL && argv[1] != NULL; i++) {
        if (strcmp(argv[1], jobs[i].command->name) == 0) {
            struct cli_args args = {.process_argv = argv};
            const bool is_valid = cli_parse(jobs[i].command, argv + 2, &args) && !args.wants_help;
            const int status = is_valid ? jobs[i].main(&args) : CLI_EXIT_USAGE;
            cli_args_free(&args);
            cli_exit(status);
        }
    }
    cli_say("this program is part of joulemark; start it with: joulemark %s", jobs[0].command->name);
    cli_exit(CLI_EXIT_USAGE);
}
