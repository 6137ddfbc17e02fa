#include "virtual/square.h"

#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "timeline/search.h"

static const int64_t TIME_ZERO_NS = 100 * JM_S;

/* The first column is the time, and the last the value. */
static bool load(const char *card, const char *part, jm_samples *samples) {
    char path[PATH_MAX];
    char line[256];
    jm_format_text(path, sizeof path, "%s/hardware/nvml-power/%s_square_%s.csv", SHARED_DATA, card, part);
    FILE *file = fopen(path, "r");
    bool loaded = file != NULL && fgets(line, sizeof line, file) != NULL;
    while (loaded && fgets(line, sizeof line, file) != NULL) {
        const char *last = strrchr(line, ',');
        loaded = jm_array_push(samples,
                               (struct jm_sample){TIME_ZERO_NS + jm_nanoseconds(strtod(line, NULL) / 1000),
                                                  last != NULL ? strtod(last + 1, NULL) : 0});
    }
    if (file != NULL) {
        fclose(file);
    }
    return loaded && samples->count > 0;
}

static double mean_in_half(const jm_samples *samples, const jm_samples *edges, size_t half) {
    double sum_w = 0;
    double count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const size_t passed = jm_count_up_to(edges, at_ns, samples->at[i].at_ns);
        if (passed > 0 && passed < edges->count && (passed - 1) % SQUARE_HALVES == half) {
            sum_w += samples->at[i].watts;
            count++;
        }
    }
    return sum_w / count;
}

static void feed(struct jm_session *session, const jm_samples *edges, const jm_samples *readings) {
    static const char *const names[] = {"on", "off"};
    for (size_t i = 0; i + 1 < edges->count; i++) {
        const int32_t name = jm_names_number(&session->marking.names, names[i % SQUARE_HALVES]);
        jm_timeline_mark(&session->timeline,
                         &(struct jm_mark){edges->at[i].at_ns, (int64_t)i + 1, 0, JM_MARK_BEGIN, name});
        jm_timeline_mark(&session->timeline,
                         &(struct jm_mark){edges->at[i + 1].at_ns, (int64_t)i + 1, 0, JM_MARK_END, 0});
    }
    for (size_t i = 0; i < readings->count; i++) {
        const struct jm_sample *sample = &readings->at[i];
        jm_timeline_read(
            &session->timeline, 0,
            &(struct jm_reading){JM_READING_POWER, sample->at_ns, sample->at_ns, .watts = sample->watts});
    }
    session->timeline.is_closed = true;
    jm_timeline_refit(&session->timeline);
}

bool square_run(const char *card, int64_t window_ns, struct square_half halves[SQUARE_HALVES]) {
    const struct jm_meter_info info = {
        .name = "GPU 0",
        .counted = true,
        .facts = {.ceiling_w = 450, .power_period_ns = 100 * JM_MS, .power_window_ns = window_ns}};
    jm_samples edges = {0};
    jm_samples readings = {0};
    jm_samples meter = {0};
    struct jm_session *session = jm_session_new();
    const bool loaded = session != NULL && load(card, "edges", &edges) && load(card, "smi", &readings) &&
                        load(card, "meter", &meter) && jm_array_push(&session->roster.meters, info);
    if (loaded) {
        session->roster.origin_ns = readings.at[0].at_ns;
        jm_session_start_timeline(session, false);
        feed(session, &edges, &readings);
    }
    for (size_t half = 0; loaded && half < SQUARE_HALVES; half++) {
        halves[half] =
            (struct square_half){rig_name(session, half == SQUARE_ON ? "on" : "off"),
                                 jm_seconds(session->timeline.ledger.names.at[half].busy_ns),
                                 mean_in_half(&meter, &edges, half), mean_in_half(&readings, &edges, half)};
    }
    jm_session_free(session);
    jm_array_free(&edges);
    jm_array_free(&readings);
    jm_array_free(&meter);
    return loaded;
}
