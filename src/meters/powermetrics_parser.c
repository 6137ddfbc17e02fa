#include "meters/powermetrics_parser.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static const char *const PLIST_NAMES[JM_SOC_PARTS] = {"cpu_", "gpu_", "ane_", "dram_"};
static const char *const TEXT_NAMES[JM_SOC_PARTS] = {"CPU Power:", "GPU Power:", "ANE Power:", "DRAM Power:"};
static const double LONGEST_SAMPLE_S = 1e6, MOST_W = 1e4;

static bool finish(struct jm_powermetrics_parser *parser, struct jm_soc_sample *sample) {
    if (!parser->is_open) {
        return false;
    }
    const double elapsed_s = parser->elapsed_s;
    const bool is_good = !parser->is_invalid && elapsed_s > 0 && elapsed_s < LONGEST_SAMPLE_S;
    *sample = (struct jm_soc_sample){parser->seen_ns, is_good ? jm_nanoseconds(elapsed_s) : 0, {0}};
    for (int part = 0; part < JM_SOC_PARTS; part++) {
        const double given_mj = parser->energy_mj[part];
        const double energy_j = (isnan(given_mj) ? parser->power_mw[part] * elapsed_s : given_mj) / 1000;
        sample->energy_j[part] = is_good && energy_j >= 0 && energy_j <= MOST_W * elapsed_s ? energy_j : NAN;
    }
    parser->is_open = parser->is_plist = false;
    return true;
}

/* True if that ends a sample that was still open. */
static bool begin(struct jm_powermetrics_parser *parser, bool is_plist, int64_t now_ns,
                  struct jm_soc_sample *sample) {
    parser->is_invalid |= parser->is_plist;
    const bool has_ended = finish(parser, sample);
    *parser = (struct jm_powermetrics_parser){.is_open = true, .is_plist = is_plist, .seen_ns = now_ns};
    for (int part = 0; part < JM_SOC_PARTS; part++) {
        parser->energy_mj[part] = parser->power_mw[part] = NAN;
    }
    return has_ended;
}

static double number_of(char *text) {
    double value = NAN;
    jm_parse_number(jm_trim(text), &value);
    return value;
}

/* "947 mW", or NAN unless the unit follows the number. */
static double number_before(char *text, const char *unit) {
    char *at = strstr(text, unit);
    if (at == NULL) {
        return NAN;
    }
    *at = '\0';
    return number_of(text);
}

/* The GPU sampler repeats "GPU Power" after the line that ends a sample. */
static bool take_line(struct jm_powermetrics_parser *parser, char *line, int64_t now_ns,
                      struct jm_soc_sample *sample) {
    if (strstr(line, "*** Sampled system activity") != NULL) {
        char *bracket = strrchr(line, '(');
        const double elapsed_ms = bracket != NULL ? number_before(bracket + 1, "ms elapsed") : NAN;
        const bool has_ended = begin(parser, false, now_ns, sample);
        parser->elapsed_s = elapsed_ms / 1000;
        return has_ended;
    }
    for (int part = 0; parser->is_open && part < JM_SOC_PARTS; part++) {
        if (jm_starts_with(line, TEXT_NAMES[part]) && isnan(parser->power_mw[part])) {
            parser->power_mw[part] = number_before(line + strlen(TEXT_NAMES[part]), "mW");
        }
    }
    return (jm_starts_with(line, "Package Power:") || jm_starts_with(line, "Combined Power")) &&
           finish(parser, sample);
}

/* Clusters, and the "gpu" section, have keys of the same names. */
static void take_value(struct jm_powermetrics_parser *parser, double value) {
    if (parser->depth == 1 && strcmp(parser->key, "elapsed_ns") == 0) {
        parser->elapsed_s = value / 1e9;
    }
    for (int part = 0; parser->depth == 2 && parser->is_in_processor && part < JM_SOC_PARTS; part++) {
        if (jm_starts_with(parser->key, PLIST_NAMES[part])) {
            const char *quantity = parser->key + strlen(PLIST_NAMES[part]);
            parser->energy_mj[part] = strcmp(quantity, "energy") == 0 ? value : parser->energy_mj[part];
            parser->power_mw[part] = strcmp(quantity, "power") == 0 ? value : parser->power_mw[part];
        }
    }
}

/* text is what stands between the tag and the one before. */
static bool take_tag(struct jm_powermetrics_parser *parser, char *text, const char *tag,
                     struct jm_soc_sample *sample) {
    const bool is_ours = parser->depth == 1 || (parser->depth == 2 && parser->is_in_processor);
    if (strcmp(tag, "/key") == 0) {
        jm_copy_text(parser->key, sizeof parser->key, jm_trim(text));
    } else if (strcmp(tag, "dict") == 0 || strcmp(tag, "array") == 0) {
        parser->is_in_processor =
            ++parser->depth == 2 ? strcmp(parser->key, "processor") == 0 : parser->is_in_processor;
    } else if (strcmp(tag, "/dict") == 0 || strcmp(tag, "/array") == 0) {
        parser->depth--;
    } else if (is_ours && (strcmp(tag, "/integer") == 0 || strcmp(tag, "/real") == 0)) {
        take_value(parser, parser->is_overlong ? NAN : number_of(text));
    } else if (is_ours) {
        /* A sample that is no delta holds the totals since powermetrics started. */
        parser->is_invalid |= (jm_starts_with(tag, "true") && strcmp(parser->key, "invalid") == 0) ||
                              (jm_starts_with(tag, "false") && strcmp(parser->key, "is_delta") == 0);
    }
    return strcmp(tag, "/plist") == 0 && finish(parser, sample);
}

static bool take_token(struct jm_powermetrics_parser *parser, char last, int64_t now_ns,
                       struct jm_soc_sample *sample) {
    char *bracket = last == '>' ? strrchr(parser->token, '<') : NULL;
    if (bracket == NULL) {
        return !parser->is_plist && !parser->is_overlong &&
               take_line(parser, jm_trim(parser->token), now_ns, sample);
    }
    *bracket = '\0';
    if (jm_starts_with(bracket + 1, "plist")) {
        return begin(parser, true, now_ns, sample);
    }
    return parser->is_plist && take_tag(parser, parser->token, bracket + 1, sample);
}

bool jm_powermetrics_parse(struct jm_powermetrics_parser *parser, const char **bytes, const char *end,
                           int64_t now_ns, struct jm_soc_sample *sample) {
    while (*bytes < end) {
        const char byte = *(*bytes)++;
        if (byte == '>' || byte == '\0' || (!parser->is_plist && (byte == '\n' || byte == '\r'))) {
            parser->token[parser->length] = '\0';
            const bool has_ended = take_token(parser, byte, now_ns, sample);
            parser->length = 0;
            parser->is_overlong = false;
            if (has_ended) {
                return true;
            }
            continue;
        }
        /* A long text is dropped, and the tag after it kept. */
        if (parser->length + (byte == '<' ? 64 : 1) >= sizeof parser->token) {
            parser->length = 0;
            parser->is_overlong = true;
        }
        parser->token[parser->length++] = byte;
    }
    return false;
}
