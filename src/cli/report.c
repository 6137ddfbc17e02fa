/* The flags of `report`, whose work src/paper does in a helper program. */
#include "cli/helper.h"

static const struct cli_flag choice_flags[] = {
    {"run", "RUN", "Report on one run: its id or the start of it, a name for that name's latest run, or last",
     NULL},
    {"owner", "NAME", "On a server: whose uploaded project it is", NULL},
    {0},
};

static const struct cli_flag file_flags[] = {
    {"pdf", "FILE", "Write the report as a PDF, with charts", NULL},
    {"markdown", "FILE", "Write it as Markdown; - is stdout", NULL},
    {0},
};

static int report(const struct cli_args *args) {
    return cli_become_helper("joulemark-server", args);
}

const struct cli_command cli_report = {
    .name = "report",
    .summary = "Make an energy report of a tracked project or run, as a PDF or Markdown",
    .description =
        "Sums up the runs that --track has kept: energy with its error, phases, devices, attribution, "
        "coverage, warnings and method. Estimates are marked, and totalled apart. With no file named, it "
        "prints the report.",
    .operand_names = "PROJECT",
    .operands = CLI_ONE_OPERAND,
    .groups = (const struct cli_group[]){{"Which runs", choice_flags}, {"Output", file_flags}, {0}},
    .examples = (const char *const[]){"joulemark report thesis --pdf energy.pdf",
                                      "joulemark report thesis --run last --markdown -", NULL},
    .main = report,
};
