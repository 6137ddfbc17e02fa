#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/calibrate.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "report/fields.h"

#define LARGEST_FILE ((size_t)1 << 30)
#define READ_SIZE ((size_t)1 << 16)
/* A logger gets three of its steps to write past the end of a run, within these bounds. */
#define SHORTEST_WAIT_S 5.0
#define LONGEST_WAIT_S 180.0
#define PAUSE_NS (250 * JM_MS)

const struct cli_flag calibrate_log_flags[] = {
    {"wall-column", "NAME", "The column of readings, by heading or by number from 1", NULL},
    {"wall-time-column", "NAME", "The column of times", NULL},
    {"wall-entity", "NAME", "The sensor to read, where the rows mix several", NULL},
    {"wall-unit", "UNIT", "The readings' unit: W, kW, mW, dW, Wh, kWh, mWh, J or kJ", NULL},
    {"wall-time-unit", "s|ms|min|h|days", "The unit of times that are plain numbers", NULL},
    {"wall-decimal", "point|comma", "The decimal mark", NULL},
    {"wall-date-order", "dmy|mdy|ymd", "The order of day, month and year", NULL},
    {"wall-zone", "ZONE", "The zone of times that name none: UTC, +02:00 or Europe/Berlin (default: local)",
     NULL},
    {"wall-start", "TIME",
     "When the first row was taken, as in 2025-08-17T14:05:30; or run, if with the run's start", NULL},
    {"wall-period", "S", "The time between rows, in place of any times in the file", NULL},
    {"wall-rows", "sampled|held|total|resetting|interval",
     "What a row is: a sample of power, power until the next row, a running total, one that resets to 0, or "
     "the energy since the row before",
     NULL},
    {"wall-max-gap", "S", "The longest time without a reading to bridge (default: ten usual steps)", NULL},
    {0},
};

/* Counts from 1 through the choices in the flag's table entry; 0 if the flag is absent. */
static bool read_choice(const struct cli_args *args, const char *name, int *number) {
    const char *value = cli_value(args, name);
    const struct cli_flag *flag = calibrate_log_flags;
    while (strcmp(flag->name, name) != 0) {
        flag++;
    }
    *number = 0;
    for (const char *choice = flag->value; value != NULL && *choice != '\0';) {
        const size_t length = strcspn(choice, "|");
        ++*number;
        if (strlen(value) == length && strncasecmp(value, choice, length) == 0) {
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return value == NULL || cli_refuse("--%s: '%s' is not one of %s", name, value, flag->value);
}

static bool read_choices(const struct cli_args *args, struct wall_options *options) {
    static const double time_units_s[] = {0, 1, 1e-3, 60, 3600, 86400};
    int time_unit = 0, mark = 0, order = 0, rows = 0;
    if (!read_choice(args, "wall-time-unit", &time_unit) || !read_choice(args, "wall-decimal", &mark) ||
        !read_choice(args, "wall-date-order", &order) || !read_choice(args, "wall-rows", &rows)) {
        return false;
    }
    options->time_unit_s = time_units_s[time_unit];
    options->decimal_mark = "\0.,"[mark];
    options->date_order = (enum wall_date_order)order;
    options->rows = (enum wall_rows)rows;
    return true;
}

static bool read_time_above_0(const struct cli_args *args, const char *name, double *seconds) {
    return cli_seconds(args, name, seconds) &&
           (!cli_has(args, name) || *seconds > 0 || cli_refuse("--%s must be above 0", name));
}

static long local_offset_s(int64_t unix_s) {
    const time_t instant = (time_t)unix_s;
    struct tm local;
    return localtime_r(&instant, &local) != NULL ? local.tm_gmtoff : 0;
}

/* Makes a named zone the local one, which is the only kind that libc converts. NULL goes back. */
static void enter_zone(const char *name) {
    static char own[PATH_MAX];
    static bool had_own, is_away;
    if (name != NULL) {
        had_own = getenv("TZ") != NULL && jm_copy_text(own, sizeof own, getenv("TZ"));
        setenv("TZ", name, 1);
    } else if (is_away && had_own) {
        setenv("TZ", own, 1);
    } else if (is_away) {
        unsetenv("TZ");
    }
    is_away = name != NULL;
    tzset();
}

static bool read_zone(struct calibrate_log *log, const char *value) {
    struct wall_zone *zone = &log->options.zone;
    *zone = (struct wall_zone){.offset_at = local_offset_s, .is_given = value != NULL};
    if (value == NULL || strcmp(value, "local") == 0) {
        return true;
    }
    if (wall_typed_offset(value, &zone->fixed_offset_s)) {
        zone->offset_at = NULL;
        return true;
    }
    /* libc takes a name that it does not know for UTC. */
    const char *database = getenv("TZDIR");
    char path[PATH_MAX];
    struct stat file;
    log->zone_name = value;
    return (jm_format_text(path, sizeof path, "%s/%s", database != NULL ? database : "/usr/share/zoneinfo",
                           value) &&
            stat(path, &file) == 0 && S_ISREG(file.st_mode) && strchr(value, '.') == NULL) ||
           cli_refuse("--wall-zone: this machine knows no zone '%s'; give one such as Europe/Berlin, or an "
                      "offset such as +02:00",
                      value);
}

static bool read_start(struct calibrate_log *log, const char *value) {
    log->start_at = NAN;
    log->starts_with_run = value != NULL && strcmp(value, "run") == 0;
    if (value == NULL || log->starts_with_run) {
        return true;
    }
    enter_zone(log->zone_name);
    const bool read = wall_typed_time(value, &log->options.zone, &log->start_at);
    enter_zone(NULL);
    return read || cli_refuse("--wall-start: %s", jm_last_error());
}

bool calibrate_log_configure(struct calibrate_log *log, const struct cli_args *args) {
    struct wall_options *options = &log->options;
    const char *unit = cli_value(args, "wall-unit");
    log->path = cli_value(args, "wall-csv");
    for (const struct cli_flag *flag = calibrate_log_flags; log->path == NULL && flag->name != NULL; flag++) {
        if (cli_has(args, flag->name)) {
            return cli_refuse("--%s describes a log, and needs --wall-csv FILE", flag->name);
        }
    }
    options->column = cli_value(args, "wall-column");
    options->time_column = cli_value(args, "wall-time-column");
    options->entity = cli_value(args, "wall-entity");
    options->unit = unit != NULL ? wall_unit_named(unit) : NULL;
    if (unit != NULL && options->unit == NULL) {
        return cli_refuse("--wall-unit: '%s' is not one of W, kW, mW, dW, Wh, kWh, mWh, J and kJ", unit);
    }
    return read_choices(args, options) && read_time_above_0(args, "wall-period", &options->period_s) &&
           read_time_above_0(args, "wall-max-gap", &options->max_gap_s) &&
           read_zone(log, cli_value(args, "wall-zone")) && read_start(log, cli_value(args, "wall-start"));
}

struct calibrate_time calibrate_time(double unix_s) {
    struct calibrate_time time = {"an impossible time"};
    const time_t instant = (time_t)fmax(fmin(floor(unix_s), 1e11), 0);
    struct tm local;
    if (localtime_r(&instant, &local) != NULL) {
        strftime(time.text, sizeof time.text, "%Y-%m-%d %H:%M:%S %z", &local);
    }
    return time;
}

typedef JM_ARRAY(char) bytes;

/* It may be a pipe, or still be growing, so its size is not asked. Returns 0 or an errno. */
static int read_all(const char *path, bytes *content) {
    const int descriptor =
        strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int error = descriptor < 0 ? errno : 0;
    for (ssize_t length = 1; error == 0 && length > 0;) {
        if (content->count > LARGEST_FILE || !jm_array_reserve(content, content->count + READ_SIZE)) {
            error = EFBIG;
        } else if ((length = read(descriptor, content->at + content->count, READ_SIZE)) < 0) {
            error = errno;
        } else {
            content->count += (size_t)length;
        }
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return error;
}

/* Prints nothing. run_at may be 0. */
static bool load(struct calibrate_log *log, double run_at) {
    bytes content = {0};
    const int error = read_all(log->path, &content);
    wall_log_free(&log->log);
    log->log.lacks_rows = false;
    log->options.run_at = run_at;
    enter_zone(log->zone_name);
    const bool read = error == 0 ? wall_read(content.at, content.count, &log->options, &log->log)
                                 : wall_fail("cannot read it: %s", strerror(error));
    enter_zone(NULL);
    jm_array_free(&content);
    if (read && (isfinite(log->start_at) || (log->starts_with_run && run_at > 0))) {
        wall_start_at(&log->log, log->starts_with_run ? run_at : log->start_at);
    }
    return read;
}

static bool complain(const struct calibrate_log *log) {
    return cli_refuse("%s: %s", log->path, jm_last_error());
}

static void note_assumed_zone(struct calibrate_log *log, double from_s) {
    if (log->log.zone_is_assumed) {
        wall_note(&log->log,
                  "its times name no zone, and were read as local time (%s); --wall-zone sets another",
                  strrchr(calibrate_time(from_s).text, ' ') + 1);
    }
}

bool calibrate_log_check(struct calibrate_log *log, struct wall_energy *energy) {
    if (!load(log, 0) ||
        !wall_energy_between(&log->log, wall_first_s(&log->log), wall_last_s(&log->log), energy)) {
        return complain(log);
    }
    note_assumed_zone(log, wall_first_s(&log->log));
    return true;
}

static bool check_dated(const struct wall_log *log) {
    return log->is_dated || wall_fail("its rows have no dates or timestamps to pair them with the run; give "
                                      "the first row's time with "
                                      "--wall-start TIME, or --wall-start run if both began together");
}

static bool can_be_read_again(const struct calibrate_log *log) {
    struct stat file;
    return strcmp(log->path, "-") != 0 &&
           (stat(log->path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

static double unix_now_s(void) {
    return jm_seconds(jm_now_ns() + jm_unix_offset_ns());
}

bool calibrate_log_preview(struct calibrate_log *log) {
    if (!can_be_read_again(log)) {
        return true;
    }
    if (access(log->path, F_OK) != 0) {
        return cli_refuse("%s: %s; start the logger first, or for a log that is exported later use joulemark "
                          "run --record and then --recording",
                          log->path, strerror(errno));
    }
    log->options.is_growing = true;
    return (load(log, unix_now_s()) ? check_dated(&log->log) : log->log.lacks_rows) || complain(log);
}

static bool check_covers(const struct wall_log *log, double from_s, double to_s, bool is_live) {
    const double late_s = wall_first_s(log) - from_s, early_s = to_s - wall_last_s(log);
    if (wall_covers(log, from_s, to_s)) {
        return true;
    }
    const bool overlaps = wall_first_s(log) < to_s && wall_last_s(log) > from_s;
    char cure[160] = "export a log that starts before the run and ends after it";
    if (overlaps && !is_live) {
        snprintf(cure, sizeof cure,
                 "export a longer log, or compare only the part that it has, with --from %.1f --to %.1f",
                 ceil(fmax(late_s, 0) * 10) / 10, floor((to_s - from_s - fmax(early_s, 0)) * 10) / 10);
    } else if (!overlaps) {
        jm_copy_text(cure, sizeof cure,
                     log->zone_is_assumed ? "if its times are not in the local time zone, give --wall-zone; "
                                            "if its clock is wrong, --wall-start"
                                          : "if its clock or time zone is wrong, give --wall-start");
    }
    return wall_fail("the log does not cover the run: it %s %.1f s too %s (the log goes from %s to %s, and "
                     "the run from %s for %.1f s); %s",
                     late_s > early_s ? "starts" : "ends", fmax(late_s, early_s),
                     late_s > early_s ? "late" : "early", calibrate_time(wall_first_s(log)).text,
                     calibrate_time(wall_last_s(log)).text, calibrate_time(from_s).text, to_s - from_s, cure);
}

/* True once the log, without any line that is being written, reaches past the run. */
static bool await_logger(struct calibrate_log *log, double from_s, double to_s) {
    const struct wall_log *read = &log->log;
    const int64_t since_ns = jm_now_ns();
    bool has_told = false;
    log->options.is_growing = true;
    for (;;) {
        const bool loaded = load(log, from_s);
        if (loaded ? !read->is_dated || wall_last_s(read) >= to_s : !read->lacks_rows) {
            return loaded;
        }
        const double patience_s =
            loaded ? fmin(fmax(3 * read->step_s, SHORTEST_WAIT_S), LONGEST_WAIT_S) : SHORTEST_WAIT_S;
        const double waited_s = jm_seconds(jm_now_ns() - since_ns);
        if (waited_s > patience_s || (loaded && wall_last_s(read) < from_s - LONGEST_WAIT_S)) {
            return false;
        }
        if (waited_s > 2 && !has_told) {
            cli_say("waiting up to %.0f s for %s to reach the end of the run", patience_s, log->path);
            has_told = true;
        }
        if (calibrate_wait(-1, jm_now_ns() + PAUSE_NS) == CALIBRATE_INTERRUPTED) {
            return false;
        }
    }
}

bool calibrate_log_energy(struct calibrate_log *log, const json_t *result, bool is_live,
                          struct wall_energy *energy) {
    const double from_s = report_number(result, "started_at"),
                 to_s = from_s + report_number(result, "duration_s");
    bool loaded = is_live && can_be_read_again(log) && await_logger(log, from_s, to_s);
    log->options.is_growing = false;
    loaded = loaded || load(log, from_s);
    if (!loaded || !check_dated(&log->log) || !check_covers(&log->log, from_s, to_s, is_live) ||
        !wall_energy_between(&log->log, from_s, to_s, energy)) {
        return complain(log);
    }
    note_assumed_zone(log, from_s);
    return true;
}
