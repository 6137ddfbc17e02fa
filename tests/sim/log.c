#include "log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const size_t block_bytes = LOG_BLOCK * sizeof(struct entry);

static off_t offset_of(const struct log *log, int64_t index) {
    return log->offset + index % LOG_STORED * (off_t)sizeof(struct entry);
}

/* Going on would give a wrong truth. */
static void require_block(ssize_t moved_bytes) {
    if (moved_bytes != (ssize_t)block_bytes) {
        perror("simulator: cannot use the machine's file");
        abort();
    }
}

void log_append(const struct log *log, struct entry entry) {
    struct entry *recent = log->pages->recent;
    recent[*log->count % LOG_RECENT] = entry;
    if (++*log->count % LOG_BLOCK == 0) {
        const int64_t first = *log->count - LOG_BLOCK;
        require_block(pwrite(log->fd, &recent[first % LOG_RECENT], block_bytes, offset_of(log, first)));
    }
}

struct entry log_get(const struct log *log, int64_t index) {
    struct log_pages *pages = log->pages;
    if (index >= *log->count - (LOG_RECENT - LOG_SLACK)) {
        return pages->recent[index % LOG_RECENT];
    }
    const int64_t first = index - index % LOG_BLOCK;
    if (pages->cached_end != first + LOG_BLOCK) {
        pages->cached_end = 0;
        atomic_signal_fence(memory_order_seq_cst);
        require_block(pread(log->fd, pages->cache, block_bytes, offset_of(log, first)));
        pages->cached_end = first + LOG_BLOCK;
    }
    return pages->cache[index % LOG_BLOCK];
}

int64_t log_oldest(const struct log *log) {
    return *log->count > LOG_KEPT ? *log->count - LOG_KEPT : 0;
}

struct entry log_find(const struct log *log, int64_t instant_ns) {
    const int64_t oldest = log_oldest(log);
    int64_t after = *log->count;
    int64_t found = after - 1;
    /* Most questions are about the last moments, so stride back from the end. */
    for (int64_t stride = 1; found > oldest && log_get(log, found).at_ns > instant_ns; stride *= 2) {
        after = found;
        found = found - stride > oldest ? found - stride : oldest;
    }
    while (after - found > 1) {
        const int64_t middle = found + (after - found) / 2;
        if (log_get(log, middle).at_ns > instant_ns) {
            after = middle;
        } else {
            found = middle;
        }
    }
    return log_get(log, found);
}
