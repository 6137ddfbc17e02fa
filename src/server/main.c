/* joulemark-server: the subcommands that need SQLite's readers, libevent, libsodium or libharu. */
#include <sodium.h>

#include "cli/console.h"
#include "cli/helper.h"
#include "server/jobs.h"
#ifdef JM_HAS_PAPER
#include "paper/paper.h"
#endif

int main(int argc, char **argv) {
    static const struct cli_helper_job jobs[] = {
        {&cli_serve, server_serve_main},
        {&cli_keys, server_keys_main},
#ifdef JM_HAS_PAPER
        {&cli_report, paper_report_main},
#endif
    };
    (void)argc;
    if (sodium_init() < 0) {
        cli_say("libsodium cannot start: this machine offers no random numbers");
        return CLI_EXIT_FAILURE;
    }
    cli_helper_main(jobs, JM_COUNT_OF(jobs), argv);
}
