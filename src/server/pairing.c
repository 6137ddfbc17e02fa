#include "server/pairing.h"

#include "base/text.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "tracking/sql.h"

#define SEPARATOR " @ "

struct setting {
    double limit_pct, locked_mhz;
    size_t family_length; /* of the name before it */
};

static struct setting setting_in(const char *name) {
    const struct setting none = {NAN, NAN, strlen(name)};
    const char *at = strrchr(name, '@');
    if (at == NULL || at - name < 2 || !jm_starts_with(at - 1, SEPARATOR)) {
        return none;
    }
    const char *words = at - 1 + strlen(SEPARATOR), *comma = strchr(words, ',');
    const bool has_limit = strchr(words, '%') != NULL;
    const struct setting setting = {
        has_limit ? strtod(words, NULL) : NAN,
        !has_limit || comma != NULL ? strtod(comma != NULL ? comma + 1 : words, NULL) : NAN,
        (size_t)(at - 1 - name)};
    /* Only what compare itself would have written. */
    const bool is_ours = words[0] >= '0' && words[0] <= '9' &&
                         strcmp(report_settings(setting.limit_pct, setting.locked_mhz).text, words) == 0;
    return is_ours ? setting : none;
}

/* Highest first, and unset before that. */
static int order_of(double a, double b) {
    return isnan(a) || isnan(b) ? (isnan(b) != 0) - (isnan(a) != 0) : (a < b) - (a > b);
}

static int by_setting(const void *first, const void *second) {
    const struct pairing_row *a = first, *b = second;
    const int by_lock = order_of(a->locked_mhz, b->locked_mhz);
    return by_lock != 0 ? by_lock : order_of(a->limit_pct, b->limit_pct);
}

static void fill(struct pairing_row *row, size_t side, const char *name, int64_t count) {
    jm_copy_text(row->names[side], sizeof row->names[side], name);
    row->counts[side] = (size_t)count;
}

static void add(struct pairing *pairing, const char *const families[2], const char *name, int64_t count) {
    const struct setting setting = setting_in(name);
    const struct pairing_row wanted = {.limit_pct = setting.limit_pct, .locked_mhz = setting.locked_mhz};
    for (size_t side = 0; side < 2; side++) {
        if (setting.family_length != strlen(families[side]) || !jm_starts_with(name, families[side])) {
            continue;
        }
        size_t at = 0;
        while (at < pairing->count && by_setting(&pairing->rows[at], &wanted) != 0) {
            at++;
        }
        if (at == PAIRING_MOST_ROWS) {
            pairing->has_more = true;
            return;
        }
        if (at == pairing->count) {
            pairing->rows[pairing->count++] = wanted;
        }
        fill(&pairing->rows[at], side, name, count);
    }
}

static jm_status pair_families(struct jm_store *store, int64_t project, const char *const families[2],
                               struct pairing *pairing) {
    sqlite3_stmt *rows = NULL;
    jm_status status =
        jm_sql_prepare(store, &rows,
                       "SELECT name, runs, last_at FROM names WHERE project = ?1 AND name IN (?2, ?3) UNION "
                       "SELECT name, runs, last_at FROM names WHERE project = ?1 AND name BETWEEN ?2 || ' @ "
                       "0' AND ?2 || ' @ :' UNION "
                       "SELECT name, runs, last_at FROM names WHERE project = ?1 AND name BETWEEN ?3 || ' @ "
                       "0' AND ?3 || ' @ :' "
                       "ORDER BY last_at DESC",
                       "itt", project, families[0], families[1]);
    int code = SQLITE_DONE;
    while (status == JM_OK && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(rows, 0);
        add(pairing, families, name != NULL ? name : "", sqlite3_column_int64(rows, 1));
    }
    status = code == SQLITE_DONE ? status : jm_store_fail(store);
    sqlite3_finalize(rows);
    qsort(pairing->rows, pairing->count, sizeof *pairing->rows, by_setting);
    return status;
}

/* A plain name that has no runs of its own stands for its runs at the other's setting. */
static jm_status pair_exactly(struct jm_store *store, int64_t project, const char *const names[2],
                              struct pairing_row *row) {
    struct pairing_row settings[2];
    for (size_t side = 0; side < 2; side++) {
        const char *other = names[1 - side];
        sqlite3_stmt *found = NULL;
        const jm_status status =
            jm_sql_row(store, &found,
                       "SELECT name, runs FROM names WHERE project = ?1 AND name IN (?2, ?2 || ?3) AND name "
                       "<> ?4 ORDER BY name",
                       "ittt", project, names[side], other + setting_in(other).family_length, other);
        if (status != JM_OK) {
            return status == JM_NOT_FOUND ? JM_OK : status;
        }
        const char *name = (const char *)sqlite3_column_text(found, 0);
        fill(row, side, name != NULL ? name : "", sqlite3_column_int64(found, 1));
        sqlite3_finalize(found);
        settings[side].limit_pct = setting_in(row->names[side]).limit_pct;
        settings[side].locked_mhz = setting_in(row->names[side]).locked_mhz;
    }
    const bool is_shared = by_setting(&settings[0], &settings[1]) == 0;
    row->limit_pct = is_shared ? settings[0].limit_pct : NAN;
    row->locked_mhz = is_shared ? settings[0].locked_mhz : NAN;
    return JM_OK;
}

jm_status pairing_find(struct jm_store *store, int64_t project, const char *const names[2],
                       struct pairing *pairing) {
    const bool is_exact = names[0][setting_in(names[0]).family_length] != '\0' ||
                          names[1][setting_in(names[1]).family_length] != '\0';
    *pairing = (struct pairing){.count = is_exact ? 1 : 0};
    const jm_status status = is_exact ? pair_exactly(store, project, names, pairing->rows)
                                      : pair_families(store, project, names, pairing);
    for (size_t side = 0; status == JM_OK && side < 2; side++) {
        size_t count = 0;
        for (size_t i = 0; i < pairing->count; i++) {
            count += pairing->rows[i].counts[side];
        }
        if (count == 0 && !pairing->has_more) {
            return jm_fail(JM_NOT_FOUND, "the project has no runs named '%.200s'%s", names[side],
                           is_exact ? " to set against the other: choose one setting for each" : "");
        }
    }
    return status;
}
