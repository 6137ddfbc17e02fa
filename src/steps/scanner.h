/* Bytes of a job's output in, step markers out. No I/O, no clock, and a fixed amount of memory. */
#ifndef JM_STEPS_SCANNER_H
#define JM_STEPS_SCANNER_H

#include "steps/marker.h"
#include "steps/pattern.h"

#define JM_SCANNER_STREAMS 2

struct jm_scan_event {
    struct jm_marker marker; /* of kind NONE when the event only ends a line */
    int stream;
    uint64_t line; /* from 1, counting '\n' */
    /* Set when a line that held a step ends here. */
    bool ends_line;
    size_t bar_length;   /* in bytes, if what stays visible of the line is a progress bar; else 0 */
    uint64_t line_start; /* offsets in the stream; line_end is that of the '\n' */
    uint64_t line_end;
};

typedef void jm_scan_handler(void *context, const struct jm_scan_event *event);

struct jm_scanner;

/* pattern may be NULL, and must outlive the scanner. Returns NULL when memory is short. */
struct jm_scanner *jm_scanner_new(const struct jm_pattern *pattern, jm_scan_handler *handler, void *context);
void jm_scanner_free(struct jm_scanner *scanner);

/* Feeds bytes that arrived together on the stream with that index. A line that is redrawn with '\r' gives a
 * marker for the last redraw of each feed, ended or not, if its step is new; and one when it ends, if it has
 * had none for its last step. */
void jm_scanner_feed(struct jm_scanner *scanner, int index, const char *bytes, size_t length);

/* Ends the stream's last line, if it lacks a newline. */
void jm_scanner_finish(struct jm_scanner *scanner, int index);

#endif
