/* Reads the output of Apple's powermetrics, plist or text, in pieces of any size. */
#ifndef JM_METERS_POWERMETRICS_PARSER_H
#define JM_METERS_POWERMETRICS_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum jm_soc_part { JM_SOC_CPU, JM_SOC_GPU, JM_SOC_ANE, JM_SOC_DRAM, JM_SOC_PARTS };

struct jm_soc_sample {
    int64_t seen_ns;               /* when its first piece came */
    int64_t elapsed_ns;            /* 0 if it is cut short or marked invalid; it then holds no energy */
    double energy_j[JM_SOC_PARTS]; /* NAN for a part that it does not give */
};

/* A zeroed one is at the start. */
struct jm_powermetrics_parser {
    char token[256], key[32]; /* a line or an XML element's text so far; the latest <key> */
    size_t length;
    bool is_open, is_plist, is_in_processor, is_invalid, is_overlong;
    int depth;
    int64_t seen_ns;
    double elapsed_s, energy_mj[JM_SOC_PARTS], power_mw[JM_SOC_PARTS];
};

/* Takes bytes up to the end of the next sample, and moves *bytes past them. False once it has taken all
 * without completing one. */
bool jm_powermetrics_parse(struct jm_powermetrics_parser *parser, const char **bytes, const char *end,
                           int64_t now_ns, struct jm_soc_sample *sample);

#endif
