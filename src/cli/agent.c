#include "cli/helper.h"
#include "cli/library.h"
#include "meters/agent_client.h"

static const struct cli_flag listening_flags[] = {
    {"host", "ADDRESS", "Listen here; 0.0.0.0 for every network (default: " JM_AGENT_HOST ")", NULL},
    {"port", "N", "Listen on this port; 0 for any free one (default: " JM_AGENT_PORT ")", NULL},
    {"token-file", "FILE", "Ask for this bearer token, but for reads from this machine", NULL},
    {0},
};

static const struct cli_flag measuring_flags[] = {
    {"interval", "S", "Time between looks at the jobs: seconds, or as in 500ms or 60s (default: 1)",
     "interval"},
    {"estimate", NULL, "Add an estimate for a CPU that has no meter", NULL},
    {"no-estimate", NULL, "With no meter at all, refuse to start instead of estimating", NULL},
    {"abandon-after", "S", "When too many phases are open, drop one that is this old (default: 1h)", NULL},
    {0},
};

static const struct cli_flag tracking_flags[] = {
    {"track", "PROJECT", "Save finished jobs, and the phases' summary, as runs of this project", NULL},
    {0},
};

static int start_helper(const struct cli_args *args) {
    return cli_become_helper("joulemark-agent", args);
}

const struct cli_command cli_agent = {
    .name = "agent",
    .summary = "Serve phases over HTTP, energy for each job, and Prometheus metrics",
    .description = "Runs until it is stopped. Any program can mark phases with POST /phase/start and "
                   "/phase/end, and read GET /phases, /energy, /jobs and /metrics. Run as root, it also lets "
                   "other users measure the CPU, whose counters it makes too coarse to leak much.",
    .groups = (const struct cli_group[]){{"Where to listen", listening_flags},
                                         {"What to measure", cli_device_flags},
                                         {"", measuring_flags},
                                         {"CO2 and cost of phases and tracked jobs", cli_tariff_flags},
                                         {"Tracking", tracking_flags},
                                         {0}},
    .examples =
        (const char *const[]){"joulemark agent",
                              "sudo joulemark agent --host 0.0.0.0 --token-file /etc/joulemark/token", NULL},
    .main = start_helper,
};
