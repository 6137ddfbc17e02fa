/* What the files behind joulemark.h share. */
#ifndef JM_SESSION_SESSION_H
#define JM_SESSION_SESSION_H

#include "platform/thread.h"
#include "session/names.h"
#include "session/options.h"
#include "session/sampler.h"
#include "session/sharing.h"
#include "timeline/timeline.h"

/* What is fixed once a session is open, and all that a recording needs beside marks and readings. */
struct jm_roster {
    JM_ARRAY(struct jm_meter_info) meters;
    JM_ARRAY(struct jm_notice) notices;
    struct jm_tariff tariff;
    char host[256];
    int64_t origin_ns;
};

typedef JM_ARRAY(struct jm_mark) jm_marks;

/* Unix time is the monotonic clock plus offset_ns, from since_ns until the clock is set or the machine
 * sleeps. */
struct jm_clock_setting {
    int64_t since_ns, offset_ns;
};

enum { JM_QUEUE_TO_WAKE_CLERK = 8192 };

/* The part that marks touch. It has a lock of its own, so that a mark never waits for a fit. */
struct jm_marking {
    struct jm_monitor monitor;
    jm_marks queue;
    JM_ARRAY(int64_t) open_phases; /* by slot: the id, or 0 */
    JM_ARRAY(uint32_t) free_slots;
    int64_t begun;
    int64_t awaited_ns; /* the latest end or cut */
    struct jm_names names;
    bool is_closed;
    bool has_clerk; /* the thread that empties the queue */
};

struct jm_recorder;
struct jm_tracked;

struct jm_session {
    unsigned process_generation;
    bool is_examined; /* by doctor, who needs no meter that works */
    struct jm_roster roster;
    struct jm_sampler *sampler; /* NULL in a replay */
    struct jm_marking marking;

    struct jm_monitor closing;  /* held all through a close */
    struct jm_tracked *tracked; /* NULL without the track option */

    /* The rest is under this lock, which comes before marking's. */
    struct jm_monitor books;
    struct jm_timeline timeline;
    struct jm_recorder *recorder;
    jm_marks drained_marks;
    jm_readings drained_readings;
    uint64_t news_count;
    JM_ARRAY(struct jm_clock_setting) clock_settings;
    bool settle_timed_out;
    struct jm_sharing sharing;
};

/* An empty, closed one. NULL when memory is short. */
struct jm_session *jm_session_new(void);

jm_status jm_session_open_with(const struct jm_options *options, bool examines, struct jm_session **session);

/* Makes the timeline from the roster. */
jm_status jm_session_start_timeline(struct jm_session *session, bool traced);

/* Adds a notice, once, if another process measures one of its cards now. */
void jm_session_note_sharing(struct jm_session *session);

/* Refuses NULL, and a session of the parent process. */
jm_status jm_session_check(const struct jm_session *session);

/* Takes the lock of the books, and brings them up to now. Release it with jm_unlock(&session->books). */
void jm_session_lock_books(struct jm_session *session);

/* The same, once the meters have covered every ended phase. On failure nothing is locked. */
jm_status jm_session_lock_settled_books(struct jm_session *session);

/* Ends every open phase, and refuses marks from then on. False if that had been done before. */
bool jm_session_stop_marks(struct jm_session *session);

double jm_session_unix_s(const struct jm_session *session, int64_t at_ns);

#endif
