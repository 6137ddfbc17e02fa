#include "jobs/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "jobs/journal_line.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "report/fields.h"

static const char FORMAT[] = "joulemark-jobs";
enum { VERSION = 1, SPARE_LINES = 2000, LONGEST_LINE = 1 << 17, WRITE_BYTES = 1 << 16 };

bool jm_journal_path(const char *node, char *path, size_t size) {
    char name[256];
    jm_format_text(name, sizeof name, "jobs/%.200s.jsonl", node);
    for (char *slash = name + strlen("jobs/"); (slash = strchr(slash, '/')) != NULL;) {
        *slash = '_';
    }
    return jm_home_path(JM_HOME_DATA, name, path, size);
}

static void read_boot(char *boot, size_t size) {
    char path[PATH_MAX];
    if (!jm_procfs_path("sys/kernel/random/boot_id", path, sizeof path) || !jm_read_line(path, boot, size)) {
        boot[0] = '\0';
    }
    jm_repair_utf8(boot);
}

static bool read_heading(struct jm_register *jobs, const json_t *heading,
                         struct jm_journal_reading *reading) {
    char boot[sizeof((struct jm_journal *)NULL)->boot];
    read_boot(boot, sizeof boot);
    reading->is_same_boot = report_text_is(heading, "boot", boot);
    const json_int_t count = json_integer_value(json_object_get(heading, "forgotten_count"));
    jobs->forgotten_count = count > 0 ? (uint64_t)count : 0;
    return report_number(heading, "version") == VERSION &&
           jm_job_figures_read(jobs, json_object_get(heading, "forgotten"), &jobs->forgotten);
}

static jm_status read_lines(FILE *file, const char *path, char *text, struct jm_register *jobs,
                            struct jm_journal_reading *reading) {
    for (size_t number = 1; fgets(text, LONGEST_LINE, file) != NULL; number++) {
        const bool is_blank = text[0] != '\0' && jm_trim(text)[0] == '\0';
        json_t *line = json_loads(text, 0, NULL);
        const bool is_heading = report_text_is(line, "format", FORMAT);
        const bool is_later = is_heading && report_number(line, "version") > VERSION;
        const bool is_sound =
            !is_later && (is_heading ? read_heading(jobs, line, reading) : jm_job_line_apply(jobs, line));
        /* A kill may have cut the last line short. */
        const bool is_cut = line == NULL && feof(file) && number > 1;
        json_decref(line);
        if (is_later) {
            return jm_fail(JM_INVALID, "%s is from a later joulemark: upgrade, or move the file away", path);
        }
        if (!is_sound && !is_blank && !is_cut && reading->damaged_lines++ == 0) {
            reading->first_damaged_line = number;
        }
    }
    return ferror(file) ? jm_fail(JM_IO, "cannot read %s: %s", path, strerror(errno)) : JM_OK;
}

jm_status jm_journal_read(const char *path, struct jm_register *jobs, struct jm_journal_reading *reading) {
    *reading = (struct jm_journal_reading){0};
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        const int error = errno;
        return jm_fail(error == ENOENT ? JM_NOT_FOUND : JM_IO, "cannot read %s: %s", path, strerror(error));
    }
    char *text = malloc(LONGEST_LINE);
    const jm_status status = text != NULL ? read_lines(file, path, text, jobs, reading) : jm_fail_memory();
    free(text);
    fclose(file);
    return status;
}

static int open_beside(const char *path, const char *suffix, int flags) {
    char beside[PATH_MAX + 16];
    jm_format_text(beside, sizeof beside, "%s%s", path, suffix);
    return jm_open_aside(beside, flags, 0644);
}

bool jm_journal_has_agent(const char *path) {
    const int descriptor = open_beside(path, ".lock", O_RDONLY);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool is_held = descriptor >= 0 && fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_held;
}

static jm_status lock_and_read(struct jm_journal *journal, struct jm_register *jobs,
                               struct jm_journal_reading *reading) {
    const char *path = journal->path;
    journal->lock = jm_make_parent_folders(path) ? open_beside(path, ".lock", O_RDWR | O_CREAT) : -1;
    if (journal->lock < 0) {
        return jm_fail(JM_IO,
                       "cannot write beside %s: %s; set JOULEMARK_HOME to a folder that can be written", path,
                       strerror(errno));
    }
    /* Some network file systems have no locks at all. */
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(journal->lock, F_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
        return jm_fail(JM_IO, "another agent keeps %s; give each agent its own JOULEMARK_HOME", path);
    }
    const jm_status status = jm_journal_read(path, jobs, reading);
    char aside[PATH_MAX + 16];
    jm_format_text(aside, sizeof aside, "%s.damaged", path);
    if (status == JM_OK && reading->damaged_lines > 0 && rename(path, aside) != 0) {
        return jm_fail(JM_IO, "cannot set the damaged %s aside: %s", path, strerror(errno));
    }
    return status == JM_NOT_FOUND ? JM_OK : status;
}

jm_status jm_journal_open(struct jm_journal *journal, const char *node, struct jm_register *jobs,
                          struct jm_journal_reading *reading) {
    *journal = (struct jm_journal){.lock = -1, .file = -1};
    *reading = (struct jm_journal_reading){0};
    read_boot(journal->boot, sizeof journal->boot);
    const jm_status status = jm_journal_path(node, journal->path, sizeof journal->path)
                                 ? lock_and_read(journal, jobs, reading)
                                 : jm_fail(JM_IO, "there is no home folder; set JOULEMARK_HOME");
    if (status != JM_OK) {
        jm_journal_close(journal);
    }
    return status;
}

static void close_file(struct jm_journal *journal) {
    if (journal->file >= 0) {
        close(journal->file);
    }
    journal->file = -1;
    journal->unwritten.count = 0;
}

/* Takes the line over. With all 17 digits, a total is no lower after a restart. */
static bool add_line(struct jm_journal *journal, json_t *line) {
    char *text = json_dumps(line, JSON_COMPACT);
    const bool is_added =
        text != NULL && jm_text_add(&journal->unwritten, text) && jm_text_add(&journal->unwritten, "\n");
    free(text);
    json_decref(line);
    journal->lines++;
    errno = ENOMEM;
    return is_added;
}

static bool flush(struct jm_journal *journal) {
    const size_t length = journal->unwritten.count;
    journal->unwritten.count = 0;
    return jm_write_all(journal->file, journal->unwritten.at, length);
}

static bool add_job(struct jm_journal *journal, const struct jm_register *jobs, struct jm_job_record *job) {
    job->is_unsaved = false;
    return add_line(journal, jm_job_line(jobs, job)) &&
           (journal->unwritten.count < WRITE_BYTES || flush(journal));
}

void jm_journal_add(struct jm_journal *journal, const struct jm_register *jobs, struct jm_job_record *job) {
    if (journal->file >= 0 && !add_job(journal, jobs, job)) {
        close_file(journal);
    }
}

static bool add_list(struct jm_journal *journal, const struct jm_register *jobs, const jm_job_records *list,
                     bool takes_all) {
    bool is_added = true;
    for (size_t i = 0; is_added && i < list->count; i++) {
        is_added = !(takes_all || list->at[i]->is_unsaved) || add_job(journal, jobs, list->at[i]);
    }
    return is_added;
}

/* The draft has one name, which the lock makes ours, so that kills leave no heap of them. */
static bool write_anew(struct jm_journal *journal, const struct jm_register *jobs) {
    char draft[PATH_MAX + 16];
    jm_format_text(draft, sizeof draft, "%s.new", journal->path);
    close_file(journal);
    journal->lines = 0;
    journal->file = jm_open_aside(draft, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    return journal->file >= 0 &&
           add_line(journal, json_pack("{ss si ss sI so}", "format", FORMAT, "version", VERSION, "boot",
                                       journal->boot, "forgotten_count", (json_int_t)jobs->forgotten_count,
                                       "forgotten", jm_job_figures(jobs, &jobs->forgotten))) &&
           add_list(journal, jobs, &jobs->finished, true) && add_list(journal, jobs, &jobs->running, true) &&
           flush(journal) && rename(draft, journal->path) == 0;
}

jm_status jm_journal_save(struct jm_journal *journal, struct jm_register *jobs) {
    if (journal->lock < 0) {
        return JM_OK;
    }
    const bool has_grown = journal->lines > 8 * jobs->running.count + 2 * jobs->finished.count + SPARE_LINES;
    if (journal->file < 0 || has_grown ? write_anew(journal, jobs)
                                       : add_list(journal, jobs, &jobs->running, false) && flush(journal)) {
        return JM_OK;
    }
    const int error = errno;
    close_file(journal);
    return jm_fail(JM_IO, "cannot write %s: %s", journal->path, strerror(error));
}

void jm_journal_close(struct jm_journal *journal) {
    close_file(journal);
    if (journal->lock >= 0) {
        close(journal->lock);
    }
    journal->lock = -1;
    jm_array_free(&journal->unwritten);
}
