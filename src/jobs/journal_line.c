#include "jobs/journal_line.h"

#include <limits.h>
#include <stddef.h>

#include "base/text.h"
#include "jobs/view.h"
#include "report/fields.h"
#include "session/json.h"

static const double LARGEST_FIGURE = 1e30;

static const struct {
    const char *key;
    size_t offset;
} numbers[] = {
    {"started_at", offsetof(struct jm_job_record, started_at)},
    {"ended_at", offsetof(struct jm_job_record, ended_at)},
    {"wall_s", offsetof(struct jm_job_record, wall_s)},
    {"covered_s", offsetof(struct jm_job_record, covered_s)},
    {"random_var", offsetof(struct jm_job_record, random_var)},
    {"scale_sd_j", offsetof(struct jm_job_record, scale_sd_j)},
};

json_t *jm_job_figures(const struct jm_register *jobs, const struct jm_job_record *job) {
    json_t *figures =
        json_pack("{s{} s{} so}", "gpus", "cpus", "attribution_j", jm_attributions_json(job->attribution_j));
    int failed = 0;
    for (size_t i = 0; i < JM_COUNT_OF(numbers); i++) {
        failed |= json_object_set_new(figures, numbers[i].key,
                                      json_real(*(const double *)((const char *)job + numbers[i].offset)));
    }
    for (size_t i = 0; i < job->parts.count; i++) {
        const struct jm_job_device_name *device = &jobs->devices.at[job->parts.at[i].device];
        failed |= json_object_set_new(json_object_get(figures, device->is_gpu ? "gpus" : "cpus"),
                                      device->text, json_real(job->parts.at[i].energy_j));
    }
    if (failed) {
        json_decref(figures);
        return NULL;
    }
    return figures;
}

json_t *jm_job_line(const struct jm_register *jobs, const struct jm_job_record *job) {
    return json_pack("{ss ss ss* si sI ss sb sb sb so so*}", "kind", jm_job_kind_word(job->identity.kind), //
                     "id", job->id,                                                                        //
                     "key", strcmp(job->id, job->identity.key) != 0 ? job->identity.key : NULL,            //
                     "generation", (int)job->generation,                                                   //
                     "leader_started", (json_int_t)job->leader_started,                                    //
                     "name", job->name,                                                                    //
                     "running", job->is_running,                                                           //
                     "partial", job->is_partial,                                                           //
                     "estimated", job->is_estimated,                                                       //
                     "figures", jm_job_figures(jobs, job),                                                 //
                     "before", job->before != NULL ? jm_job_figures(jobs, job->before) : NULL);
}

static bool read_figure(const json_t *value, double *figure) {
    *figure = report_number_of(value);
    return *figure >= 0 && *figure < LARGEST_FIGURE;
}

static bool read_parts(struct jm_register *jobs, json_t *devices, bool are_gpus, struct jm_job_record *job) {
    for (void *at = json_object_iter(devices); at != NULL; at = json_object_iter_next(devices, at)) {
        const int device = jm_register_device(jobs, json_object_iter_key(at), are_gpus);
        struct jm_job_part *part = device >= 0 ? jm_job_part(job, (size_t)device) : NULL;
        if (part == NULL || !read_figure(json_object_iter_value(at), &part->energy_j)) {
            return false;
        }
    }
    return json_is_object(devices);
}

bool jm_job_figures_read(struct jm_register *jobs, const json_t *figures, struct jm_job_record *job) {
    const json_t *attributions = json_object_get(figures, "attribution_j");
    bool is_sound = json_is_object(attributions) &&
                    read_parts(jobs, json_object_get(figures, "gpus"), true, job) &&
                    read_parts(jobs, json_object_get(figures, "cpus"), false, job);
    for (size_t i = 0; is_sound && i < JM_COUNT_OF(numbers); i++) {
        is_sound = read_figure(json_object_get(figures, numbers[i].key),
                               (double *)((char *)job + numbers[i].offset));
    }
    for (enum jm_attribution by = 0; is_sound && by < JM_ATTRIBUTIONS; by++) {
        const json_t *joules = json_object_get(attributions, jm_attribution_word(by));
        is_sound = joules == NULL || read_figure(joules, &job->attribution_j[by]);
    }
    if (!is_sound) {
        jm_array_free(&job->parts);
    }
    return is_sound;
}

static bool read_job(struct jm_register *jobs, const json_t *line, struct jm_job_record *job) {
    while (job->identity.kind < JM_JOB_KINDS &&
           !report_text_is(line, "kind", jm_job_kind_word(job->identity.kind))) {
        job->identity.kind++;
    }
    const json_int_t generation = json_integer_value(json_object_get(line, "generation"));
    job->generation = (unsigned)generation;
    job->leader_started = json_integer_value(json_object_get(line, "leader_started"));
    job->is_partial = report_is_true(line, "partial");
    job->is_estimated = report_is_true(line, "estimated");
    jm_copy_text(job->name, sizeof job->name, report_text(line, "name"));
    const char *key = report_text(line, json_object_get(line, "key") != NULL ? "key" : "id");
    const bool is_system = strcmp(key, "system") == 0 && generation == 1 && report_is_true(line, "running");
    if (job->identity.kind == JM_JOB_KINDS || (job->identity.kind == JM_JOB_SYSTEM && !is_system) ||
        generation < 1 || generation >= INT_MAX || !json_is_boolean(json_object_get(line, "running")) ||
        key[0] == '\0' || !jm_copy_text(job->identity.key, sizeof job->identity.key, key) ||
        !jm_copy_text(job->id, sizeof job->id, report_text(line, "id")) || job->id[0] == '\0' ||
        !jm_job_figures_read(jobs, json_object_get(line, "figures"), job)) {
        return false;
    }
    const json_t *before = json_object_get(line, "before");
    job->before = before != NULL ? calloc(1, sizeof *job->before) : NULL;
    return before == NULL || (job->before != NULL && jm_job_figures_read(jobs, before, job->before));
}

bool jm_job_line_apply(struct jm_register *jobs, const json_t *line) {
    struct jm_job_record *read = calloc(1, sizeof *read);
    struct jm_job_record *job = NULL;
    if (read != NULL && read_job(jobs, line, read)) {
        job = jm_register_find(jobs, &read->identity, read->generation);
        job = job != NULL ? job : jm_register_add(jobs, &read->identity, read->generation);
    }
    const bool is_placed = job != NULL && (job->is_running || jm_register_revive(jobs, job));
    if (is_placed) {
        const struct jm_job_record earlier = *job;
        *job = *read;
        *read = earlier;
        job->is_running = true;
        job->next_in_bucket = earlier.next_in_bucket;
        job->name_rank = -1;
        if (!report_is_true(line, "running")) {
            jm_register_finish(jobs, job);
        }
    }
    jm_job_record_free(read);
    return is_placed;
}
