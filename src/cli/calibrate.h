/* The parts of `joulemark calibrate`. A false or NULL result comes with a message. */
#ifndef JM_CLI_CALIBRATE_H
#define JM_CLI_CALIBRATE_H

#include "cli/outputs.h"
#include "wall/wall.h"

/* ---- calibrate_log.c: the file of --wall-csv ---- */

extern const struct cli_flag calibrate_log_flags[];

struct calibrate_log {
    const char *path; /* NULL without --wall-csv */
    struct wall_options options;
    const char *zone_name; /* a zone of the system's database, or NULL */
    double start_at;       /* from --wall-start, or NAN */
    bool starts_with_run;
    struct wall_log log;
};

bool calibrate_log_configure(struct calibrate_log *log, const struct cli_args *args);

/* For --check: reads the file, and sums all of it. */
bool calibrate_log_check(struct calibrate_log *log, struct wall_energy *energy);

/* Before a run: refuses a file that is not there, or that more rows would not make readable. */
bool calibrate_log_preview(struct calibrate_log *log);

/* The energy over a result's stretch. After a run that has just ended, it lets the logger catch up. */
bool calibrate_log_energy(struct calibrate_log *log, const json_t *result, bool is_live,
                          struct wall_energy *energy);

struct calibrate_time {
    char text[48];
};

/* In local time, with its offset. */
struct calibrate_time calibrate_time(double unix_s);

/* ---- calibrate_input.c: waiting, and the user's answers ---- */

enum calibrate_event { CALIBRATE_READABLE, CALIBRATE_TIME_UP, CALIBRATE_INTERRUPTED };

/* descriptor may be -1. */
enum calibrate_event calibrate_wait(int descriptor, int64_t until_ns);

/* Asks for the meter's running total "at the start" or "at the end". */
bool calibrate_ask_total(const char *when, struct wall_energy *total);

/* Asks for the total at the end, and gives the difference. */
bool calibrate_ask_energy(const struct wall_energy *at_start, struct wall_energy *energy);

/* ---- calibrate_report.c ---- */

/* log is NULL for a figure that was typed. result is NULL for --check. */
bool calibrate_report(const struct cli_outputs *outputs, const struct wall_energy *wall,
                      const struct wall_log *log, json_t *result);

#endif
