/* Makes a run out of a result. */
#include <sqlite3.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "report/fields.h"
#include "session/json.h"
#include "timeline/schedule.h"
#include "tracking/run.h"

/* SQLite's generator is seeded by the system, but a forked child has its parent's state. */
static json_t *new_id(void) {
    uint64_t halves[2];
    char id[JM_RUN_ID_SIZE];
    sqlite3_randomness(sizeof halves, halves);
    halves[0] ^= jm_state_of((uint64_t)getpid());
    halves[1] ^= jm_state_of((uint64_t)jm_now_ns());
    jm_format_text(id, sizeof id, "%016llx%016llx", (unsigned long long)halves[0],
                   (unsigned long long)halves[1]);
    return json_string(id);
}

static json_t *cpu_model(void) {
    char path[4096], text[2048] = "";
    if (jm_procfs_path("cpuinfo", path, sizeof path)) {
        jm_read_file(path, text, sizeof text, NULL);
    }
    char *line = strstr(text, "model name");
    if (line == NULL) {
        return json_null();
    }
    line[strcspn(line, "\n")] = '\0';
    char *colon = strchr(line, ':');
    return jm_json_text_or_null(colon != NULL ? jm_trim(colon + 1) : NULL);
}

static json_t *hardware(void) {
    struct utsname system;
    char os[3 * sizeof system.release] = "";
    if (uname(&system) == 0) {
        jm_format_text(os, sizeof os, "%s-%s-%s", system.sysname, system.release, system.machine);
    }
    const long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    return json_pack("{so so so}", "cpu_model", cpu_model(), "cpu_count",
                     cpu_count > 0 ? json_integer(cpu_count) : json_null(), "os", jm_json_text_or_null(os));
}

/* A rank's result repeats the whole node's, which is no part of its share. */
static bool drop_whole(json_t *run) {
    json_t *cluster = json_object_get(run, "cluster");
    if (json_object_get(cluster, "whole") == NULL) {
        return true;
    }
    cluster = json_copy(cluster);
    json_object_del(cluster, "whole");
    return json_object_set_new(run, "cluster", cluster) == 0;
}

json_t *jm_run_new(const json_t *result, const char *project) {
    const bool is_whole = !report_is_true(result, "partial") && !isnan(report_number(result, "energy_j"));
    json_t *run = json_pack("{si so ss}", "schema", 1, "id", new_id(), "project", project);
    json_t *defaults =
        json_pack("{so sn sn so ss}", "coverage", jm_json_number(is_whole ? 1 : NAN), "limit_pct",
                  "locked_mhz", "hardware", hardware(), "version", JOULEMARK_VERSION);
    json_t *job_id = json_object_get(result, "id");
    const bool is_made = json_object_update_missing(run, (json_t *)result) == 0 &&
                         json_object_update_missing(run, defaults) == 0 && drop_whole(run) &&
                         (job_id == NULL || json_object_set(run, "job_id", job_id) == 0);
    json_decref(defaults);
    if (!is_made) {
        json_decref(run);
    }
    return is_made ? run : NULL;
}
