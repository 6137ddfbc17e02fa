/* GET /energy, /jobs and /metrics. None waits for a meter longer than a moment. */
#include "agent/agent.h"
#include "platform/clock.h"

static const int64_t PATIENCE_NS = 300 * JM_MS;
static const int64_t FRESH_NS = 150 * JM_MS;
static const int64_t RECHECK_NS = 10 * JM_MS;

/* One that nothing has been heard from for longer than between two calm reads is not waited for. */
static bool has_fresh_readings(const struct jm_timeline *timeline) {
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_track *track = &timeline->meters.at[i].model.track;
        const int64_t read_ns =
            track->counter.answered_ns > 0 ? track->counter.answered_ns : track->answered_ns;
        const int64_t age_ns = timeline->now_ns - read_ns;
        if (track->facts.fast_period_ns == 0 && age_ns > FRESH_NS && age_ns < JM_S + 2 * PATIENCE_NS) {
            return false;
        }
    }
    return true;
}

static void look_again_soon(struct jm_session *session) {
    jm_unlock(&session->books);
    jm_sleep_until(jm_now_ns() + RECHECK_NS);
    jm_session_lock_books(session);
}

static bool write_energy(struct agent_books *books, jm_text *text) {
    static const char *const keys[] = {"energy_j", "energy_err_j", "devices",  "started_at",   "duration_s",
                                       "source",   "partial",      "warnings", "warning_codes"};
    struct jm_session *session = books->session;
    const int64_t limit_ns = jm_now_ns() + PATIENCE_NS;
    jm_sampler_read_at_mark(session->sampler, 0, false);
    jm_session_lock_books(session);
    while (!has_fresh_readings(&session->timeline) && jm_now_ns() < limit_ns) {
        look_again_soon(session);
    }
    struct jm_result *result = agent_books_up_to_now(books);
    jm_unlock(&session->books);
    json_t *whole = result != NULL ? jm_result_to_json(result) : NULL;
    json_t *reply = json_object();
    int failed = 0;
    for (size_t i = 0; i < JM_COUNT_OF(keys); i++) {
        failed |= json_object_set(reply, keys[i], json_object_get(whole, keys[i]));
    }
    json_decref(whole);
    jm_result_free(result);
    return jm_text_add_json(text, reply) && !failed && jm_text_add(text, "\n");
}

static bool write_jobs(struct jm_jobs *jobs, jm_text *text) {
    if (jm_jobs_json(jobs, &text->at) != JM_OK) {
        return false;
    }
    text->count = strlen(text->at);
    return true;
}

/* A counter cannot take back a provisional figure that was too high. */
static void await_latest_phase(struct agent_books *books) {
    struct jm_session *session = books->session;
    jm_session_lock_books(session);
    const int64_t ended_ns = books->latest_end_ns;
    while (jm_now_ns() < ended_ns + PATIENCE_NS && jm_timeline_final_ns(&session->timeline) < ended_ns) {
        look_again_soon(session);
    }
    jm_unlock(&session->books);
}

void agent_serve_readouts(struct agent *agent, struct agent_errand *errands) {
    struct agent_errand *some = agent_errands_of(&errands, AGENT_ENERGY);
    if (some != NULL) {
        agent_finish(some, write_energy(&agent->books, &some->reply));
    }
    some = agent_errands_of(&errands, AGENT_JOBS);
    if (some != NULL) {
        agent_finish(some, write_jobs(agent->jobs, &some->reply));
    }
    some = agent_errands_of(&errands, AGENT_METRICS);
    if (some != NULL) {
        await_latest_phase(&agent->books);
        some->content_type = "text/plain; version=0.0.4; charset=utf-8";
        agent_finish(some, agent_write_metrics(agent, some, &some->reply));
    }
}
