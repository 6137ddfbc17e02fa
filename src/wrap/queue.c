#include "wrap/queue.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "platform/clock.h"
#include "report/figure.h"

/* A fragile card's counter is read only every 2 s or so. */
#define ROW_WAIT_NS (3 * JM_S)
#define ASK_EVERY_NS (10 * JM_MS)
#define MOST_ENTRIES 16384

void wrap_queue_init(struct wrap_queue *queue, jm_session *session, struct wrap_outbox *outboxes,
                     const struct wrap_listener *listener) {
    *queue = (struct wrap_queue){.outboxes = outboxes, .listener = *listener};
    wrap_windows_init(&queue->windows, session);
}

void wrap_queue_free(struct wrap_queue *queue) {
    wrap_windows_free(&queue->windows);
    jm_array_free(&queue->entries);
}

void wrap_queue_add(struct wrap_queue *queue, const struct jm_scan_event *event, int64_t now_ns) {
    struct wrap_entry entry = {
        .line = event->line,
        .line_start = event->line_start,
        .line_end = event->line_end,
        .step = event->marker.step,
        .arrived_ns = now_ns,
        .bar_length = (uint16_t)(event->bar_length < UINT16_MAX ? event->bar_length : UINT16_MAX),
        .stream = (uint8_t)event->stream,
        .is_row = event->marker.kind == JM_MARKER_STEP};
    if (event->marker.kind != JM_MARKER_NONE) {
        entry.share = wrap_windows_add(&queue->windows, &event->marker, now_ns);
    }
    if (entry.share.window != 0) {
        queue->counted_line[event->stream] = event->line;
    }
    entry.takes_fields = event->ends_line && queue->counted_line[event->stream] == event->line;
    queue->row_count += entry.is_row;
    if (entry.is_row || entry.takes_fields) {
        (void)jm_array_push(&queue->entries, entry); /* short of memory, the line goes out bare */
    }
}

/* Whether the entry need wait no longer. Its window then has the latest figures. */
static bool is_ready(struct wrap_queue *queue, const struct wrap_entry *entry, int64_t now_ns, bool overdue) {
    if (entry->share.window == 0) {
        return true;
    }
    const struct wrap_window *window = wrap_windows_at(&queue->windows, entry->share.window);
    if (overdue && !window->closed) {
        wrap_windows_advance(&queue->windows, JM_NEVER);
    }
    const bool asked_lately = now_ns - window->asked_ns < ASK_EVERY_NS / 2;
    return wrap_windows_refresh(&queue->windows, entry->share.window, asked_lately ? 0 : now_ns) || overdue;
}

static const struct wrap_window *measured_window(const struct wrap_queue *queue,
                                                 const struct wrap_entry *entry) {
    const struct wrap_window *window =
        entry->share.window != 0 ? wrap_windows_at(&queue->windows, entry->share.window) : NULL;
    return window != NULL && window->measured ? window : NULL;
}

static void add_to_line(struct wrap_queue *queue, const struct wrap_entry *entry) {
    struct wrap_line_sum *sum = &queue->sums[entry->stream];
    if (sum->line != entry->line) {
        *sum = (struct wrap_line_sum){.line = entry->line, .source = "measured"};
    }
    const struct wrap_window *window = measured_window(queue, entry);
    if (window != NULL) {
        const double share = (double)entry->share.steps / (double)window->steps;
        sum->energy_j += window->figures.energy_j * share;
        sum->estimated_j += window->figures.estimated_j * share;
        sum->duration_s += window->figures.duration_s * share;
        sum->steps += (double)entry->share.steps;
        sum->peak_w = fmax(sum->peak_w, window->figures.peak_w);
        sum->source = window->figures.source;
    }
}

static void format_fields(struct wrap_queue *queue, const struct wrap_line_sum *sum) {
    const struct wrap_line_sum *last = &queue->fields.of;
    if (sum->energy_j == last->energy_j && sum->duration_s == last->duration_s && sum->steps == last->steps &&
        sum->peak_w == last->peak_w) {
        return;
    }
    queue->fields.of = *sum;
    const double step_j = sum->energy_j / sum->steps;
    const double average_w = sum->energy_j / sum->duration_s;
    const double peak_w = fmax(sum->peak_w, average_w);
    const bool measured = strcmp(sum->source, "measured") == 0;
    const double share = measured ? 0 : (sum->energy_j > 0 ? sum->estimated_j / sum->energy_j : 1);
    char *text = queue->fields.text;
    if (queue->listener.fixed_decimals) {
        snprintf(text, sizeof queue->fields.text, " energy:%.1fJ/step avg_power:%.0fW peak_power:%.0fW",
                 step_j, average_w, peak_w);
    } else {
        snprintf(text, sizeof queue->fields.text, " energy:%sJ/step avg_power:%sW peak_power:%sW%s%s",
                 report_estimate(step_j, 1, share).text, report_estimate(average_w, 0, share).text,
                 report_estimate(peak_w, 0, share).text,
                 measured ? "" : " source:", measured ? "" : sum->source);
    }
    queue->fields.length = strlen(text);
}

static void print(struct wrap_queue *queue, const struct wrap_entry *entry) {
    add_to_line(queue, entry);
    if (!entry->takes_fields || queue->sums[entry->stream].steps == 0) {
        return;
    }
    struct wrap_outbox *outbox = &queue->outboxes[entry->stream];
    wrap_outbox_send(outbox, wrap_outbox_before_returns(outbox, entry->line_end));
    format_fields(queue, &queue->sums[entry->stream]);
    const size_t columns = entry->bar_length > 0 ? wrap_channel_columns(outbox->channel) : 0;
    const bool would_wrap = columns > 0 && entry->bar_length + queue->fields.length >= columns;
    if (!would_wrap && outbox->last_sent != '\r') { /* after a '\r', fields would overwrite the line */
        wrap_outbox_insert(outbox, queue->fields.text, queue->fields.length);
    }
}

static void record(struct wrap_queue *queue, const struct wrap_entry *entry, int64_t unix_offset_ns) {
    const struct wrap_window *window = measured_window(queue, entry);
    const struct wrap_row row = {.stream = entry->stream,
                                 .line = entry->line,
                                 .step = entry->step,
                                 .steps = entry->share.steps,
                                 .ended_at_ns = entry->arrived_ns + unix_offset_ns,
                                 .figures = window != NULL ? &window->figures : NULL,
                                 .window = entry->share.window,
                                 .share =
                                     window != NULL ? (double)entry->share.steps / (double)window->steps : 0,
                                 .devices = &queue->windows.devices};
    queue->listener.on_row(queue->listener.context, &row);
}

static void record_ready(struct wrap_queue *queue, int64_t now_ns, bool hurry) {
    const int64_t unix_offset_ns = jm_unix_offset_ns();
    size_t count = 0;
    uint64_t window = 0;
    for (; count < queue->printed; count++) {
        const struct wrap_entry *entry = &queue->entries.at[count];
        /* A window's rows go together, so that they all have the same figures. */
        const bool overdue = hurry || now_ns - entry->arrived_ns >= ROW_WAIT_NS;
        if (entry->share.window != window && !is_ready(queue, entry, now_ns, overdue)) {
            break;
        }
        window = entry->share.window != 0 ? entry->share.window : window;
        if (entry->is_row) {
            record(queue, entry, unix_offset_ns);
        }
    }
    jm_array_drop_first(&queue->entries, count);
    queue->printed -= count;
    wrap_windows_forget_before(&queue->windows, queue->entries.count == 0 ? UINT64_MAX : window);
}

void wrap_queue_serve(struct wrap_queue *queue, int64_t now_ns, bool hurry) {
    hurry = hurry || queue->entries.count > MOST_ENTRIES;
    wrap_windows_advance(&queue->windows, now_ns);
    uint64_t window = 0;
    for (; queue->printed < queue->entries.count; queue->printed++) {
        const struct wrap_entry *entry = &queue->entries.at[queue->printed];
        const bool overdue = hurry || now_ns - entry->arrived_ns >= WRAP_HOLD_NS;
        if (entry->share.window != window && !is_ready(queue, entry, now_ns, overdue)) {
            break;
        }
        window = entry->share.window != 0 ? entry->share.window : window;
        print(queue, entry);
    }
    record_ready(queue, now_ns, hurry);
}

uint64_t wrap_queue_held_from(const struct wrap_queue *queue, int stream) {
    for (size_t i = queue->printed; i < queue->entries.count; i++) {
        if (queue->entries.at[i].takes_fields && queue->entries.at[i].stream == stream) {
            return queue->entries.at[i].line_start;
        }
    }
    return UINT64_MAX;
}

int64_t wrap_queue_due_ns(const struct wrap_queue *queue, int64_t now_ns) {
    if (queue->printed < queue->entries.count) {
        return jm_min_ns(now_ns + 2 * ASK_EVERY_NS,
                         queue->entries.at[queue->printed].arrived_ns + WRAP_HOLD_NS);
    }
    return queue->entries.count > 0 ? now_ns + 10 * ASK_EVERY_NS : JM_NEVER;
}
