#include "cli/measure.h"

static int run(const struct cli_args *args) {
    struct cli_measurement measurement = {0};
    int failure = cli_measure_prepare(&measurement, args);
    if (failure == 0 && cli_has(args, "plot") &&
        !cli_check(jm_options_set(measurement.options, "trace", "yes"))) {
        failure = CLI_EXIT_OWN_FAILURE;
    }
    if (failure == 0) {
        failure = cli_measure_start(&measurement, NULL);
    }
    if (failure == 0) {
        cli_child_wait(&measurement.child);
        cli_measure_end(&measurement);
        if (cli_measure_collect(&measurement)) {
            cli_outputs_plot_power(&measurement.outputs, measurement.session, measurement.result, 0);
            cli_measure_report(&measurement);
        }
    }
    cli_measure_exit(&measurement, failure);
}

const struct cli_command cli_run = {
    .name = "run",
    .summary = "Measure the energy of a command",
    .description =
        "Runs COMMAND and prints the joules that the machine's meters counted from its start to its "
        "exit, with an error bar. The command keeps its input, output and terminal, and its exit "
        "status becomes ours; 125 means that joulemark itself failed. With no meter, the figure is "
        "an estimate from CPU time, and says so.",
    .operand_names = "COMMAND...",
    .operands = CLI_COMMAND_OPERANDS,
    .groups = (const struct cli_group[]){{"What to measure", cli_device_flags},
                                         {"", cli_sampling_flags},
                                         {"Output", cli_output_flags},
                                         {"", cli_power_plot_flags},
                                         {"", cli_measure_flags},
                                         {"CO2 and cost", cli_tariff_flags},
                                         {0}},
    .examples = (const char *const[]){"joulemark run -- python train.py",
                                      "joulemark run --gpus 0,1 --country FR --plot power.svg -- ./solver",
                                      "srun joulemark run --out energy-%h-%r.json -- python train.py", NULL},
    .main = run,
};
