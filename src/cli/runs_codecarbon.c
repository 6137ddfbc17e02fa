/* CodeCarbon appends to its file, so one that exists may hold rows that are not ours. */
#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/runs.h"
#include "cli/runs_csv.h"
#include "platform/files.h"
#include "report/fields.h"
#include "tracking/run.h"

struct export {
    FILE *out;
    json_t *ids; /* those in the file, as keys */
    size_t estimated, without_co2;
};

static bool has_our_columns(const char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    text += jm_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    const char *wanted = runs_codecarbon_header;
    for (; *text != '\0' && *text != '\r' && *text != '\n'; text++) {
        if (*text != '"' && *text != *wanted++) {
            return false;
        }
    }
    return *wanted == '\0';
}

/* Any run of 32 hex digits: no cell but an id is one, so the rows need no parsing. */
static void note_ids(json_t *ids, const char *text, const char *end) {
    while (text < end) {
        const size_t length = strspn(text, "0123456789abcdef");
        if (length == JM_RUN_ID_SIZE - 1) {
            json_object_setn_new(ids, text, length, json_true());
        }
        text += length > 0 ? length : 1;
    }
}

static bool copy_old_rows(struct export *export, const struct cli_outfile *file) {
    struct stat old;
    if (cli_outfile_is_stdout(file) || stat(file->path, &old) != 0 || !S_ISREG(old.st_mode) ||
        old.st_size == 0) {
        fprintf(export->out, "%s\n", runs_codecarbon_header);
        return true;
    }
    const size_t size = (size_t)old.st_size + 2;
    size_t length = 0;
    char *text = malloc(size);
    const bool is_ours =
        ((text != NULL && jm_read_file(file->path, text, size, &length)) ||
         cli_refuse("--codecarbon: cannot read '%s': %s", file->path, strerror(errno))) &&
        (has_our_columns(text) ||
         cli_refuse(
             "--codecarbon: '%s' does not start with the header of CodeCarbon 3.3, in UTF-8 with commas, "
             "so no rows can be added to it; name a new file",
             file->path));
    if (is_ours) {
        note_ids(export->ids, text, text + length);
        fwrite(text, 1, length, export->out);
        fputs(text[length - 1] == '\n' ? "" : "\n", export->out);
    }
    free(text);
    return is_ours;
}

static bool add_row(void *context, json_t *run) {
    struct export *export = context;
    if (json_object_get(export->ids, report_text(run, "id")) == NULL) {
        runs_codecarbon_row(export->out, run);
        export->estimated += !report_text_is(run, "source", "measured");
        export->without_co2 += isnan(report_number(run, "co2_g")) != 0;
    }
    return true;
}

bool runs_export_codecarbon(const struct runs_source *source, const struct cli_outfile *file) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return false;
    }
    struct export export = {.out = draft.stream, .ids = json_object()};
    const bool is_made = (export.ids != NULL || cli_refuse("out of memory")) &&
                         copy_old_rows(&export, file) && runs_visit(source, add_row, &export);
    const bool is_written =
        cli_draft_close(&draft) && is_made && cli_outfile_write(file, draft.text, draft.length);
    if (is_written && export.estimated > 0) {
        cli_say("warning: the CPU's energy is an estimate in %zu of the new rows; their cpu_model says so",
                export.estimated);
    }
    if (is_written && export.without_co2 > 0) {
        cli_say(
            "warning: emissions are empty in %zu of the new rows; track runs with --country or --co2-per-kwh",
            export.without_co2);
    }
    json_decref(export.ids);
    free(draft.text);
    return is_written;
}
