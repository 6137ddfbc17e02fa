#include "session/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "session/json.h"
#include "session/recording.h"

static const size_t MOST_UNWRITTEN_BYTES = (size_t)64 << 20;
static const int64_t LONGEST_FINISH_NS = 3 * JM_S;

struct jm_recorder {
    struct jm_monitor monitor;
    int descriptor;
    jm_text unwritten;
    int error; /* after one, nothing more is written: a recording has no holes */
    bool is_finishing, is_written, is_abandoned;
};

jm_status jm_recorder_open(const char *path, struct jm_recorder **recorder) {
    const int descriptor = jm_open_aside(path, O_WRONLY | O_CREAT, 0666);
    if (descriptor < 0) {
        return jm_fail(JM_IO, "cannot write the recording %s: %s; choose another path", path,
                       strerror(errno));
    }
    *recorder = calloc(1, sizeof **recorder);
    if (*recorder == NULL) {
        close(descriptor);
        return jm_fail_memory();
    }
    jm_monitor_init(&(*recorder)->monitor);
    (*recorder)->descriptor = descriptor;
    return JM_OK;
}

void jm_recorder_discard(struct jm_recorder *recorder) {
    if (recorder != NULL) {
        close(recorder->descriptor);
        jm_monitor_destroy(&recorder->monitor);
        jm_array_free(&recorder->unwritten);
        free(recorder);
    }
}

static int empty_if_a_file(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && ftruncate(descriptor, 0) != 0 ? errno
                                                                                                       : 0;
}

static void *write_recording(void *argument) {
    struct jm_recorder *recorder = argument;
    jm_text writing = {0};
    int error = empty_if_a_file(recorder->descriptor);
    jm_lock(&recorder->monitor);
    while (!recorder->is_finishing || recorder->unwritten.count > 0) {
        if (recorder->unwritten.count == 0) {
            jm_wait_until(&recorder->monitor, jm_now_ns() + 60 * JM_S);
            continue;
        }
        const jm_text taken = recorder->unwritten;
        recorder->unwritten = writing;
        jm_unlock(&recorder->monitor);
        writing = taken;
        error = error != 0 || jm_write_all(recorder->descriptor, writing.at, writing.count) ? error : errno;
        writing.count = 0;
        jm_lock(&recorder->monitor);
        recorder->error = recorder->error != 0 ? recorder->error : error;
    }
    jm_array_free(&writing);
    recorder->is_written = true;
    const bool is_abandoned = recorder->is_abandoned;
    jm_wake_all(&recorder->monitor);
    jm_unlock(&recorder->monitor);
    if (is_abandoned) {
        jm_recorder_discard(recorder);
    }
    return NULL;
}

/* With the lock held. Takes the line over. */
static void add_line(struct jm_recorder *recorder, json_t *line) {
    if (recorder->error != 0) {
        json_decref(line);
    } else if (!jm_text_add_json(&recorder->unwritten, line) || !jm_text_add(&recorder->unwritten, "\n")) {
        recorder->error = ENOMEM;
    } else if (recorder->unwritten.count > MOST_UNWRITTEN_BYTES) {
        recorder->error = ETIMEDOUT;
    }
}

jm_status jm_recorder_start(struct jm_recorder *recorder, const struct jm_roster *roster,
                            int64_t unix_offset_ns) {
    add_line(recorder, jm_header_line(roster, unix_offset_ns));
    return recorder->error == 0 && jm_thread_start(write_recording, recorder) ? JM_OK : jm_fail_memory();
}

void jm_recorder_add(struct jm_recorder *recorder, const struct jm_names *names, const jm_marks *marks,
                     const jm_readings *readings) {
    if (marks->count == 0 && readings->count == 0) {
        return;
    }
    jm_lock(&recorder->monitor);
    for (size_t i = 0; i < marks->count && recorder->error == 0; i++) {
        const struct jm_mark *mark = &marks->at[i];
        add_line(recorder,
                 jm_mark_line(mark, mark->kind == JM_MARK_BEGIN ? jm_names_text(names, mark->number) : NULL));
    }
    for (size_t i = 0; i < readings->count && recorder->error == 0; i++) {
        add_line(recorder, jm_reading_line(&readings->at[i]));
    }
    jm_wake_all(&recorder->monitor);
    jm_unlock(&recorder->monitor);
}

bool jm_recorder_finish(struct jm_recorder *recorder, struct jm_notice *failure) {
    const int64_t limit_ns = jm_now_ns() + LONGEST_FINISH_NS;
    jm_lock(&recorder->monitor);
    add_line(recorder, json_pack("{ss}", "type", "closed"));
    recorder->is_finishing = true;
    jm_wake_all(&recorder->monitor);
    while (!recorder->is_written && jm_wait_until(&recorder->monitor, limit_ns)) {
    }
    const bool is_written = recorder->is_written;
    const int error = is_written ? recorder->error : ETIMEDOUT;
    recorder->is_abandoned = !is_written;
    jm_unlock(&recorder->monitor);
    if (is_written) {
        jm_recorder_discard(recorder);
    }
    *failure = (struct jm_notice){JM_NOTICE_WARNING, "recording_failed", "The recording is cut short", "",
                                  "this result is not affected"};
    jm_copy_text(failure->reason, sizeof failure->reason,
                 error == ETIMEDOUT ? "its disk does not keep up" : strerror(error));
    return error == 0;
}
