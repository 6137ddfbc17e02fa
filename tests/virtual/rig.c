#include "virtual/rig.h"

#include <ftw.h>
#include <stdio.h>

#include "base/text.h"
#include "session/card_probe.h"

static char home[] = "/tmp/joulemark-rig-XXXXXX";

static void require(bool holds, const char *why) {
    if (!holds) {
        fprintf(stderr, "rig: %s\n", why);
        abort();
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void rig_forget_cards(void) {
    if (strstr(home, "XXXXXX") == NULL) {
        nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
}

double rig_random(uint64_t *state, double low, double high) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return low + (high - low) * (double)(jm_state_of(*state) >> 11) / (double)(UINT64_C(1) << 53);
}

struct rig *rig_new(unsigned seed, const char *settings) {
    static int64_t start_ns = 1000 * JM_S;
    if (strstr(home, "XXXXXX") != NULL) {
        require(mkdtemp(home) != NULL && atexit(rig_forget_cards) == 0, "no scratch folder");
        setenv("JOULEMARK_HOME", home, 1);
        setenv("JOULEMARK_SYSFS", home, 1);
        unsetenv("CUDA_VISIBLE_DEVICES");
    } else {
        /* Later than any anchor of the machine before, and the same within a second whatever came first. */
        start_ns = (sim_now_ns() / JM_S + 60) * JM_S;
    }
    sim_use_virtual_clock(start_ns);
    char text[1024];
    jm_format_text(text, sizeof text, "%s seed=%u", settings, seed);
    struct rig *rig = calloc(1, sizeof *rig);
    require(rig != NULL, "out of memory");
    rig->sim = sim_create(NULL, text);
    require(rig->sim != NULL, sim_error());
    sim_set_unix_offset(rig->sim, RIG_UNIX_OFFSET_NS);
    uint64_t state = seed;
    sim_sleep_until(start_ns + jm_nanoseconds(rig_random(&state, 3, 4)));
    rig->interval_ns = 100 * JM_MS;
    return rig;
}

static void take(void *context, const struct jm_reading *reading, bool is_news) {
    (void)is_news;
    const struct rig_card *card = context;
    jm_timeline_read(&card->rig->session->timeline, card->number, reading);
}

/* Does the next thing that is due by that instant. False if there is none. */
static bool step(struct rig *rig, int64_t until_ns) {
    struct rig_card *next = rig->cards;
    for (struct rig_card *card = rig->cards; card < rig->cards + rig->found.meters.count; card++) {
        next = card->due_ns < next->due_ns ? card : next;
    }
    if (rig->foreign_gap_ns > 0 && rig->foreign_due_ns <= jm_min_ns(next->due_ns, until_ns)) {
        uint64_t energy_uj = 0;
        sim_sleep_until(rig->foreign_due_ns);
        rig->found.meters.at[0]->ops->read_counter(rig->found.meters.at[0], &energy_uj);
        rig->foreign_due_ns = sim_now_ns() + rig->foreign_gap_ns;
        return true;
    }
    if (next->due_ns > until_ns) {
        return false;
    }
    /* A real thread wakes a little late. */
    sim_sleep_until(next->due_ns + 80 * JM_US);
    next->due_ns = jm_poller_step(&next->poller, rig->wanted_ns);
    return true;
}

void rig_run_until(struct rig *rig, int64_t instant_ns) {
    while (step(rig, instant_ns)) {
    }
    sim_sleep_until(instant_ns);
    rig->session->timeline.now_ns = jm_max_ns(rig->session->timeline.now_ns, instant_ns);
}

void rig_open(struct rig *rig) {
    const struct jm_meter_request request = {.want_gpu = true};
    require(rig->found.meters.count > 0 || jm_find_gpus(&request, &rig->found) == JM_OK, jm_last_error());
    require(rig->found.meters.count > 0, "no card");
    rig->opened_ns = sim_now_ns();
    struct jm_session *session = rig->session = jm_session_new();
    require(session != NULL && jm_array_push(&session->clock_settings, (struct jm_clock_setting){0, 0}),
            "out of memory");
    session->roster.origin_ns = rig->opened_ns;
    for (size_t i = 0; i < rig->found.meters.count; i++) {
        jm_card_apply_probe(&rig->found.meters.at[i]->info);
        require(jm_array_push(&session->roster.meters, rig->found.meters.at[i]->info), "out of memory");
    }
    require(jm_session_start_timeline(session, false) == JM_OK, jm_last_error());
    int64_t ready_ns = 0;
    for (size_t i = 0; i < rig->found.meters.count; i++) {
        rig->cards[i] = (struct rig_card){.rig = rig, .number = i};
        jm_poller_start(&rig->cards[i].poller, rig->found.meters.at[i], rig->interval_ns,
                        (struct jm_sink){take, &rig->cards[i]});
    }
    for (size_t i = 0; i < rig->found.meters.count; i++) {
        while (rig->cards[i].poller.ready_ns == 0) {
            step(rig, JM_NEVER);
        }
        ready_ns = jm_max_ns(ready_ns, rig->cards[i].poller.ready_ns);
    }
    rig_run_until(rig, ready_ns);
}

void rig_free(struct rig *rig) {
    jm_session_free(rig->session);
    jm_found_free(&rig->found);
    sim_close(rig->sim);
    free(rig);
}

/* The mark goes in first: the call that is under way at that instant ends after it. */
static void mark(struct rig *rig, struct jm_mark entry) {
    while (step(rig, entry.at_ns)) {
    }
    jm_timeline_mark(&rig->session->timeline, &entry);
    sim_sleep_until(entry.at_ns);
    rig->awaited_ns = entry.kind == JM_MARK_BEGIN ? rig->awaited_ns : entry.at_ns;
}

int64_t rig_begin(struct rig *rig, int64_t at_ns, const char *name) {
    mark(rig, (struct jm_mark){at_ns, ++rig->phases, 0, JM_MARK_BEGIN,
                               jm_names_number(&rig->session->marking.names, name)});
    return rig->phases;
}

void rig_end(struct rig *rig, int64_t at_ns, int64_t phase) {
    mark(rig, (struct jm_mark){at_ns, phase, .kind = JM_MARK_END});
}

void rig_cut(struct rig *rig, int64_t at_ns) {
    mark(rig, (struct jm_mark){at_ns, .kind = JM_MARK_CUT});
}

static bool is_settled(struct rig *rig) {
    bool is_served = true;
    for (size_t i = 0; i < rig->found.meters.count; i++) {
        is_served &= rig->cards[i].poller.served_ns >= rig->awaited_ns;
    }
    return is_served && jm_timeline_final_ns(&rig->session->timeline) >= rig->awaited_ns;
}

void rig_settle(struct rig *rig) {
    const int64_t limit_ns = sim_now_ns() + 2 * JM_S;
    rig->wanted_ns = rig->awaited_ns;
    for (size_t i = 0; i < rig->found.meters.count; i++) {
        rig->cards[i].due_ns = sim_now_ns();
    }
    while (!is_settled(rig) && step(rig, limit_ns)) {
    }
    rig->session->settle_timed_out = jm_timeline_final_ns(&rig->session->timeline) < rig->awaited_ns;
    rig->wanted_ns = 0;
    jm_timeline_refit(&rig->session->timeline);
}

void rig_close(struct rig *rig) {
    rig_settle(rig);
    rig->session->timeline.is_closed = true;
}

struct rig_figure rig_figure_of(struct jm_session *session, const struct jm_past *figures) {
    require(figures != NULL, "no figures");
    const struct jm_sum sum = jm_sum_of(session, figures);
    struct rig_figure figure = {sum.energy_j, sum.err_j, figures->peak_w,          sum.is_partial,
                                sum.is_final, "",        figures->meters[0].method};
    jm_warnings warnings = {0};
    require(jm_warn_of_figures(&warnings, session, figures, &sum), "out of memory");
    for (size_t i = 0; i < warnings.count; i++) {
        const size_t used = strlen(figure.warnings);
        jm_format_text(figure.warnings + used, sizeof figure.warnings - used, "%s ", warnings.at[i].code);
    }
    jm_array_free(&warnings);
    return figure;
}

struct rig_figure rig_phase(struct rig *rig, int64_t phase) {
    struct jm_timeline *timeline = &rig->session->timeline;
    return rig_figure_of(rig->session,
                         jm_timeline_phase(timeline, jm_ledger_phase(&timeline->ledger, phase)));
}

struct rig_figure rig_name(struct jm_session *session, const char *name) {
    const int32_t number = jm_names_number(&session->marking.names, name);
    return rig_figure_of(session,
                         jm_timeline_name(&session->timeline, &session->timeline.ledger.names.at[number]));
}
