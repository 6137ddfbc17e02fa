/* The true power of the stand-in card, which every process under one Wine shares. */
#ifndef JM_TESTS_WINDOWS_CARD_H
#define JM_TESTS_WINDOWS_CARD_H

#include <windows.h>

#include "base/units.h"
#include "platform/clock.h"

enum { CARD_IDLE_W = 60, MOST_LOADS = 1024 };

struct card {
    volatile LONG count;
    struct load {
        int64_t from_ns, to_ns;
        double watts; /* on top of idle */
    } loads[MOST_LOADS];
};

static inline struct card *card_open(void) {
    const HANDLE memory = CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                             sizeof(struct card), "stand-in-card");
    return MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, 0);
}

static inline double card_joules(const struct card *card, int64_t at_ns) {
    double joules = CARD_IDLE_W * jm_seconds(at_ns);
    for (const struct load *load = card->loads; load < card->loads + card->count; load++) {
        joules += load->watts * jm_seconds(jm_max_ns(jm_min_ns(at_ns, load->to_ns) - load->from_ns, 0));
    }
    return joules;
}

#endif
