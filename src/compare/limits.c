#include "compare/limits.h"

#include "compare/decimal.h"
#include "session/json.h"

static json_t *command_of(const json_t *block, size_t command) {
    return json_array_get(json_object_get(block, "commands"), command);
}

static double median_energy_j(const json_t *block, size_t command) {
    return jm_field(json_object_get(command_of(block, command), "energy_j"), "median");
}

/* Appends nothing where the two cannot be judged. */
static bool add_least(json_t *list, size_t command, const json_t *least, const json_t *highest) {
    json_t *request =
        json_pack("{s[OO]}", "commands", command_of(highest, command), command_of(least, command));
    struct jm_comparison pair = {0};
    bool stored = request != NULL && jm_comparison_read(request, &pair) == JM_OK;
    if (stored && strcmp(jm_verdict(&pair, &pair.sides[1]), "none") != 0) {
        const struct jm_side *side = &pair.sides[1];
        const double unless_same = least == highest ? NAN : 1;
        json_t *entry = json_pack("{ss sO so sO so so so sb}",                                         //
                                  "name", side->name,                                                  //
                                  "limit_pct", json_object_get(least, "limit_pct"),                    //
                                  "energy_j", jm_json_number(side->of[JM_RUN_ENERGY].median),          //
                                  "against_limit_pct", json_object_get(highest, "limit_pct"),          //
                                  "energy_change_pct", jm_json_number(unless_same * side->energy.pct), //
                                  "energy_p", jm_json_number(unless_same * side->energy.p),            //
                                  "time_change_pct", jm_json_number(unless_same * side->time.pct),     //
                                  "convincing", side->energy.is_convincing);
        stored = json_array_append_new(list, entry) == 0;
    }
    free(pair.sides);
    json_decref(request);
    return stored;
}

json_t *jm_least_energy(const json_t *blocks) {
    json_t *list = json_array();
    for (size_t command = 0; list != NULL && command_of(json_array_get(blocks, 0), command) != NULL;
         command++) {
        const json_t *least = NULL, *highest = NULL;
        size_t limit_count = 0;
        for (size_t i = 0; i < json_array_size(blocks); i++) {
            const json_t *block = json_array_get(blocks, i);
            if (isnan(median_energy_j(block, command)) || isnan(jm_field(block, "limit_pct"))) {
                continue;
            }
            limit_count++;
            least = median_energy_j(least, command) <= median_energy_j(block, command) ? least : block;
            highest = jm_field(highest, "limit_pct") >= jm_field(block, "limit_pct") ? highest : block;
        }
        if (limit_count > 1 && !add_least(list, command, least, highest)) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool all_warn(const json_t *blocks, const json_t *text) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *texts = json_object_get(json_array_get(blocks, i), "warnings");
        for (size_t n = 0; n < json_array_size(texts); n++) {
            count += json_equal(json_array_get(texts, n), text) ? 1 : 0;
        }
    }
    return count >= json_array_size(blocks);
}

static bool warn_at(jm_warnings *warnings, const json_t *block, const char *code, const char *text) {
    const char *setting = json_string_value(json_object_get(block, "setting"));
    const double limit_pct = jm_field(block, "limit_pct");
    if (setting != NULL) {
        return jm_warn(warnings, code, "At %s: %s", setting[0] != '\0' ? setting : "the default setting",
                       text);
    }
    return jm_warn(warnings, code, "At %s%% power: %s",
                   jm_decimal(limit_pct, limit_pct != floor(limit_pct)).text, text);
}

bool jm_warn_of_blocks(jm_warnings *warnings, const json_t *blocks) {
    bool stored = true;
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i), *texts = json_object_get(block, "warnings");
        for (size_t n = 0; n < json_array_size(texts); n++) {
            const char *text = json_string_value(json_array_get(texts, n));
            const char *code = json_string_value(json_array_get(json_object_get(block, "warning_codes"), n));
            if (!all_warn(blocks, json_array_get(texts, n))) {
                stored &= warn_at(warnings, block, code, text);
            } else if (i == 0) {
                stored &= jm_warn(warnings, code, "%s", text);
            }
        }
    }
    return stored;
}
