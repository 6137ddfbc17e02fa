/* The figures of phases: of each as it ends, and of all together. */
#include "agent/agent.h"
#include "agent/result_text.h"

static bool reply_to_end(struct agent_books *books, struct agent_errand *errand) {
    jm_session_lock_books(books->session);
    const struct jm_result *result = agent_books_keep(books, errand->serial, errand->phase);
    jm_unlock(&books->session->books);
    if (result == NULL) {
        errand->status = HTTP_SERVUNAVAIL;
        return jm_text_add(&errand->reply,
                           "{\"error\":\"the phase has ended and counts in GET /phases, but the agent is "
                           "too busy to keep its own figures\"}\n");
    }
    /* Only this thread releases a recent result. */
    return agent_add_result(&errand->reply, errand->serial, result) && jm_text_add(&errand->reply, "\n");
}

static bool serve_result(struct agent *agent, struct agent_errand *errand) {
    struct agent_books *books = &agent->books;
    if (errand->kind == AGENT_END) {
        return reply_to_end(books, errand);
    }
    if (errand->kind == AGENT_RESET) {
        agent_track_phases(agent);
    }
    jm_session_lock_books(books->session);
    if (errand->kind == AGENT_RESET) {
        agent_books_reset(books);
    } else {
        agent_books_abandon(books, errand->phase);
    }
    jm_unlock(&books->session->books);
    return jm_text_add(&errand->reply, "{}\n");
}

void agent_serve_results(struct agent *agent, struct agent_errand *errands) {
    /* Replies go back together, to spare wake-ups, but none waits for a reset. */
    for (struct agent_errand *errand = errands, *next = NULL; errand != NULL; errand = next) {
        next = errand->next;
        if (!serve_result(agent, errand)) {
            errand->status = HTTP_INTERNAL;
        }
        if (next == NULL || next->kind == AGENT_RESET) {
            errand->next = NULL;
            agent_finish_each(errands);
            errands = next;
        }
    }
}

static void warn_of_left_open(struct agent_books *books, json_t *summary) {
    const struct jm_names *names = &books->session->marking.names;
    agent_books_find_left_open(books);
    for (int32_t number = 0; number <= AGENT_MOST_NAMES; number++) {
        json_t *row =
            books->was_left_open[number] ? json_object_get(summary, jm_names_text(names, number)) : NULL;
        if (row != NULL) {
            json_array_append_new(json_object_get(row, "warning_codes"), json_string("phase_left_open"));
            json_array_append_new(
                json_object_get(row, "warnings"),
                json_string("A phase of this name stayed open far longer than the others, so the totals hold "
                            "the time between them too; end each phase, and POST /phase/reset."));
        }
    }
}

/* It waits for final figures, and returns with the books locked. NULL when memory is short. */
static json_t *summarise(struct agent_books *books) {
    jm_summary *summary = NULL;
    char *text = NULL;
    const bool is_whole =
        jm_session_summary(books->session, &summary) == JM_OK && jm_summary_json(summary, &text) == JM_OK;
    json_t *rows = is_whole ? json_loads(text, 0, NULL) : NULL;
    jm_summary_free(summary);
    jm_text_free(text);
    jm_session_lock_books(books->session);
    warn_of_left_open(books, rows);
    return rows;
}

static bool write_recent(struct agent_books *books, jm_text *text) {
    const uint64_t first = books->ended > AGENT_RECENT ? books->ended - AGENT_RECENT : 0;
    bool stored = true;
    for (uint64_t i = first; stored && i < books->ended; i++) {
        const struct agent_recent *recent = &books->recent[i % AGENT_RECENT];
        const struct jm_phase_entry *entry =
            jm_ledger_phase(&books->session->timeline.ledger, (int64_t)recent->phase);
        struct jm_result *best = entry != NULL ? jm_result_of_phase(books->session, entry) : NULL;
        stored = jm_text_add(text, i > first ? "," : "") &&
                 agent_add_result(text, recent->serial, best != NULL ? best : recent->result);
        jm_result_free(best);
    }
    return stored;
}

void agent_serve_summaries(struct agent *agent, struct agent_errand *errands) {
    struct agent_books *books = &agent->books;
    jm_session_lock_books(books->session);
    const int64_t latest_end_ns = books->latest_end_ns;
    const uint64_t resets = books->resets;
    jm_unlock(&books->session->books);

    json_t *summary = summarise(books);
    /* Who came meanwhile need not wait again, unless a phase has ended since. */
    if (books->latest_end_ns == latest_end_ns && books->resets == resets) {
        struct agent_errand *last = errands;
        while (last->next != NULL) {
            last = last->next;
        }
        last->next = agent_lane_take(&agent->summaries);
    }
    jm_text recent = {0};
    bool stored = jm_text_add(&recent, ",\"recent\":[") && write_recent(books, &recent);
    jm_unlock(&books->session->books);

    jm_text *reply = &errands->reply;
    stored &= jm_text_add(reply, "{\"summary\":");
    stored &= jm_text_add_json(reply, summary);
    stored = stored && jm_text_add(reply, recent.at) && jm_text_add(reply, "]}\n");
    jm_array_free(&recent);
    agent_finish(errands, stored);
}

static const char *source_of(json_t *summary) {
    bool has_measured = false;
    bool has_estimated = false;
    for (void *at = json_object_iter(summary); at != NULL; at = json_object_iter_next(summary, at)) {
        const char *source = json_string_value(json_object_get(json_object_iter_value(at), "source"));
        has_measured |= strcmp(source, "estimated") != 0;
        has_estimated |= strcmp(source, "measured") != 0;
    }
    return jm_source_word(has_measured, has_estimated);
}

void agent_track_phases(struct agent *agent) {
    if (agent->tracking == NULL || agent->books.session == NULL) {
        return;
    }
    struct jm_session *session = agent->books.session;
    json_t *summary = summarise(&agent->books);
    const double started_at = jm_session_unix_s(session, agent->books.reset_ns);
    const double duration_s = jm_seconds(session->timeline.now_ns - agent->books.reset_ns);
    jm_unlock(&session->books);
    if (json_object_size(summary) == 0) {
        json_decref(summary);
        return;
    }
    /* The jobs hold these joules already, so the run has none to add to its project's total. */
    agent_track(agent->tracking,
                json_pack("{ss so ss sf sf sn so}", "name", "phases", "host",
                          jm_json_text(session->roster.host), "source", source_of(summary), "started_at",
                          started_at, "duration_s", duration_s, "energy_j", "summary", summary));
}
