/* Step lines that wait for their figures. A line leaves as soon as it may; its row waits for a final figure.
 */
#ifndef JM_WRAP_QUEUE_H
#define JM_WRAP_QUEUE_H

#include "steps/scanner.h"
#include "wrap/outbox.h"
#include "wrap/row.h"
#include "wrap/windows.h"

/* Under the 250 ms that are promised, to leave time for a busy machine to wake us. */
#define WRAP_HOLD_NS (215 * INT64_C(1000000))

struct wrap_entry {
    uint64_t line, line_start, line_end;
    int64_t step, arrived_ns;
    struct wrap_share share;
    uint16_t bar_length;
    uint8_t stream;
    bool is_row, takes_fields;
};

/* The windows that one line has closed: many, if it is a bar. */
struct wrap_line_sum {
    uint64_t line;
    double energy_j, estimated_j, duration_s, steps, peak_w;
    const char *source;
};

struct wrap_listener {
    void (*on_row)(void *context, const struct wrap_row *row);
    void (*on_pause)(void *context); /* no more rows for now */
    void *context;
    bool fixed_decimals; /* in the appended fields, as Matcha prints them */
};

struct wrap_queue {
    struct wrap_windows windows;
    struct wrap_outbox *outboxes;
    struct wrap_listener listener;
    JM_ARRAY(struct wrap_entry) entries;
    size_t printed; /* entries before this one have left, and wait only to be recorded */
    uint64_t row_count;
    uint64_t counted_line[WRAP_STREAMS]; /* the latest that closed a window */
    struct wrap_line_sum sums[WRAP_STREAMS];
    struct {
        struct wrap_line_sum of;
        char text[200];
        size_t length;
    } fields; /* the latest text: a flood repeats it thousands of times */
};

void wrap_queue_init(struct wrap_queue *queue, jm_session *session, struct wrap_outbox *outboxes,
                     const struct wrap_listener *listener);
void wrap_queue_free(struct wrap_queue *queue);

void wrap_queue_add(struct wrap_queue *queue, const struct jm_scan_event *event, int64_t now_ns);

/* Sends on the lines and rows whose time has come; in a hurry, all of them, with the figures there are. */
void wrap_queue_serve(struct wrap_queue *queue, int64_t now_ns, bool hurry);

/* The position from which a stream must be held back, or UINT64_MAX. */
uint64_t wrap_queue_held_from(const struct wrap_queue *queue, int stream);

/* When to serve next, or JM_NEVER. */
int64_t wrap_queue_due_ns(const struct wrap_queue *queue, int64_t now_ns);

#endif
