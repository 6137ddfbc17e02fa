/* joulemark-agent: starts the parts, and stops them. */
#include <errno.h>
#include <math.h>

#include "agent/agent.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/helper.h"
#include "cli/library.h"
#include "meters/agent_client.h"
#include "platform/files.h"
#include "session/carbon.h"

static const struct http_limits LIMITS = {.body_bytes = 4096,
                                          .header_bytes = 8192,
                                          .connections = 512,
                                          .unsent_bytes = 8 << 20,
                                          .request_s = 10,
                                          .idle_s = 300};
static const double ABANDON_AFTER_S = 3600;
enum { SHORTEST_TOKEN = 16 };

struct plan {
    struct agent *agent;
    jm_options *options;
    uint16_t port;
    bool estimates_cpu, refuses_estimate;
    char token[JM_LONGEST_AGENT_TOKEN + 8];
};

static bool read_token(const struct cli_args *args, struct plan *plan) {
    const char *path = cli_value(args, "token-file");
    const char *token = getenv(JM_AGENT_TOKEN_VARIABLE);
    if (path == NULL && token == NULL) {
        return true;
    }
    const bool fits = path != NULL ? jm_read_line(path, plan->token, sizeof plan->token)
                                   : jm_copy_text(plan->token, sizeof plan->token, token);
    if (!fits && path != NULL && errno != EFBIG) {
        return cli_refuse("--token-file: cannot read %s: %s", path, strerror(errno));
    }
    const size_t length = strlen(plan->token);
    bool is_plain = fits && length >= SHORTEST_TOKEN && length <= JM_LONGEST_AGENT_TOKEN;
    for (size_t i = 0; i < length; i++) {
        is_plain &= plan->token[i] > ' ' && plan->token[i] <= '~';
    }
    plan->agent->token = plan->token;
    return is_plain ||
           cli_refuse("%s must hold only a token of %d to %d ASCII characters without spaces; "
                      "make one with: openssl rand -hex 24",
                      path != NULL ? path : JM_AGENT_TOKEN_VARIABLE, SHORTEST_TOKEN, JM_LONGEST_AGENT_TOKEN);
}

static bool read_plan(const struct cli_args *args, struct plan *plan) {
    double abandon_after_s = ABANDON_AFTER_S;
    plan->estimates_cpu = cli_has(args, "estimate");
    plan->refuses_estimate = cli_has(args, "no-estimate");
    if (plan->estimates_cpu && plan->refuses_estimate) {
        return cli_refuse("--estimate and --no-estimate contradict each other; give one");
    }
    const char *port = cli_value(args, "port");
    if (!http_parse_port(port != NULL ? port : JM_AGENT_PORT, &plan->port) ||
        !cli_seconds(args, "abandon-after", &abandon_after_s) || !read_token(args, plan)) {
        return false;
    }
    plan->agent->marks.abandon_after_ns = jm_nanoseconds(abandon_after_s);
    plan->options = cli_options(args);
    if (plan->options != NULL && !cli_has(args, "interval")) {
        plan->options->interval_ns = JM_S;
    }
    return plan->options != NULL;
}

static jm_status adapt_meters(struct jm_found *found, void *context) {
    const struct plan *plan = context;
    bool lacks_estimate = plan->estimates_cpu && plan->options->request.want_cpu;
    for (size_t i = 0; i < found->meters.count; i++) {
        const struct jm_meter_info *info = &found->meters.at[i]->info;
        lacks_estimate &= !info->counted || info->kind == JM_METER_GPU;
    }
    const jm_status status = agent_coarsen(&plan->agent->coarse, found);
    return status == JM_OK && lacks_estimate ? agent_add_estimate(found) : status;
}

static bool open_session(struct plan *plan) {
    /* An agent reads the hardware itself or not at all. */
    setenv(JM_AGENT_URL_VARIABLE, "off", 1);
    plan->options->is_onlooker = true;
    plan->options->adapt_meters = adapt_meters;
    plan->options->adapt_context = plan;
    jm_session *session = NULL;
    jm_status status = jm_session_open(plan->options, &session);
    if (status == JM_NO_METERS && plan->refuses_estimate) {
        return cli_refuse("--no-estimate: %s", jm_last_error());
    }
    if (status == JM_NO_METERS && !plan->estimates_cpu) {
        plan->estimates_cpu = true;
        status = jm_session_open(plan->options, &session);
    }
    if (!cli_check(status)) {
        return false;
    }
    json_t *findings = cli_status(session);
    cli_warn(findings, NULL);
    json_decref(findings);
    return agent_books_open(&plan->agent->books, session, plan->agent->marks.abandon_after_ns) ||
           cli_refuse("out of memory");
}

static void track_job(void *context, const struct jm_job *job) {
    const struct agent *agent = context;
    const struct jm_tariff *tariff = &agent->books.session->roster.tariff;
    const double kwh = jm_facility_kwh(tariff, job->energy_j);
    json_t *result = jm_job_to_json(job);
    json_object_update_new(
        result, json_pack("{so so so so so}",                                      //
                          "host", jm_json_text(agent->books.session->roster.host), //
                          "co2_g", jm_json_number(kwh * tariff->co2_g_per_kwh),    //
                          "cost", jm_json_number(kwh * tariff->price_per_kwh),     //
                          "co2_basis",
                          jm_json_text_or_null(isnan(tariff->co2_g_per_kwh) ? NULL : tariff->co2_basis), //
                          "pue", jm_json_number(tariff->pue)));
    agent_track(agent->tracking, result);
}

static void warn(void *context, const char *sentence) {
    (void)context;
    cli_say("warning: %s", sentence);
}

static bool start(const struct cli_args *args, struct plan *plan) {
    struct agent *agent = plan->agent;
    const char *host = cli_value(args, "host");
    const char *project = cli_value(args, "track");
    agent->interval_ns = plan->options->interval_ns;
    agent->server = http_open(&(struct http_setup){"the agent", host != NULL ? host : JM_AGENT_HOST,
                                                   plan->port, LIMITS, agent_route, agent});
    if (agent->server == NULL ||
        (project != NULL && (agent->tracking = agent_tracking_open(project)) == NULL) ||
        !open_session(plan)) {
        return false;
    }
    const struct jm_jobs_settings settings = {agent->interval_ns, project != NULL ? track_job : NULL, warn,
                                              agent};
    if (!cli_check(jm_jobs_open(agent->books.session, &settings, &agent->jobs))) {
        return false;
    }
    if (agent->token == NULL && !http_is_on_loopback(agent->server)) {
        cli_say(
            "warning: anyone who can reach this port can read job names and mark phases; give --token-file");
    }
    agent->marks.names = json_object();
    agent->calm = evtimer_new(http_base(agent->server), agent_consider_calm, agent);
    return (agent->marks.names != NULL && agent->calm != NULL &&
            agent_lane_start(&agent->results, agent, agent_serve_results) &&
            agent_lane_start(&agent->summaries, agent, agent_serve_summaries) &&
            agent_lane_start(&agent->readouts, agent, agent_serve_readouts)) ||
           cli_refuse("out of memory or threads: raise the limits (ulimit -v, -u)");
}

static void stop(struct agent *agent) {
    agent_lane_stop(&agent->results);
    agent_lane_stop(&agent->summaries);
    agent_lane_stop(&agent->readouts);
    jm_jobs_close(agent->jobs);
    agent_track_phases(agent);
    agent_tracking_close(agent->tracking);
    /* The last reset must not start the phases that waited for it. */
    agent->marks.resets++;
    if (agent->calm != NULL) {
        event_free(agent->calm);
    }
    http_close(agent->server);
    agent_books_close(&agent->books);
}

static int run_agent(const struct cli_args *args) {
    /* Static, since a thread that hangs in a read may outlive this function. */
    static struct agent agent;
    static struct plan plan = {.agent = &agent};
    jm_monitor_init(&agent.coarse.monitor);
    if (!read_plan(args, &plan)) {
        return CLI_EXIT_USAGE;
    }
    const bool has_started = start(args, &plan);
    if (has_started) {
        http_run(agent.server);
    }
    stop(&agent);
    return has_started ? 0 : CLI_EXIT_FAILURE;
}

int main(int argc, char **argv) {
    (void)argc;
    cli_helper_main(&(struct cli_helper_job){&cli_agent, run_agent}, 1, argv);
}
