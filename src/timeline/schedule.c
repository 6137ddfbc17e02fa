#include "timeline/schedule.h"

#include "timeline/search.h"

uint64_t jm_state_of(uint64_t number) {
    uint64_t mixed = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 31)) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ (mixed >> 29)) | UINT64_C(1) << (number % 64);
}

static int64_t length_ns(const jm_schedule *schedule, size_t index) {
    return jm_segment_end_ns(schedule, index) - schedule->at[index].start_ns;
}

void jm_schedule_blur(jm_schedule *schedule, int64_t since_ns, int64_t slot_ns) {
    size_t kept = jm_last_up_to(schedule, start_ns, since_ns);
    for (size_t next = kept; next < schedule->count;) {
        struct jm_segment merged = schedule->at[next];
        int64_t lead_ns = length_ns(schedule, next++);
        const bool is_short = lead_ns < slot_ns;
        /* A majority vote, weighted by time, names the slot; a named state beats the gaps between phases. */
        while (is_short && next < schedule->count && length_ns(schedule, next) < slot_ns &&
               schedule->at[next].start_ns - merged.start_ns < slot_ns) {
            const uint64_t state = schedule->at[next].state;
            const int64_t vote_ns = state == 0 ? 0 : length_ns(schedule, next);
            lead_ns = merged.state == 0 ? 0 : lead_ns;
            lead_ns += state == merged.state ? vote_ns : -vote_ns;
            if (lead_ns < 0) {
                merged.state = state;
                lead_ns = -lead_ns;
            }
            next++;
        }
        schedule->at[kept++] = merged;
    }
    schedule->count = kept;
}

void jm_stays_blur(jm_stays *stays, int64_t since_ns, int64_t slot_ns) {
    size_t kept = jm_last_up_to(stays, from_ns, since_ns);
    for (size_t next = kept; next < stays->count;) {
        struct jm_stay merged = stays->at[next++];
        double open_ns = merged.duty * (double)(merged.to_ns - merged.from_ns);
        for (; next < stays->count && stays->at[next].to_ns - merged.from_ns < slot_ns; next++) {
            open_ns += stays->at[next].duty * (double)(stays->at[next].to_ns - stays->at[next].from_ns);
            merged.to_ns = stays->at[next].to_ns;
        }
        merged.duty = merged.to_ns > merged.from_ns ? open_ns / (double)(merged.to_ns - merged.from_ns) : 1;
        stays->at[kept++] = merged;
    }
    stays->count = kept;
}
