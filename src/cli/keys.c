#include "cli/helper.h"

static const struct cli_flag flags[] = {
    {"local", NULL, "With add: a key to the runs tracked on this machine, in place of an OWNER's", NULL},
    {"json", NULL, "With list: print one line of JSON", NULL},
    {0},
};

static int keys(const struct cli_args *args) {
    return cli_become_helper("joulemark-server", args);
}

const struct cli_command cli_keys = {
    .name = "keys",
    .summary = "Make, list and revoke the keys of a tracking server",
    .description =
        "Run it where joulemark serve runs. A key uploads to its owner's projects and shows them, and "
        "no others; an owner may have several. A new key is printed once, and only its hash is "
        "kept. Changes reach a running server at once.",
    .operand_names = "add OWNER | list | revoke ID",
    .operands = CLI_SOME_OPERANDS,
    .groups = (const struct cli_group[]){{"Options", flags}, {0}},
    .examples = (const char *const[]){"joulemark keys add ada", "joulemark keys list",
                                      "joulemark keys revoke 5f3a9c01", NULL},
    .main = keys,
};
