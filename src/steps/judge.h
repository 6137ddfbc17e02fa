/* Decides what a line is, from its facts and from the lines before it. */
#ifndef JM_STEPS_JUDGE_H
#define JM_STEPS_JUDGE_H

#include "steps/facts.h"
#include "steps/marker.h"

/* What the log has shown so far. A zeroed one has seen nothing. */
struct jm_judge {
    uint8_t proven_form;  /* the best counter seen beside a training loss or a pace */
    uint32_t proven_name; /* and its name */
    bool stepped;         /* some line but a dump's entry was a step */
    bool mixed_seen;      /* a line with both a training and a validation loss */
    bool in_table;        /* under a heading such as "step  loss" */
    struct {
        uint32_t name;
        int64_t step;
    } listed; /* the counter that dumps show */
    bool has_heading, heading_fresh;
    int64_t heading_epoch; /* from a line such as "Epoch 2/30" */
    struct {
        int64_t total, earlier_total, rival_total;
        bool running, proven;
    } bar;
    struct {
        int64_t step, total;
        bool swapped;
    } fraction;
};

struct jm_marker jm_judge_line(struct jm_judge *judge, const struct jm_facts *facts, const char *text,
                               size_t length);

#endif
