/* Marks: a clock read and an entry in a queue. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "platform/clock.h"
#include "session/session.h"

/* An id is a serial number above the slot that says whether the phase is open. */
enum { SLOT_BITS = 20, MOST_OPEN = 1 << SLOT_BITS };
enum { QUEUE_TO_HELP_CLERK = 1 << 17 }; /* memory stays bounded, however far it falls behind */

static jm_status refuse_closed(void) {
    return jm_fail(JM_CLOSED, "the session is closed: open a new one");
}

/* Queues the mark, for which there is room, and unlocks. */
static void post_and_unlock(struct jm_session *session, const struct jm_mark *mark) {
    struct jm_marking *marking = &session->marking;
    marking->queue.at[marking->queue.count++] = *mark;
    const size_t waiting = marking->queue.count;
    jm_unlock(&marking->monitor);
    if (waiting == JM_QUEUE_TO_WAKE_CLERK) {
        jm_wake_all(&marking->monitor);
    } else if (waiting >= QUEUE_TO_HELP_CLERK) {
        jm_session_lock_books(session);
        jm_unlock(&session->books);
    }
}

static jm_status lock_with_room(struct jm_marking *marking) {
    jm_lock(&marking->monitor);
    if (!marking->is_closed && jm_array_reserve(&marking->queue, marking->queue.count + 1)) {
        return JM_OK;
    }
    const bool is_closed = marking->is_closed;
    jm_unlock(&marking->monitor);
    return is_closed ? refuse_closed() : jm_fail_memory();
}

static jm_status check_name(const struct jm_session *session, const char *name) {
    const jm_status status = jm_session_check(session);
    if (status == JM_OK &&
        (name == NULL || name[0] == '\0' || strnlen(name, JM_LONGEST_NAME + 1) > JM_LONGEST_NAME)) {
        return jm_fail(JM_INVALID, "a phase needs a name of 1 to %d bytes", JM_LONGEST_NAME);
    }
    return status;
}

static jm_status take_slot(struct jm_marking *marking, int64_t *id) {
    size_t slot = marking->open_phases.count;
    if (marking->free_slots.count > 0) {
        slot = marking->free_slots.at[--marking->free_slots.count];
    } else if (slot == MOST_OPEN) {
        return jm_fail(JM_INVALID, "%d phases are open at once: end each phase that you begin", MOST_OPEN);
    } else if (!jm_array_reserve(&marking->free_slots, slot + 1) ||
               !jm_array_push(&marking->open_phases, 0)) {
        return jm_fail_memory();
    }
    *id = ++marking->begun << SLOT_BITS | (int64_t)slot;
    marking->open_phases.at[slot] = *id;
    return JM_OK;
}

jm_status jm_phase_begin(jm_session *session, const char *name, jm_phase *phase) {
    jm_status status = check_name(session, name);
    if (status != JM_OK || phase == NULL) {
        return status != JM_OK ? status : jm_fail(JM_INVALID, "phase must not be NULL");
    }
    /* The counters are read first here and last at the end, so that the phase does not pay for it. */
    const int64_t read_ns =
        session->sampler != NULL ? jm_sampler_read_at_mark(session->sampler, 0, false) : 0;
    struct jm_marking *marking = &session->marking;
    status = lock_with_room(marking);
    if (status != JM_OK) {
        return status;
    }
    struct jm_mark mark = {.kind = JM_MARK_BEGIN, .number = jm_names_number(&marking->names, name)};
    status = mark.number < 0 ? jm_fail_memory() : take_slot(marking, &mark.phase);
    if (status != JM_OK) {
        jm_unlock(&marking->monitor);
        return status;
    }
    mark.at_ns = read_ns != 0 ? read_ns : jm_now_ns();
    post_and_unlock(session, &mark);
    *phase = (jm_phase)mark.phase;
    return JM_OK;
}

static jm_status post_ending(struct jm_session *session, struct jm_mark *mark) {
    struct jm_marking *marking = &session->marking;
    const jm_status status = lock_with_room(marking);
    if (status != JM_OK) {
        return status;
    }
    if (mark->kind != JM_MARK_CUT) {
        const size_t slot = (size_t)mark->phase % MOST_OPEN;
        if (mark->phase <= 0 || slot >= marking->open_phases.count ||
            marking->open_phases.at[slot] != mark->phase) {
            jm_unlock(&marking->monitor);
            return jm_fail(JM_NOT_FOUND,
                           "phase %" PRIu64 " is not open: end a phase once, in the session that began it",
                           (uint64_t)mark->phase);
        }
        marking->open_phases.at[slot] = 0;
        marking->free_slots.at[marking->free_slots.count++] = (uint32_t)slot;
    }
    mark->at_ns = marking->awaited_ns = jm_now_ns();
    post_and_unlock(session, mark);
    jm_sampler_read_at_mark(session->sampler, mark->at_ns, mark->kind == JM_MARK_END_COMMAND);
    return JM_OK;
}

static jm_status end_phase(struct jm_session *session, struct jm_mark mark) {
    const jm_status status = jm_session_check(session);
    if (status == JM_OK && !(mark.units >= 0 && mark.units < 1e100)) {
        return jm_fail(JM_INVALID, "units must be a finite number, 0 or more");
    }
    return status == JM_OK ? post_ending(session, &mark) : status;
}

jm_status jm_phase_end(jm_session *session, jm_phase phase, double units) {
    return end_phase(session, (struct jm_mark){.kind = JM_MARK_END, .phase = (int64_t)phase, .units = units});
}

jm_status jm_phase_end_command(jm_session *session, jm_phase phase, double units, int exit_code) {
    return end_phase(session, (struct jm_mark){0, (int64_t)phase, units, JM_MARK_END_COMMAND, exit_code});
}

int64_t jm_session_now_ns(void) {
    return jm_now_ns();
}

jm_status jm_session_cut(jm_session *session, const char *kind, int64_t *at_ns) {
    jm_status status = check_name(session, kind);
    if (status != JM_OK) {
        return status;
    }
    struct jm_mark mark = {.kind = JM_MARK_CUT, .number = (int32_t)(jm_name_hash(kind) >> 1)};
    status = post_ending(session, &mark);
    if (status == JM_OK && at_ns != NULL) {
        *at_ns = mark.at_ns;
    }
    return status;
}

bool jm_session_stop_marks(struct jm_session *session) {
    struct jm_marking *marking = &session->marking;
    jm_lock(&marking->monitor);
    const bool was_open = !marking->is_closed;
    const int64_t now_ns = jm_now_ns();
    for (size_t slot = 0; was_open && slot < marking->open_phases.count; slot++) {
        const struct jm_mark mark = {now_ns, marking->open_phases.at[slot], .kind = JM_MARK_END};
        if (mark.phase != 0 && jm_array_push(&marking->queue, mark)) {
            marking->awaited_ns = now_ns;
        }
    }
    marking->is_closed = true;
    jm_wake_all(&marking->monitor);
    jm_unlock(&marking->monitor);
    return was_open;
}
