/* A long list in the machine's file, of which only the newest entries are mapped: the memory of a process
 * under test must not grow with the simulator's history. */
#ifndef JM_SIM_LOG_H
#define JM_SIM_LOG_H

#include <stdint.h>
#include <sys/types.h>

enum {
    LOG_BLOCK = 64,
    LOG_RECENT = 512,
    /* A killed process may have overwritten this many old entries with ones that are then taken back. */
    LOG_SLACK = 2 * LOG_BLOCK,
    LOG_KEPT = 1 << 18,
    LOG_STORED = LOG_KEPT + LOG_SLACK,
};

/* From at_ns on the power is watts. The rest are the totals at that instant. */
struct entry {
    int64_t at_ns;
    double watts, joules;
    int64_t busy_ns;
};

struct log_pages {
    int64_t cached_end; /* the index after the cached block, or 0 */
    struct entry cache[LOG_BLOCK], recent[LOG_RECENT];
};

struct log {
    struct log_pages *pages;
    int64_t *count;
    int fd;
    off_t offset;
};

void log_append(const struct log *log, struct entry entry);
struct entry log_get(const struct log *log, int64_t index);
int64_t log_oldest(const struct log *log);

/* The last entry at or before the instant, or else the oldest. */
struct entry log_find(const struct log *log, int64_t instant_ns);

#endif
