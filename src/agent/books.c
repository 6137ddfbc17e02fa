#include "agent/books.h"

#include <math.h>

#include "base/text.h"
#include "platform/clock.h"

/* No client can give this name. */
static const char LIFETIME_NAME[] = "*";
enum { LIFETIME_NUMBER = 0 };

/* An open phase is suspect once it is older than this, and than ten of the longest of its name. */
static const int64_t LEFT_OPEN_NS = 60 * JM_S;

static const int64_t LONGEST_REST_NS = JM_S;
enum { CROWDED_LEDGER = 1000, REST_PER_FIT = 20 };

bool agent_books_open(struct agent_books *books, struct jm_session *session, int64_t abandon_after_ns) {
    *books =
        (struct agent_books){.session = session, .left_open_ns = jm_min_ns(LEFT_OPEN_NS, abandon_after_ns)};
    books->shown = calloc(session->roster.meters.count, sizeof *books->shown);
    jm_session_lock_books(session);
    struct jm_ledger *ledger = &session->timeline.ledger;
    ledger->most_kept = AGENT_KEPT_PHASES;
    /* With no state of its own, it leaves the time between phases unnamed, as the fit expects. */
    const bool stored = jm_array_push(&ledger->names, (struct jm_name_entry){.shortest_ns = JM_NEVER});
    books->reset_ns = session->timeline.now_ns;
    jm_unlock(&session->books);
    return stored && books->shown != NULL &&
           jm_phase_begin(session, LIFETIME_NAME, &books->lifetime) == JM_OK;
}

static void forget_recent(struct agent_books *books) {
    for (size_t i = 0; i < AGENT_RECENT; i++) {
        jm_result_free(books->recent[i].result);
        books->recent[i].result = NULL;
    }
    books->ended = 0;
}

void agent_books_close(struct agent_books *books) {
    forget_recent(books);
    jm_session_free(books->session);
    free(books->shown);
    jm_array_free(&books->exports);
}

static struct jm_phase_entry *entry_of(const struct agent_books *books, jm_phase phase) {
    return jm_ledger_phase(&books->session->timeline.ledger, (int64_t)phase);
}

/* Under thousands of phases a second, fitting each new reading would take all the time there is. */
static struct jm_result *quick_result(struct agent_books *books, const struct jm_phase_entry *entry) {
    struct jm_timeline *timeline = &books->session->timeline;
    const int64_t now_ns = timeline->now_ns;
    if (now_ns >= books->fit_due_ns || jm_ledger_size(&timeline->ledger) < CROWDED_LEDGER) {
        jm_timeline_refresh(timeline, entry->span.to_ns);
        books->fit_due_ns = now_ns + jm_min_ns(REST_PER_FIT * (jm_now_ns() - now_ns), LONGEST_REST_NS);
    }
    timeline->keeps_fits = true;
    struct jm_result *result = jm_result_of_phase(books->session, entry);
    timeline->keeps_fits = false;
    return result;
}

const struct jm_result *agent_books_keep(struct agent_books *books, uint64_t serial, jm_phase phase) {
    const struct jm_phase_entry *entry = entry_of(books, phase);
    struct jm_result *result = entry != NULL ? quick_result(books, entry) : NULL;
    if (result != NULL) {
        struct agent_recent *recent = &books->recent[books->ended++ % AGENT_RECENT];
        jm_result_free(recent->result);
        *recent = (struct agent_recent){serial, phase, result};
        books->latest_end_ns = entry->span.to_ns;
    }
    return result;
}

/* Leaves the entry for the caller to remove. The ledger passes over the end of a phase that it lacks. */
static void withdraw(struct jm_session *session, const struct jm_phase_entry *entry) {
    struct jm_ledger *ledger = &session->timeline.ledger;
    struct jm_name_entry *name = &ledger->names.at[entry->name];
    free(entry->past);
    if (entry->span.to_ns != JM_NEVER) {
        return;
    }
    (void)jm_phase_end(session, (jm_phase)entry->id, 0);
    if (--name->open > 0) {
        return;
    }
    free(name->unpaid);
    name->unpaid = NULL;
    ledger->latest_ns = jm_max_ns(ledger->latest_ns + 1, session->timeline.now_ns);
    const struct jm_segment next = {ledger->latest_ns, jm_array_last(&ledger->schedule)->state ^ name->state};
    session->timeline.ran_out_of_memory |= !jm_array_push(&ledger->schedule, next);
}

/* The name's totals took in the time between its ended phases too, since this one was open all along. */
static bool has_swollen_totals(const struct jm_ledger *ledger, const struct jm_phase_entry *open) {
    const struct jm_name_entry *name = &ledger->names.at[open->name];
    return name->ended > 0 && name->busy_since_ns > open->span.from_ns;
}

/* Time that only the withdrawn phase held must not count at the name's next end. */
static void skip_unclaimed_time(const struct jm_ledger *ledger, int32_t number) {
    struct jm_name_entry *name = &ledger->names.at[number];
    for (size_t i = 0; name->open > 0 && i < ledger->phases.count; i++) {
        const struct jm_phase_entry *oldest = &ledger->phases.at[i];
        if (oldest->name != number || oldest->span.to_ns != JM_NEVER) {
            continue;
        }
        if (oldest->span.from_ns > name->busy_since_ns) {
            name->busy_since_ns = oldest->span.from_ns;
            free(name->unpaid);
            name->unpaid = NULL;
            (void)(oldest->past != NULL && jm_past_add(&name->unpaid, oldest->past, ledger->meter_count));
        }
        return;
    }
}

void agent_books_abandon(struct agent_books *books, jm_phase phase) {
    struct jm_ledger *ledger = &books->session->timeline.ledger;
    struct jm_phase_entry *entry = entry_of(books, phase);
    if (entry == NULL) {
        return;
    }
    const int32_t number = entry->name;
    books->was_left_open[number] |= has_swollen_totals(ledger, entry);
    withdraw(books->session, entry);
    memmove(entry, entry + 1, (size_t)(jm_array_last(&ledger->phases) - entry) * sizeof *entry);
    ledger->phases.count--;
    skip_unclaimed_time(ledger, number);
}

void agent_books_find_left_open(struct agent_books *books) {
    const struct jm_ledger *ledger = &books->session->timeline.ledger;
    for (size_t i = 0; i < ledger->phases.count; i++) {
        const struct jm_phase_entry *entry = &ledger->phases.at[i];
        const struct jm_name_entry *name = &ledger->names.at[entry->name];
        const int64_t counted_ns = name->busy_since_ns - entry->span.from_ns;
        books->was_left_open[entry->name] |=
            entry->span.to_ns == JM_NEVER && has_swollen_totals(ledger, entry) &&
            counted_ns > jm_max_ns(books->left_open_ns, 10 * name->longest_ns);
    }
}

static void forget_names(struct agent_books *books) {
    struct jm_ledger *ledger = &books->session->timeline.ledger;
    for (size_t i = LIFETIME_NUMBER + 1; i < ledger->names.count; i++) {
        struct jm_name_entry *name = &ledger->names.at[i];
        free(name->past);
        jm_array_free(&name->stays);
        /* A state never seen before, or the fit would take the next name of this number for the last. */
        *name = (struct jm_name_entry){.state = jm_state_of(name->state), .shortest_ns = JM_NEVER};
    }
    ledger->stay_count = 0;
    struct jm_marking *marking = &books->session->marking;
    jm_lock(&marking->monitor);
    jm_names_free(&marking->names);
    memset(&marking->names, 0, sizeof marking->names);
    books->session->timeline.ran_out_of_memory |= jm_names_number(&marking->names, LIFETIME_NAME) < 0;
    jm_unlock(&marking->monitor);
}

void agent_books_reset(struct agent_books *books) {
    struct jm_ledger *ledger = &books->session->timeline.ledger;
    agent_books_export(books);
    for (size_t i = 0; i < books->exports.count; i++) {
        books->exports.at[i].before_reset = books->exports.at[i].shown;
    }
    /* The lifetime began first. */
    for (size_t i = 1; i < ledger->phases.count; i++) {
        withdraw(books->session, &ledger->phases.at[i]);
    }
    ledger->phases.count = 1;
    ledger->ended_kept = 0;
    forget_names(books);
    forget_recent(books);
    memset(books->export_of, 0, sizeof books->export_of);
    memset(books->was_left_open, 0, sizeof books->was_left_open);
    books->resets++;
    books->reset_ns = books->session->timeline.now_ns;
}

/* The name's own; else a new one; else the one longest out of use. NULL when memory is short. */
static struct agent_export *find_export(struct agent_books *books, const char *name) {
    if (!jm_array_reserve(&books->exports, books->exports.count + 1) || books->exports.at == NULL) {
        return NULL;
    }
    struct agent_export *spare = books->exports.at;
    for (size_t i = 0; i < books->exports.count; i++) {
        struct agent_export *export = &books->exports.at[i];
        if (strcmp(export->name, name) == 0) {
            return export;
        }
        spare = export->resets < spare->resets ? export : spare;
    }
    /* Twice the names, so that those from just before a reset always stay. */
    if (books->exports.count < (size_t)2 * AGENT_MOST_NAMES) {
        spare = &books->exports.at[books->exports.count++];
    }
    *spare = (struct agent_export){0};
    jm_copy_text(spare->name, sizeof spare->name, name);
    return spare;
}

void agent_books_export(struct agent_books *books) {
    struct jm_session *session = books->session;
    const struct jm_ledger *ledger = &session->timeline.ledger;
    for (size_t number = LIFETIME_NUMBER + 1; number < ledger->names.count; number++) {
        const struct jm_name_entry *name = &ledger->names.at[number];
        if (name->ended == 0) {
            continue;
        }
        struct agent_export *export =
            books->export_of[number] > 0
                ? &books->exports.at[books->export_of[number] - 1]
                : find_export(books, jm_names_text(&session->marking.names, (int32_t)number));
        if (export == NULL) {
            continue;
        }
        books->export_of[number] = (uint16_t)(export - books->exports.at + 1);
        export->resets = books->resets;
        /* A figure that is revised downwards holds the counter until later phases have made up for it. */
        const double energy_j = jm_sum_of(session, jm_timeline_name(&session->timeline, name)).energy_j;
        export->shown.energy_j = fmax(export->shown.energy_j, export->before_reset.energy_j + energy_j);
        export->shown.duration_s = export->before_reset.duration_s + jm_seconds(name->busy_ns);
        export->shown.count = export->before_reset.count + (double)name->ended;
    }
}

double agent_books_read_j(struct agent_books *books, size_t meter) {
    struct jm_timeline *timeline = &books->session->timeline;
    const struct jm_phase_entry *lifetime = entry_of(books, books->lifetime);
    const struct jm_model *model = &timeline->meters.at[meter].model;
    jm_timeline_refresh(timeline, timeline->now_ns);
    const struct jm_stay unfolded = {jm_max_ns(lifetime->span.from_ns, timeline->folded_ns),
                                     model->fitted.covered_ns, 1};
    struct jm_tally tally = {0};
    if (unfolded.to_ns > unfolded.from_ns) {
        jm_model_tally(model, &timeline->ledger.schedule,
                       (struct jm_question){.stays = &unfolded, .count = 1}, false, &tally);
    }
    if (lifetime->past != NULL) {
        jm_tally_add(&tally, &lifetime->past->meters[meter]);
    }
    const double step_j = (double)model->track.facts.coarse_uj / 1e6;
    double *shown_j = &books->shown[meter].read_j;
    *shown_j = fmax(*shown_j, step_j > 0 ? round(tally.energy_j / step_j) / (1 / step_j) : tally.energy_j);
    const bool is_dead = *shown_j == 0 && (model->track.answered_ns == 0 || tally.flags & JM_FLAG_UNMEASURED);
    return is_dead ? NAN : *shown_j;
}

struct jm_result *agent_books_up_to_now(struct agent_books *books) {
    const struct jm_roster *roster = &books->session->roster;
    struct jm_result *result = jm_result_of_phase(books->session, entry_of(books, books->lifetime));
    double total_j = 0;
    for (size_t i = 0; result != NULL && i < result->device_count; i++) {
        size_t meter = 0;
        while (strcmp(roster->meters.at[meter].name, result->meters[i].name) != 0) {
            meter++;
        }
        double *shown_j = &books->shown[meter].up_to_now_j;
        const bool is_coarse = roster->meters.at[meter].facts.coarse_uj > 0;
        *shown_j =
            fmax(*shown_j, is_coarse ? agent_books_read_j(books, meter) : result->meters[i].tally.energy_j);
        result->meters[i].tally.energy_j = *shown_j;
        result->sum.energy_j = total_j += *shown_j;
    }
    return result;
}
