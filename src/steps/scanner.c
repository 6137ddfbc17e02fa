#include "steps/scanner.h"

#include "steps/judge.h"
#include "steps/shapes.h"

#include <stdlib.h>
#include <string.h>

/* A draw is the text between two of '\r' and '\n'. */
struct stream {
    uint64_t line, line_start, fed;
    bool redrawn;            /* this line has had a '\r' */
    bool has_step, reported; /* about this line and its latest step */
    size_t bar_length;
    struct jm_marker latest; /* the latest step, of this line or an earlier one */
    bool latest_is_new;
    enum jm_marker_kind previewed; /* what the unfinished draw was reported as */
    size_t kept;                   /* the head of an unfinished draw */
    char draw[JM_LINE_HEAD];
};

struct jm_scanner {
    const struct jm_pattern *pattern;
    jm_scan_handler *handler;
    void *context;
    struct jm_judge judge;
    struct stream streams[JM_SCANNER_STREAMS];
    struct jm_shapes shapes;
};

struct jm_scanner *jm_scanner_new(const struct jm_pattern *pattern, jm_scan_handler *handler, void *context) {
    struct jm_scanner *scanner = calloc(1, sizeof *scanner);
    if (scanner != NULL) {
        scanner->pattern = pattern;
        scanner->handler = handler;
        scanner->context = context;
        for (int i = 0; i < JM_SCANNER_STREAMS; i++) {
            scanner->streams[i].line = 1;
        }
        jm_shapes_init(&scanner->shapes);
    }
    return scanner;
}

void jm_scanner_free(struct jm_scanner *scanner) {
    free(scanner);
}

static struct jm_scan_event event_of(const struct jm_scanner *scanner, const struct stream *stream) {
    return (struct jm_scan_event){.stream = (int)(stream - scanner->streams), .line = stream->line};
}

static void report(struct jm_scanner *scanner, const struct stream *stream, const struct jm_marker *marker) {
    struct jm_scan_event event = event_of(scanner, stream);
    event.marker = *marker;
    scanner->handler(scanner->context, &event);
}

static void report_new_step(struct jm_scanner *scanner, struct stream *stream) {
    if (stream->has_step && stream->latest_is_new) {
        stream->latest_is_new = false;
        stream->reported = true;
        report(scanner, stream, &stream->latest);
    }
}

static bool is_same_step(const struct jm_marker *a, const struct jm_marker *b) {
    return a->kind == b->kind && a->step == b->step && a->counter == b->counter && a->epoch == b->epoch;
}

static void take_step(struct stream *stream, const struct jm_marker *marker) {
    if (!is_same_step(marker, &stream->latest)) {
        stream->latest_is_new = true;
        stream->reported = false;
    }
    stream->latest = *marker;
    stream->has_step = true;
}

static bool is_telling(const struct jm_facts *facts) {
    return facts->form != JM_COUNTER_NONE || facts->epoch_at != JM_NOWHERE ||
           (facts->flags & (JM_FACT_LOSS | JM_FACT_EVAL | JM_FACT_SAVE | JM_FACT_RESUME | JM_FACT_TABLE));
}

static struct jm_marker classify(const struct jm_scanner *scanner, struct jm_judge *judge,
                                 const struct jm_facts *facts, const char *text, size_t length) {
    struct jm_marker marker = {.kind = JM_MARKER_NONE};
    const bool telling = is_telling(facts);
    if (telling) {
        marker = jm_judge_line(judge, facts, text, length);
    }
    if (scanner->pattern != NULL) {
        const int64_t step = jm_pattern_step(scanner->pattern, text, length);
        if (step >= 0) {
            const bool agreed = marker.kind == JM_MARKER_STEP && marker.step == step;
            return (struct jm_marker){.kind = JM_MARKER_STEP,
                                      .bar = marker.bar,
                                      .step = step,
                                      .total = agreed ? marker.total : -1,
                                      .epoch = agreed ? marker.epoch : -1,
                                      .rank = telling ? marker.rank : -1};
        }
        marker.kind = marker.kind == JM_MARKER_STEP ? JM_MARKER_NONE : marker.kind;
    }
    return marker;
}

static void take(struct jm_scanner *scanner, struct stream *stream, const struct jm_marker *marker) {
    if (marker->kind == JM_MARKER_STEP) {
        take_step(stream, marker);
    } else if (marker->kind != JM_MARKER_NONE) {
        report_new_step(scanner, stream);
        report(scanner, stream, marker);
    }
}

static void keep(struct stream *stream, const char *bytes, size_t length) {
    const size_t room = JM_LINE_HEAD - stream->kept;
    const size_t taken = length < room ? length : room;
    memcpy(stream->draw + stream->kept, bytes, taken);
    stream->kept += taken;
}

static void end_draw(struct jm_scanner *scanner, struct stream *stream, const char *bytes, size_t length) {
    if (stream->kept > 0) {
        keep(stream, bytes, length);
        bytes = stream->draw;
        length = stream->kept;
        stream->kept = 0;
    }
    if (length == 0) {
        return;
    }
    const size_t head = length < JM_LINE_HEAD ? length : JM_LINE_HEAD;
    const struct jm_facts *facts = jm_shapes_read(&scanner->shapes, bytes, head);
    stream->bar_length = facts->form == JM_COUNTER_BAR ? length : 0;
    if (is_telling(facts) || scanner->pattern != NULL) {
        const struct jm_marker marker = classify(scanner, &scanner->judge, facts, bytes, head);
        if (marker.kind == JM_MARKER_STEP || marker.kind != stream->previewed) {
            take(scanner, stream, &marker);
        }
    }
    stream->previewed = JM_MARKER_NONE;
}

static void end_line(struct jm_scanner *scanner, struct stream *stream, uint64_t offset) {
    if (stream->has_step) {
        struct jm_scan_event event = event_of(scanner, stream);
        if (!stream->reported) {
            event.marker = stream->latest;
        }
        event.ends_line = true;
        event.bar_length = stream->bar_length;
        event.line_start = stream->line_start;
        event.line_end = offset;
        scanner->handler(scanner->context, &event);
    }
    stream->line++;
    stream->line_start = offset + 1;
    stream->redrawn = stream->has_step = stream->reported = stream->latest_is_new = false;
}

/* A bar is drawn after its '\r', and nothing ends that draw until the next step: it must count now. But it
 * may also be cut short, so it teaches the judge nothing, and a number that may lack digits is not believed.
 */
static void preview(struct jm_scanner *scanner, struct stream *stream) {
    struct jm_judge scratch = scanner->judge;
    const struct jm_facts *facts = jm_shapes_read(&scanner->shapes, stream->draw, stream->kept);
    const struct jm_marker marker = classify(scanner, &scratch, facts, stream->draw, stream->kept);
    const char last = stream->draw[stream->kept - 1];
    const bool continues = stream->latest.kind == JM_MARKER_STEP &&
                           marker.counter == stream->latest.counter && marker.step > stream->latest.step;
    const bool ends_in_number = last >= '0' && last <= '9' && memchr(stream->draw, '.', stream->kept) == NULL;
    const bool doubtful = !continues && ends_in_number;
    if (!doubtful && (marker.kind == JM_MARKER_STEP || marker.kind != stream->previewed)) {
        stream->previewed = marker.kind;
        take(scanner, stream, &marker);
    }
}

static const char *find(const char *from, const char *end, char byte) {
    const char *found = memchr(from, byte, (size_t)(end - from));
    return found != NULL ? found : end;
}

void jm_scanner_feed(struct jm_scanner *scanner, int index, const char *bytes, size_t length) {
    struct stream *stream = &scanner->streams[index];
    const char *end = bytes + length;
    const char *newline = find(bytes, end, '\n');
    const char *carriage_return = find(bytes, end, '\r');
    const char *at = bytes;
    while (newline < end || carriage_return < end) {
        const char *stop = newline < carriage_return ? newline : carriage_return;
        end_draw(scanner, stream, at, (size_t)(stop - at));
        at = stop + 1;
        if (stop == newline) {
            end_line(scanner, stream, stream->fed + (uint64_t)(stop - bytes));
            newline = find(at, end, '\n');
        } else {
            stream->redrawn = true;
            carriage_return = find(at, end, '\r');
        }
    }
    const size_t kept_before = stream->kept;
    keep(stream, at, (size_t)(end - at));
    if (stream->redrawn && stream->kept > kept_before) {
        preview(scanner, stream);
    }
    report_new_step(scanner, stream);
    stream->fed += length;
}

void jm_scanner_finish(struct jm_scanner *scanner, int index) {
    struct stream *stream = &scanner->streams[index];
    end_draw(scanner, stream, "", 0);
    end_line(scanner, stream, stream->fed);
}
