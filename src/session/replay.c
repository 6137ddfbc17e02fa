/* Feeds a recording to a timeline, just as the session that wrote it did. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "session/carbon.h"
#include "session/recording.h"

/* A shorter part is shared out by time: set apart, it would take all of its look's noise. */
static const double SHORTEST_SEPARATE_PART_S = 0.25;
static const size_t LONGEST_LINE = (size_t)4 << 20;

struct replay {
    struct jm_session *session;
    const char *path;
    FILE *file;
    JM_ARRAY(char) line;
    size_t line_number;
    bool line_is_whole; /* it ends in a line break */
    bool is_closed;

    /* The recorded ids are doubled, which leaves room for that of the part. */
    int64_t first_phase, latest_phase;
    struct jm_mark first_begin, first_end;
    double from_s, to_s;
    bool wants_part, part_has_ended;
    int64_t part;
};

static bool read_line(struct replay *replay) {
    int byte = EOF;
    replay->line.count = 0;
    while (replay->line.count < LONGEST_LINE && (byte = getc_unlocked(replay->file)) != EOF && byte != '\n' &&
           jm_array_push(&replay->line, (char)byte)) {
    }
    replay->line_number++;
    replay->line_is_whole = byte != EOF;
    return byte != EOF || replay->line.count > 0;
}

/* NULL at the end of the file, with *status JM_OK. Blank lines, a BOM and a torn last line are passed over.
 */
static json_t *next_line(struct replay *replay, jm_status *status) {
    *status = JM_OK;
    while (read_line(replay)) {
        const char *text = replay->line.at;
        size_t length = replay->line.count;
        if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
            text += 3;
            length -= 3;
        }
        while (length > 0 && strchr(" \t\r", text[length - 1]) != NULL) {
            length--;
        }
        json_t *line = length > 0 ? json_loadb(text, length, 0, NULL) : NULL;
        if (line != NULL) {
            return line;
        }
        if (length > 0 && replay->line_is_whole) {
            *status = JM_INVALID;
            return NULL;
        }
    }
    if (ferror(replay->file)) {
        *status = jm_fail(JM_IO, "cannot read %s: %s", replay->path, strerror(errno));
    }
    return NULL;
}

static jm_status read_header(struct replay *replay) {
    jm_status status = JM_OK;
    json_t *line = next_line(replay, &status);
    const char *format = json_string_value(json_object_get(line, "format"));
    const json_int_t version = json_integer_value(json_object_get(line, "version"));
    struct jm_clock_setting setting = {0};
    if (status == JM_IO) {
        return status;
    }
    if (format == NULL || strcmp(format, JM_RECORDING_FORMAT) != 0) {
        status = jm_fail(JM_INVALID,
                         "%s is not a recording: give the file that --record wrote, unchanged and in UTF-8",
                         replay->path);
    } else if (version > JM_RECORDING_VERSION) {
        status = jm_fail(JM_INVALID,
                         "%s is a version %lld recording, and this joulemark reads up to %d: upgrade it",
                         replay->path, version, JM_RECORDING_VERSION);
    } else if (version < 1 || !jm_header_of_line(line, &replay->session->roster, &setting.offset_ns)) {
        status = jm_fail(JM_INVALID, "%s: the first line is damaged; use an unchanged copy of the recording",
                         replay->path);
    } else if (!jm_array_push(&replay->session->clock_settings, setting)) {
        status = jm_fail_memory();
    }
    json_decref(line);
    return status;
}

static int64_t part_instant_ns(const struct replay *replay, double since_start_s) {
    return since_start_s < 1e9 ? replay->first_begin.at_ns + jm_nanoseconds(since_start_s) : JM_NEVER;
}

/* Across its long window, parts that were each fitted apart would not add up. */
static bool has_slow_meter(const struct jm_timeline *timeline) {
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_track *track = &timeline->meters.at[i].model.track;
        if (track->power.count > 0 && track->counter.ticks.count == 0 && track->ring.count == 0 &&
            !track->facts.power_is_slow) {
            return true;
        }
    }
    return false;
}

/* Marks the wanted part's ends once the recording has reached them. */
static void reach(struct replay *replay, int64_t at_ns) {
    struct jm_session *session = replay->session;
    if (!replay->wants_part || replay->first_phase == 0 || replay->part_has_ended) {
        return;
    }
    const int64_t last_ns = replay->first_end.at_ns != 0 ? replay->first_end.at_ns : JM_NEVER;
    struct jm_mark mark = replay->first_begin;
    mark.at_ns = part_instant_ns(replay, replay->from_s);
    if (replay->part == 0 && mark.at_ns <= at_ns && mark.at_ns < last_ns) {
        const char *name = jm_names_text(&session->marking.names, mark.number);
        const bool is_separate =
            replay->to_s - replay->from_s >= SHORTEST_SEPARATE_PART_S && !has_slow_meter(&session->timeline);
        mark.number = is_separate ? jm_names_add_twin(&session->marking.names, name) : mark.number;
        mark.phase = replay->part = replay->latest_phase + 1;
        jm_timeline_mark(&session->timeline, &mark);
    }
    mark = (struct jm_mark){jm_min_ns(part_instant_ns(replay, replay->to_s), last_ns), replay->part,
                            .kind = JM_MARK_END};
    if (replay->part != 0 && mark.at_ns <= at_ns) {
        jm_timeline_mark(&session->timeline, &mark);
        replay->part_has_ended = true;
    }
}

static bool take_mark(struct replay *replay, json_t *line) {
    struct jm_mark mark;
    const char *name = NULL;
    if (!jm_mark_of_line(line, &mark, &name) || mark.at_ns < replay->session->roster.origin_ns) {
        return false;
    }
    mark.phase *= 2;
    if (mark.kind == JM_MARK_BEGIN) {
        mark.number = jm_names_number(&replay->session->marking.names, name);
    } else if (mark.kind != JM_MARK_CUT && mark.phase == replay->first_phase) {
        replay->first_end = mark;
    }
    reach(replay, mark.at_ns);
    jm_timeline_mark(&replay->session->timeline, &mark);
    if (mark.kind == JM_MARK_BEGIN) {
        replay->latest_phase = mark.phase;
        replay->first_begin = replay->first_phase == 0 ? mark : replay->first_begin;
        replay->first_phase = replay->first_begin.phase;
    }
    return mark.kind != JM_MARK_BEGIN || mark.number >= 0;
}

static bool take_line(struct replay *replay, json_t *line) {
    const char *type = json_string_value(json_object_get(line, "type"));
    struct jm_metered_reading entry;
    if (type == NULL || replay->is_closed) {
        return false;
    }
    if (strcmp(type, "closed") == 0) {
        replay->is_closed = true;
        return true;
    }
    if (jm_is_mark_type(type)) {
        return take_mark(replay, line);
    }
    if (!jm_reading_of_line(line, &entry) || entry.meter >= replay->session->roster.meters.count) {
        return false;
    }
    reach(replay, entry.reading.answered_ns);
    jm_timeline_read(&replay->session->timeline, entry.meter, &entry.reading);
    return true;
}

static jm_status read_body(struct replay *replay) {
    jm_status status = JM_OK;
    for (json_t *line = NULL; status == JM_OK && (line = next_line(replay, &status)) != NULL;
         json_decref(line)) {
        status = take_line(replay, line) ? JM_OK : JM_INVALID;
    }
    if (status == JM_INVALID) {
        return jm_fail(status, "%s: line %zu is damaged; use an unchanged copy, or only the lines before it",
                       replay->path, replay->line_number);
    }
    return status;
}

/* The writer was killed: what is still open ends where the readings do. */
static jm_status end_open_phases(struct replay *replay) {
    static const struct jm_notice cut_short = {JM_NOTICE_UNMEASURED, "recording_cut",
                                               "Time after the last reading",
                                               "the recording stops early, as after a kill", ""};
    struct jm_timeline *timeline = &replay->session->timeline;
    const int64_t end_ns = jm_timeline_covered_ns(timeline);
    const bool is_cut = !replay->is_closed && !replay->part_has_ended &&
                        (replay->first_end.at_ns == 0 || replay->first_end.at_ns > end_ns);
    for (size_t i = timeline->ledger.phases.count; i-- > 0;) {
        if (i < timeline->ledger.phases.count && timeline->ledger.phases.at[i].span.to_ns == JM_NEVER) {
            jm_timeline_mark(
                timeline, &(struct jm_mark){end_ns, timeline->ledger.phases.at[i].id, .kind = JM_MARK_END});
        }
    }
    timeline->is_closed = true;
    return !is_cut || jm_array_push(&replay->session->roster.notices, cut_short) ? JM_OK : jm_fail_memory();
}

static jm_status pick_phase(struct replay *replay, jm_phase *phase) {
    static const struct jm_notice too_late = {JM_NOTICE_WARNING, "range_cut", "Shorter than asked",
                                              "the run ended before the end of the part", ""};
    struct jm_session *session = replay->session;
    const struct jm_phase_entry *first = jm_ledger_phase(&session->timeline.ledger, replay->first_phase);
    if (first == NULL) {
        return jm_fail(JM_INVALID, "%s holds no run: it stops before the work began", replay->path);
    }
    const int64_t length_ms = (first->span.to_ns - first->span.from_ns) / JM_MS;
    if (replay->wants_part &&
        (replay->part == 0 || part_instant_ns(replay, replay->from_s) >= first->span.to_ns)) {
        return jm_fail(JM_INVALID, "the run in %s lasts only %lld.%03lld s: start the part before that",
                       replay->path, (long long)(length_ms / 1000), (long long)(length_ms % 1000));
    }
    *phase = (jm_phase)(replay->wants_part ? replay->part : replay->first_phase);
    const bool is_too_late =
        isfinite(replay->to_s) && part_instant_ns(replay, replay->to_s) > first->span.to_ns + JM_MS;
    return !is_too_late || jm_array_push(&session->roster.notices, too_late) ? JM_OK : jm_fail_memory();
}

static jm_status run(struct replay *replay, const struct jm_options *given, jm_phase *phase) {
    struct jm_options options;
    struct jm_roster *roster = &replay->session->roster;
    jm_status status = jm_options_resolve(given, &options);
    status = status == JM_OK ? read_header(replay) : status;
    if (status != JM_OK) {
        return status;
    }
    /* What is asked for now beats what was recorded, and that beats this machine's settings. */
    struct jm_tariff tariff = given != NULL ? given->tariff : roster->tariff;
    jm_tariff_fill(&tariff, &roster->tariff);
    jm_tariff_fill(&tariff, &options.tariff);
    roster->tariff = tariff;
    status = jm_session_start_timeline(replay->session, options.trace);
    status = status == JM_OK ? read_body(replay) : status;
    status = status == JM_OK ? end_open_phases(replay) : status;
    return status == JM_OK ? pick_phase(replay, phase) : status;
}

jm_status jm_session_replay(const char *path, const jm_options *options, double from_s, double to_s,
                            jm_session **session, jm_phase *phase) {
    if (path == NULL || session == NULL || phase == NULL) {
        return jm_fail(JM_INVALID, "path, session and phase must not be NULL");
    }
    *session = NULL;
    struct replay replay = {.path = path,
                            .from_s = isnan(from_s) ? 0 : from_s,
                            .to_s = isnan(to_s) ? INFINITY : to_s,
                            .wants_part = !isnan(from_s) || !isnan(to_s)};
    if (replay.from_s < 0 || replay.to_s <= replay.from_s) {
        return jm_fail(JM_INVALID, "a part must start at 0 s or later, and end after its start");
    }
    replay.file = fopen(path, "re");
    if (replay.file == NULL) {
        return jm_fail(JM_IO, "cannot read %s: %s", path, strerror(errno));
    }
    replay.session = jm_session_new();
    const jm_status status = replay.session != NULL ? run(&replay, options, phase) : jm_fail_memory();
    fclose(replay.file);
    jm_array_free(&replay.line);
    if (status != JM_OK) {
        jm_session_free(replay.session);
        return status;
    }
    /* The last marks came after the last fit. */
    jm_timeline_forget_fits(&replay.session->timeline);
    jm_timeline_refit(&replay.session->timeline);
    *session = replay.session;
    return JM_OK;
}
