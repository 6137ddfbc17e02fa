/* The subcommands whose work joulemark-server does. */
#ifndef JM_SERVER_JOBS_H
#define JM_SERVER_JOBS_H

#include "cli/command.h"

int server_serve_main(const struct cli_args *args);
int server_keys_main(const struct cli_args *args);

#endif
