#include "cli/helper.h"

static const struct cli_flag flags[] = {
    {"host", "ADDRESS", "Listen here; beyond loopback, everything needs a key (default: 127.0.0.1)", NULL},
    {"port", "N", "Listen on this port; 0 takes a free one (default: 9878)", NULL},
    {"require-key", NULL, "Ask for a key on loopback too: behind a proxy, or on a shared machine", NULL},
    {"upload-rate", "N", "Uploads a minute for each owner (default: 1200)", NULL},
    {0},
};

static int serve(const struct cli_args *args) {
    return cli_become_helper("joulemark-server", args);
}

const struct cli_command cli_serve = {
    .name = "serve",
    .summary = "Show tracked runs in the browser, and take a team's uploads",
    .description = "Serves the runs saved with --track: their history, their phases, comparisons and PDF "
                   "reports. On loopback it needs no set-up. Uploads need a key from joulemark keys, and go "
                   "to projects that only the key's owner sees. It speaks plain HTTP: on a network that you "
                   "do not trust, put a proxy with TLS in front.",
    .groups = (const struct cli_group[]){{"Options", flags}, {0}},
    .examples = (const char *const[]){"joulemark serve", "joulemark serve --host 0.0.0.0 --port 9878",
                                      "joulemark serve --require-key", NULL},
    .main = serve,
};
