#include "jobs/register.h"

#include "base/text.h"
#include "session/names.h"

static size_t bucket_of(const struct jm_job_identity *identity) {
    return jm_name_hash(identity->key) % JM_JOB_BUCKETS;
}

static bool make_room(jm_job_records *list) {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    return jm_array_reserve(list, list->count + 1);
}

static void take_out(jm_job_records *list, const struct jm_job_record *job) {
    size_t i = 0;
    while (list->at[i] != job) {
        i++;
    }
    memmove((void *)&list->at[i], (const void *)&list->at[i + 1], (--list->count - i) * sizeof(void *));
}

struct jm_register *jm_register_new(void) {
    struct jm_register *jobs = calloc(1, sizeof *jobs);
    if (jobs == NULL) {
        return NULL;
    }
    jm_monitor_init(&jobs->monitor);
    jobs->system = jm_register_add(jobs, &(struct jm_job_identity){JM_JOB_SYSTEM, "system"}, 1);
    if (jobs->system == NULL) {
        jm_register_free(jobs);
        return NULL;
    }
    jm_copy_text(jobs->system->name, sizeof jobs->system->name, "system");
    return jobs;
}

void jm_job_record_free(struct jm_job_record *job) {
    while (job != NULL) {
        struct jm_job_record *before = job->before;
        free(job->parts.at);
        free(job);
        job = before;
    }
}

static void free_list(jm_job_records *list) {
    for (size_t i = 0; i < list->count; i++) {
        jm_job_record_free(list->at[i]);
    }
    free((void *)list->at);
}

void jm_register_free(struct jm_register *jobs) {
    if (jobs != NULL) {
        free_list(&jobs->running);
        free_list(&jobs->finished);
        free(jobs->forgotten.parts.at);
        free(jobs->devices.at);
        jm_monitor_destroy(&jobs->monitor);
        free(jobs);
    }
}

int jm_register_device(struct jm_register *jobs, const char *name, bool is_gpu) {
    struct jm_job_device_name device = {.is_gpu = is_gpu};
    jm_copy_text(device.text, sizeof device.text, name);
    jm_repair_utf8(device.text);
    for (size_t i = 0; i < jobs->devices.count; i++) {
        if (strcmp(jobs->devices.at[i].text, device.text) == 0) {
            return (int)i;
        }
    }
    return jobs->devices.count < JM_MOST_JOB_DEVICES && jm_array_push(&jobs->devices, device)
               ? (int)jobs->devices.count - 1
               : -1;
}

struct jm_job_record *jm_register_find(const struct jm_register *jobs, const struct jm_job_identity *identity,
                                       unsigned generation) {
    struct jm_job_record *found = NULL;
    for (struct jm_job_record *job = jobs->buckets[bucket_of(identity)]; job != NULL;
         job = job->next_in_bucket) {
        if (job->identity.kind == identity->kind && strcmp(job->identity.key, identity->key) == 0 &&
            (generation == 0 ? found == NULL || job->generation > found->generation
                             : job->generation == generation)) {
            found = job;
        }
    }
    return found;
}

static bool list_has_id(const jm_job_records *list, enum jm_job_kind kind, const char *id) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i]->identity.kind == kind && strcmp(list->at[i]->id, id) == 0) {
            return true;
        }
    }
    return false;
}

bool jm_register_has_id(const struct jm_register *jobs, enum jm_job_kind kind, const char *id) {
    return list_has_id(&jobs->running, kind, id) || list_has_id(&jobs->finished, kind, id);
}

struct jm_job_record *jm_register_add(struct jm_register *jobs, const struct jm_job_identity *identity,
                                      unsigned generation) {
    struct jm_job_record *job = make_room(&jobs->running) ? malloc(sizeof *job) : NULL;
    if (job == NULL) {
        return NULL;
    }
    struct jm_job_record **bucket = &jobs->buckets[bucket_of(identity)];
    *job = (struct jm_job_record){.identity = *identity,
                                  .generation = generation,
                                  .leader_started = -1,
                                  .is_running = true,
                                  .next_in_bucket = *bucket,
                                  .name_rank = -1,
                                  .is_unsaved = true};
    if (generation > 1) {
        jm_format_text(job->id, sizeof job->id, "%s-%u", identity->key, generation);
    } else {
        jm_copy_text(job->id, sizeof job->id, identity->key);
    }
    *bucket = jobs->running.at[jobs->running.count++] = job;
    return job;
}

/* It grows by one at a time, since thousands of jobs have a part or two each. */
struct jm_job_part *jm_job_part(struct jm_job_record *job, size_t device) {
    size_t i = 0;
    while (i < job->parts.count && job->parts.at[i].device < device) {
        i++;
    }
    if (i == job->parts.count || job->parts.at[i].device != device) {
        struct jm_job_part *parts = realloc(job->parts.at, (job->parts.count + 1) * sizeof *parts);
        if (parts == NULL) {
            return NULL;
        }
        memmove(&parts[i + 1], &parts[i], (job->parts.count - i) * sizeof *parts);
        parts[i] = (struct jm_job_part){.device = (uint16_t)device};
        job->parts.at = parts;
        job->parts.capacity = ++job->parts.count;
    }
    return &job->parts.at[i];
}

static void add_parts(struct jm_job_record *sum, const struct jm_job_record *job) {
    for (size_t i = 0; i < job->parts.count; i++) {
        struct jm_job_part *part = jm_job_part(sum, job->parts.at[i].device);
        if (part != NULL) {
            part->energy_j += job->parts.at[i].energy_j;
        }
    }
}

struct jm_job_record *jm_job_record_copy(const struct jm_job_record *job) {
    struct jm_job_record *copy = malloc(sizeof *copy);
    if (copy != NULL) {
        *copy = *job;
        copy->before = NULL;
        memset(&copy->parts, 0, sizeof copy->parts);
        add_parts(copy, job);
    }
    return copy;
}

static bool is_session(const struct jm_job_record *job) {
    return job->identity.kind == JM_JOB_PROCESS;
}

static void forget(struct jm_register *jobs, struct jm_job_record *job) {
    add_parts(&jobs->forgotten, job);
    jobs->forgotten_count++;
    struct jm_job_record **link = &jobs->buckets[bucket_of(&job->identity)];
    while (*link != job) {
        link = &(*link)->next_in_bucket;
    }
    *link = job->next_in_bucket;
    jm_job_record_free(job);
}

void jm_register_finish(struct jm_register *jobs, struct jm_job_record *job) {
    if (!make_room(&jobs->finished)) {
        return;
    }
    const size_t alike =
        is_session(job) ? jobs->finished_sessions : jobs->finished.count - jobs->finished_sessions;
    if (alike >= JM_KEPT_JOBS) {
        struct jm_job_record *const *oldest = jobs->finished.at;
        while (is_session(*oldest) != is_session(job)) {
            oldest++;
        }
        struct jm_job_record *dropped = *oldest;
        take_out(&jobs->finished, dropped);
        forget(jobs, dropped);
    } else {
        jobs->finished_sessions += is_session(job);
    }
    take_out(&jobs->running, job);
    job->is_running = false;
    jobs->finished.at[jobs->finished.count++] = job;
}

bool jm_register_revive(struct jm_register *jobs, struct jm_job_record *job) {
    if (!make_room(&jobs->running)) {
        return false;
    }
    take_out(&jobs->finished, job);
    jobs->finished_sessions -= is_session(job);
    job->is_running = job->is_unsaved = true;
    jobs->running.at[jobs->running.count++] = job;
    return true;
}
