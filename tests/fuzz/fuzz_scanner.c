/* Feeds the scanner any bytes, whole and in pieces, and checks what must always hold. */
#include "steps/gaps.h"
#include "steps/scanner.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct observer {
    const char *bytes;
    size_t length;
    struct jm_gaps gaps;
    uint64_t line, digest;
};

static void require(bool holds) {
    if (!holds) {
        abort();
    }
}

static void observe(void *context, const struct jm_scan_event *event) {
    struct observer *observer = context;
    require(event->line >= observer->line && event->line >= 1);
    observer->line = event->line;
    require(event->marker.kind != JM_MARKER_STEP || event->marker.step >= 0);
    require(event->marker.kind != JM_MARKER_NONE || event->ends_line);
    if (event->ends_line) {
        require(event->line_start < event->line_end && event->line_end <= observer->length);
        require(event->line_end == observer->length || observer->bytes[event->line_end] == '\n');
        require(memchr(observer->bytes + event->line_start, '\n', event->line_end - event->line_start) ==
                NULL);
    }
    const struct jm_progress progress = jm_gaps_add(&observer->gaps, &event->marker);
    require((progress.advance == JM_ADVANCE_STEPS) == (progress.steps > 0) && progress.steps >= 0);
    observer->digest =
        observer->digest * 1000003 + event->line * 31 + (uint64_t)event->marker.step * 7 + event->marker.kind;
}

static uint64_t scan(const char *bytes, size_t length, size_t piece, const struct jm_pattern *pattern) {
    struct observer observer = {.bytes = bytes, .length = length};
    struct jm_scanner *scanner = jm_scanner_new(pattern, observe, &observer);
    require(scanner != NULL);
    for (size_t at = 0; at < length; at += piece) {
        jm_scanner_feed(scanner, 0, bytes + at, length - at < piece ? length - at : piece);
    }
    jm_scanner_finish(scanner, 0);
    jm_scanner_free(scanner);
    return observer.digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct jm_pattern *pattern;
    require(pattern != NULL || jm_pattern_new("(?:round|r)\\s*(\\d+)", &pattern) == JM_OK);
    const char *bytes = (const char *)data;
    const uint64_t whole = scan(bytes, size, size + 1, size % 8 == 0 ? pattern : NULL);
    const uint64_t in_pieces = scan(bytes, size, 1 + size % 23, size % 8 == 0 ? pattern : NULL);
    /* Only redraws depend on how the bytes arrive. */
    require(whole == in_pieces || memchr(bytes, '\r', size) != NULL);
    return 0;
}
