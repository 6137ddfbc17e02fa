#include "meters/powercap_dies.h"

#include "base/units.h"
#include "platform/clock.h"
#include "platform/files.h"

enum { MOST_LOOKS = 40, GLANCES_TO_AGREE = 5 };
static const int64_t LOOK_GAP_NS = JM_MS;
static const uint64_t FEW_UPDATES_UJ = 100000000;
static const uint64_t BEYOND_DOUBT_UJ = 1000000000;

/* How far a counter that may wrap must run to get from one value to the other. */
static uint64_t ahead_uj(uint64_t from_uj, uint64_t to_uj, uint64_t range_uj) {
    return to_uj >= from_uj ? to_uj - from_uj : to_uj + range_uj - from_uj;
}

struct look {
    bool is_read, agrees;
    uint64_t a_uj, b_uj, gap_uj;
};

/* One counter read as a, b, a gives b between the two others. */
static struct look glance_at(const char *a, const char *b, uint64_t range_uj) {
    struct look look = {0};
    uint64_t after_uj = 0;
    look.is_read =
        jm_read_unsigned(a, &look.a_uj) && jm_read_unsigned(b, &look.b_uj) && jm_read_unsigned(a, &after_uj);
    if (look.is_read) {
        const uint64_t lead_uj = ahead_uj(look.a_uj, look.b_uj, range_uj);
        const uint64_t lag_uj = ahead_uj(look.b_uj, look.a_uj, range_uj);
        look.agrees = lead_uj <= ahead_uj(look.a_uj, after_uj, range_uj);
        look.gap_uj = lead_uj < lag_uj ? lead_uj : lag_uj;
    }
    return look;
}

/* A counter of its own that is slightly ahead falls in between too when a moves just then, but not every
 * time. */
static struct look look_at(const char *a, const char *b, uint64_t range_uj) {
    struct look look = glance_at(a, b, range_uj);
    for (int glances = 1; glances < GLANCES_TO_AGREE && look.agrees && look.gap_uj > 0; glances++) {
        look = glance_at(a, b, range_uj);
    }
    return look;
}

/* Copies of one counter may be brought up to date one after the other, so one look proves nothing. Gives the
 * first look that agrees, else the last that could be read. */
static struct look await_agreement(const char *a, const char *b, uint64_t range_uj) {
    struct look last = look_at(a, b, range_uj);
    for (int looks = 1; looks < MOST_LOOKS && !last.agrees && last.gap_uj < BEYOND_DOUBT_UJ; looks++) {
        jm_sleep_until(jm_now_ns() + LOOK_GAP_NS);
        const struct look look = look_at(a, b, range_uj);
        last = look.is_read ? look : last;
    }
    return last;
}

static bool is_parted(struct look look) {
    return look.is_read && !look.agrees;
}

bool jm_zones_mirror(const struct jm_zone *a, const struct jm_zone *b) {
    char a_path[PATH_MAX], b_path[PATH_MAX];
    jm_zone_path(a, "energy_uj", a_path, sizeof a_path);
    jm_zone_path(b, "energy_uj", b_path, sizeof b_path);
    /* Independent dies can start alike, so they get a moment to move. */
    const struct look first = look_at(a_path, b_path, a->range_uj);
    struct look look = first;
    for (int looks = 1; looks < MOST_LOOKS && look.agrees && look.a_uj == first.a_uj; looks++) {
        jm_sleep_until(jm_now_ns() + LOOK_GAP_NS);
        look = look_at(a_path, b_path, a->range_uj);
    }
    look = await_agreement(a_path, b_path, a->range_uj);
    const bool both_moved = first.is_read && look.a_uj != first.a_uj && look.b_uj != first.b_uj;
    const bool is_close = look.gap_uj < FEW_UPDATES_UJ && look.gap_uj < look.a_uj / 10;
    return !is_parted(look) || (is_close && !both_moved);
}

bool jm_mirrors_add(struct jm_mirrors *mirrors, const struct jm_zone *zone) {
    struct jm_die die = {0};
    jm_zone_path(zone, "energy_uj", die.path, sizeof die.path);
    return jm_array_push(&mirrors->dies, die);
}

/* Whether a die that has moved to now_uj shows a counter that no earlier die shows. */
static bool is_apart(const struct jm_mirrors *mirrors, const struct jm_die *die, uint64_t now_uj) {
    for (const struct jm_die *earlier = mirrors->dies.at; earlier < die; earlier++) {
        if (earlier->has_value && earlier->last_uj == now_uj) {
            return false;
        }
    }
    for (const struct jm_die *earlier = mirrors->dies.at; !die->is_apart && earlier < die; earlier++) {
        const bool is_counted = earlier == mirrors->dies.at || earlier->is_apart;
        if (is_counted && !is_parted(await_agreement(earlier->path, die->path, mirrors->range_uj))) {
            return false;
        }
    }
    return true;
}

static void follow(struct jm_mirrors *mirrors, struct jm_die *die) {
    uint64_t now_uj = 0;
    if (!jm_read_unsigned(die->path, &now_uj)) {
        return;
    }
    if (die->has_value && now_uj != die->last_uj) {
        die->is_apart = is_apart(mirrors, die, now_uj);
        mirrors->extra_uj += die->is_apart ? ahead_uj(die->last_uj, now_uj, mirrors->range_uj) : 0;
    }
    die->last_uj = now_uj;
    die->has_value = true;
}

bool jm_mirrors_read(struct jm_mirrors *mirrors, uint64_t *energy_uj) {
    struct jm_die *first = mirrors->dies.at;
    if (!jm_read_unsigned(first->path, &first->last_uj)) {
        return false;
    }
    first->has_value = true;
    for (size_t i = 1; i < mirrors->dies.count; i++) {
        follow(mirrors, &mirrors->dies.at[i]);
    }
    const uint64_t sum_uj = first->last_uj + mirrors->extra_uj;
    *energy_uj = mirrors->extra_uj > 0 && mirrors->range_uj > 0 ? sum_uj % mirrors->range_uj : sum_uj;
    return true;
}
