#include "jobs/view.h"

#include <math.h>

#include "base/text.h"
#include "session/json.h"
#include "session/warnings.h"

const char *jm_job_kind_word(enum jm_job_kind kind) {
    static const char *const words[] = {"slurm", "kubernetes", "container", "process", "system"};
    return words[kind];
}

const char *jm_attribution_word(enum jm_attribution attribution) {
    static const char *const words[] = {"whole_gpu", "sm_time",  "busy_time", "memory_share",
                                        "cpu_guess", "cpu_time", NULL};
    return words[attribution];
}

static double coverage_of(double covered_s, double wall_s) {
    return wall_s > 1e-6 ? fmin(fmax(covered_s / wall_s, 0), 1) : 1;
}

double jm_job_coverage(const struct jm_job_record *job) {
    return coverage_of(job->covered_s, job->wall_s);
}

void jm_describe_low_coverage(double coverage, char *sentence, size_t size) {
    jm_format_text(
        sentence, size,
        "Its coverage is %d%%: for the rest of its time the agent was late or down, or a read failed, "
        "so its share of the energy is less sure.",
        (int)(100 * coverage));
}

static enum jm_attribution main_attribution(const double *joules) {
    enum jm_attribution most = JM_BY_WHOLE_GPU;
    for (enum jm_attribution by = JM_BY_SM_TIME; by < JM_BY_CPU_TIME; by++) {
        most = joules[by] > joules[most] ? by : most;
    }
    if (joules[most] > 0) {
        return most;
    }
    return joules[JM_BY_CPU_TIME] > 0 ? JM_BY_CPU_TIME : JM_ATTRIBUTIONS;
}

static double joules_on(const struct jm_job_record *job, size_t device) {
    for (size_t i = 0; i < job->parts.count; i++) {
        if (job->parts.at[i].device == device) {
            return job->parts.at[i].energy_j;
        }
    }
    return 0;
}

void jm_job_show(const struct jm_register *jobs, const struct jm_job_record *job, bool since_return,
                 jm_job_visitor *visit, void *context) {
    static const struct jm_job_record nothing;
    const struct jm_job_record *before = since_return && job->before != NULL ? job->before : &nothing;
    struct jm_job_device devices[JM_MOST_JOB_DEVICES];
    struct jm_job shown = {.kind = job->identity.kind,
                           .id = job->id,
                           .name = job->name,
                           .is_running = job->is_running,
                           .started_at = fmax(job->started_at, before->ended_at),
                           .ended_at = job->ended_at,
                           .duration_s = job->wall_s - before->wall_s,
                           .energy_err_j = JM_Z95 * hypot(sqrt(fmax(job->random_var - before->random_var, 0)),
                                                          job->scale_sd_j - before->scale_sd_j),
                           .coverage =
                               coverage_of(job->covered_s - before->covered_s, job->wall_s - before->wall_s),
                           .is_estimated = job->is_estimated,
                           .is_partial = job->is_partial,
                           .device_count = job->parts.count,
                           .devices = devices};
    for (size_t i = 0; i < job->parts.count; i++) {
        const struct jm_job_part *part = &job->parts.at[i];
        const struct jm_job_device_name *device = &jobs->devices.at[part->device];
        devices[i] = (struct jm_job_device){device->text, device->is_gpu,
                                            part->energy_j - joules_on(before, part->device)};
        shown.energy_j += devices[i].energy_j;
    }
    for (int by = 0; by < JM_ATTRIBUTIONS; by++) {
        shown.attribution_j[by] = job->attribution_j[by] - before->attribution_j[by];
    }
    shown.attribution = main_attribution(shown.attribution_j);
    visit(context, &shown);
}

json_t *jm_attributions_json(const double joules[JM_ATTRIBUTIONS]) {
    json_t *object = json_object();
    for (enum jm_attribution by = 0; by < JM_ATTRIBUTIONS; by++) {
        if (joules[by] > 0) {
            json_object_set_new(object, jm_attribution_word(by), jm_json_number(joules[by]));
        }
    }
    return object;
}

static json_t *devices_json(const struct jm_job *job) {
    json_t *devices = json_object();
    for (size_t i = 0; i < job->device_count; i++) {
        json_object_set_new(devices, job->devices[i].name, jm_json_number(job->devices[i].energy_j));
    }
    return devices;
}

/* NAN if the job has used no such device. */
static double joules_of_kind(const struct jm_job *job, bool of_gpus) {
    double joules = NAN;
    for (size_t i = 0; i < job->device_count; i++) {
        joules = job->devices[i].is_gpu == of_gpus ? fmax(joules, 0) + job->devices[i].energy_j : joules;
    }
    return joules;
}

json_t *jm_job_to_json(const struct jm_job *job) {
    const double gpu_j = joules_of_kind(job, true);
    json_t *object =
        json_pack("{so ss so sb so so so so so so so so so ss? so so ss sb}",                           //
                  "id", jm_json_text(job->id),                                                          //
                  "kind", jm_job_kind_word(job->kind),                                                  //
                  "name", jm_json_text(job->name),                                                      //
                  "running", job->is_running,                                                           //
                  "started_at", jm_json_number(job->started_at),                                        //
                  "ended_at", jm_json_number(job->is_running ? NAN : job->ended_at),                    //
                  "duration_s", jm_json_number(job->duration_s),                                        //
                  "energy_j", jm_json_number(job->energy_j),                                            //
                  "energy_err_j", jm_json_number(job->energy_err_j),                                    //
                  "avg_w", jm_json_number(job->duration_s > 0 ? job->energy_j / job->duration_s : NAN), //
                  "gpu_energy_j", jm_json_number(gpu_j),                                                //
                  "cpu_energy_j", jm_json_number(joules_of_kind(job, false)),                           //
                  "devices", devices_json(job),                                                         //
                  "attribution", jm_attribution_word(job->attribution),                                 //
                  "attribution_j", jm_attributions_json(job->attribution_j),                            //
                  "coverage", jm_json_number(job->coverage),                                            //
                  "source", jm_source_word(gpu_j > 0, job->is_estimated),                               //
                  "partial", job->is_partial);
    jm_warnings warnings = {0};
    if (job->coverage < JM_GOOD_COVERAGE) {
        char sentence[256];
        jm_describe_low_coverage(job->coverage, sentence, sizeof sentence);
        (void)jm_warn(&warnings, "low_coverage", "%s", sentence);
    }
    object = object != NULL ? jm_with_warnings(object, &warnings) : NULL;
    jm_array_free(&warnings);
    return object;
}

/* The text grows job by job: a tree of all of them would take ten times the memory. */
struct listing {
    jm_text text;
    bool is_stored;
    const char *separator;
};

static void list_job(void *context, const struct jm_job *job) {
    struct listing *listing = context;
    listing->is_stored = listing->is_stored && jm_text_add(&listing->text, listing->separator) &&
                         jm_text_add_json(&listing->text, jm_job_to_json(job));
    listing->separator = ",";
}

static void keep_sum(void *context, const struct jm_job *job) {
    json_object_set_new(context, "energy_j", jm_json_number(job->energy_j));
    json_object_set_new(context, "devices", devices_json(job));
}

jm_status jm_register_json(const struct jm_register *jobs, char **json) {
    struct listing listing = {.separator = ""};
    listing.is_stored = jm_text_add(&listing.text, "{\"jobs\":[");
    for (size_t i = 0; i < jobs->running.count; i++) {
        jm_job_show(jobs, jobs->running.at[i], false, list_job, &listing);
    }
    for (size_t i = jobs->finished.count; i-- > 0;) {
        jm_job_show(jobs, jobs->finished.at[i], false, list_job, &listing);
    }
    json_t *forgotten = json_pack("{sI}", "count", (json_int_t)jobs->forgotten_count);
    jm_job_show(jobs, &jobs->forgotten, false, keep_sum, forgotten);
    listing.is_stored &= jm_text_add(&listing.text, "],\"forgotten\":");
    if (!jm_text_add_json(&listing.text, forgotten) || !listing.is_stored ||
        !jm_text_add(&listing.text, "}")) {
        jm_array_free(&listing.text);
    }
    *json = listing.text.at;
    return *json != NULL ? JM_OK : jm_fail_memory();
}
