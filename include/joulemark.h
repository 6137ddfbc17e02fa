/* joulemark: how many joules did this work use?
 *
 * Open a session, mark phases, ask for results. Every function may be called from any thread. The library
 * never prints, exits or handles a signal. In a forked child an inherited session answers JM_FORKED.
 */
#ifndef JOULEMARK_H
#define JOULEMARK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JOULEMARK_VERSION "0.1.0"

typedef struct jm_options jm_options;
typedef struct jm_session jm_session;
typedef struct jm_result jm_result;
typedef struct jm_summary jm_summary;

/* Names one phase of a session. Never 0. */
typedef uint64_t jm_phase;

typedef enum jm_status {
    JM_OK = 0,
    JM_INVALID = 1,   /* a bad argument, option or file content */
    JM_NO_METERS = 2, /* nothing can be measured, and no estimate was allowed */
    JM_NO_MEMORY = 3,
    JM_IO = 4,        /* a file could not be read or written */
    JM_NOT_FOUND = 5, /* no such phase, or it is no longer kept */
    JM_CLOSED = 6,    /* the session takes no more marks */
    JM_FORKED = 7     /* the session belongs to the parent process */
} jm_status;

const char *jm_version(void);

/* One line on this thread's latest failure: its cause and, where there is one, its cure. */
const char *jm_last_error(void);

/* Releases text that a *_json function returned. */
void jm_text_free(char *text);

/* ---- Options ---- */

/* Returns NULL when memory is short. */
jm_options *jm_options_new(void);
void jm_options_free(jm_options *options);

/* Sets one option from text.
 *
 *   gpus           "all", or indices as nvidia-smi shows them and UUIDs, with commas; "" for none
 *   cuda_gpus      the same, with indices as CUDA numbers the cards after CUDA_VISIBLE_DEVICES
 *   devices        "all" (default), "gpu" or "cpu"
 *   interval       time between readings: "0.1" (default), "100ms", "60s"
 *   estimate       "never" (default), "fallback" (with no meter at all) or "cpu" (for an unmetered CPU)
 *   estimate_of    whose CPU time an estimate counts: "self" (default; with descendants) or "children"
 *   country, co2_per_kwh, price_per_kwh, pue    for co2_g and cost; they override the settings file
 *   record         a file that gets every reading and mark, for jm_session_replay()
 *   trace          "yes" keeps power over time, for jm_session_trace_json()
 *   track          a project: the session is saved there as one run when it closes, or else at exit()
 *   name           that run's name (default: "session")
 */
jm_status jm_options_set(jm_options *options, const char *key, const char *value);

/* ---- Sessions ---- */

/* Finds the meters and watches them until a phase can be measured: about 0.25 s with a GPU, and up to 2 s
 * more on a card's first use. options may be NULL, and is not kept. */
jm_status jm_session_open(const jm_options *options, jm_session **session);

/* Makes a closed session from a recording. Of the options, those for CO2, cost and trace apply. Its first
 * phase is the recorded one, or the part of it between from_s and to_s, counted from its start; NAN leaves
 * that end as it was. *phase gets that phase. */
jm_status jm_session_replay(const char *path, const jm_options *options, double from_s, double to_s,
                            jm_session **session, jm_phase *phase);

/* Waits until the meters have covered every phase that has ended, for 2 s at most. */
jm_status jm_session_settle(jm_session *session);

/* Ends open phases, settles and stops reading. Results and summaries stay available. A tracked session is
 * saved and sent now; a failure of that shows in jm_session_tracking_json(), and not here. */
jm_status jm_session_close(jm_session *session);

/* Closes the session if need be, and releases it. No other thread may still use it. NULL is allowed. */
void jm_session_free(jm_session *session);

/* What the session reads: {"source", "meters": [{"id", "name", "driver", "kind", "index", "method",
 * "counted", "gpu", "power_w", "age_s", "health"}], "warnings", "warning_codes"}. power_w is over the last
 * half second. */
jm_status jm_session_status_json(jm_session *session, char **json);

/* Power over time, in at most 2,048 bins: {"started_at", "step_s", "series": [{"name", "estimated",
 * "watts": [number or null]}]}. Needs the trace option. */
jm_status jm_session_trace_json(jm_session *session, char **json);

/* Settles, then gives {"schema", "phases": [results], "summary": {name: summary}}. */
jm_status jm_session_json(jm_session *session, char **json);

/* What became of a tracked session that has closed: {"id", "stored", "sent", "link", "messages": [lines
 * for the user]}. JM_NOT_FOUND for any other session. */
jm_status jm_session_tracking_json(jm_session *session, char **json);

/* Examines every meter, changing nothing. docs/commands.md lists the fields. */
jm_status jm_doctor_json(const jm_options *options, char **json);

/* ---- Phases ---- */

/* Phases may nest and overlap, and one may end on another thread. A mark calls no GPU driver and waits for
 * no counter. name is UTF-8, and is copied. */
jm_status jm_phase_begin(jm_session *session, const char *name, jm_phase *phase);

/* units is the work done (tokens, samples), or 0. */
jm_status jm_phase_end(jm_session *session, jm_phase phase, double units);

/* Ends a phase that stands for a command, whose result then has exit_code and attribution. */
jm_status jm_phase_end_command(jm_session *session, jm_phase phase, double units, int exit_code);

/* ---- Cuts: for work that is only known when it is over, such as steps in a log ---- */

/* The clock of cuts and of jm_session_between(): CLOCK_MONOTONIC. */
int64_t jm_session_now_ns(void);

/* Puts a boundary now, and says that the stretch since the previous cut was of this kind. Stretches of one
 * kind and of similar length are separated as the phases of one name are, but none is kept. */
jm_status jm_session_cut(jm_session *session, const char *kind, int64_t *at_ns);

/* A snapshot of any stretch that starts in the last 15 s, or at one of the latest 64 cuts; else, or after
 * more than 50,000 later marks, perhaps JM_NOT_FOUND. It does not wait. */
jm_status jm_session_between(jm_session *session, int64_t from_ns, int64_t to_ns, jm_result **result);

/* ---- Results ---- */

/* A snapshot of a phase; of an open one, up to now. It does not wait: for a final figure, settle first. */
jm_status jm_phase_result(jm_session *session, jm_phase phase, jm_result **result);
void jm_result_free(jm_result *result);

typedef enum jm_figure {
    JM_ENERGY_J = 0,
    JM_ENERGY_ERR_J = 1, /* half-width of the 95% interval */
    JM_DURATION_S = 2,
    JM_STARTED_AT = 3, /* Unix time */
    JM_AVG_W = 4,
    JM_PEAK_W = 5,
    JM_GPU_ENERGY_J = 6,
    JM_CPU_ENERGY_J = 7,
    JM_SAMPLES = 8,
    JM_UNITS = 9,
    JM_ENERGY_PER_UNIT_J = 10,
    JM_CO2_G = 11,
    JM_COST = 12
} jm_figure;

/* NAN where the figure was not measured or does not apply. */
double jm_result_figure(const jm_result *result, jm_figure figure);

/* Text lives as long as its result. An index out of range gives NULL or NAN. */
const char *jm_result_name(const jm_result *result);
const char *jm_result_source(const jm_result *result); /* "measured", "estimated" or "mixed" */
int jm_result_is_final(const jm_result *result);
int jm_result_is_partial(const jm_result *result);
size_t jm_result_device_count(const jm_result *result);
const char *jm_result_device_name(const jm_result *result, size_t index);
double jm_result_device_energy_j(const jm_result *result, size_t index);
double jm_result_device_peak_w(const jm_result *result, size_t index);
size_t jm_result_warning_count(const jm_result *result);
const char *jm_result_warning(const jm_result *result, size_t index);
const char *jm_result_warning_code(const jm_result *result, size_t index);

/* Every field of the result, as one JSON object. */
jm_status jm_result_json(const jm_result *result, char **json);

/* ---- Summaries ---- */

/* Settles, then sums up the ended phases: one row for each name, in order of first use. */
jm_status jm_session_summary(jm_session *session, jm_summary **summary);
void jm_summary_free(jm_summary *summary);

typedef enum jm_total {
    JM_COUNT = 0,
    JM_TOTAL_ENERGY_J = 1, /* each instant once, however many phases of the name overlap */
    JM_TOTAL_ENERGY_ERR_J = 2,
    JM_TOTAL_DURATION_S = 3,
    JM_TOTAL_ENERGY_PER_UNIT_J = 4,
    JM_MEAN_ENERGY_J = 5,
    JM_MEDIAN_ENERGY_J = 6,
    JM_MEAN_DURATION_S = 7,
    JM_MEDIAN_DURATION_S = 8
} jm_total;

size_t jm_summary_row_count(const jm_summary *summary);
const char *jm_summary_name(const jm_summary *summary, size_t row);
double jm_summary_figure(const jm_summary *summary, size_t row, jm_total figure);

/* {name: summary}, with quartiles and warnings. */
jm_status jm_summary_json(const jm_summary *summary, char **json);

/* ---- Comparisons ---- */

/* Judges runs as `joulemark compare` does. request is {"commands": [{"name", "runs": [results]}]}, and may
 * have "baseline", "idle_w", "idle_after_w", "limit_pct", "locked_mhz", "until_pct" and "max_runs". The
 * answer is one block of that command's JSON; docs/comparisons.md lists the fields. Needs no session. */
jm_status jm_compare_json(const char *request, char **json);

/* ---- Thermally stable profiling ---- */

/* Steers a sweep or an adaptive search whose trials the caller runs. The request holds the plan and every
 * trial so far; the reply, {"next", "time_left_s", "reports"}, has the next one to run, or null at the end.
 * It keeps no state and reads no meter. docs/profiling.md lists the fields. */
jm_status jm_profile_json(const char *request, char **reply);

#ifdef __cplusplus
}
#endif

#endif
