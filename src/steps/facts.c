#include "steps/facts.h"

#define VALUE_GAP                                                                                            \
    (JM_GAP_SPACE | JM_GAP_TAB | JM_GAP_ASSIGN | JM_GAP_QUOTE | JM_GAP_OPEN | JM_GAP_CLOSE | JM_GAP_DASH |   \
     JM_GAP_DOT)

/* Tokens joined into one name: "loss", "val_loss", "train.py". */
struct name {
    const struct jm_token *start, *end;
    uint32_t meaning;
    bool single;    /* one word, or "warm-up" */
    bool has_value; /* a number follows */
    bool is_value;  /* it follows "key=" */
    bool heads;     /* it stands before the counter, or there is none */
};

struct reading {
    struct jm_facts facts;
    const struct jm_tokens *tokens;
    struct jm_counter counter;
    const struct jm_token *last_real;
    bool evaluating; /* a lone "Validation" covers the losses after it */
    bool weak_eval, best, warmup_after;
    int options, prose;
};

static struct name name_at(const struct reading *reading, const struct jm_token *start) {
    struct name name = {.start = start, .end = start + 1, .meaning = start->meaning};
    while (name.end->joined && name.end != reading->counter.value) {
        name.meaning |= name.end++->meaning;
    }
    name.single = name.end == start + 1 ||
                  (name.end == start + 2 && (start->meaning & JM_WORD_WARMUP) && start[1].gap == JM_GAP_DASH);
    name.has_value = jm_token_is_number(name.end) && jm_gap_within(name.end, VALUE_GAP);
    name.is_value = (start->gap & JM_GAP_ASSIGN) && start[-1].type == JM_TOKEN_WORD &&
                    !(start[-1].meaning & JM_WORD_FILLER);
    name.heads = reading->counter.form == JM_COUNTER_NONE || start < reading->counter.value;
    return name;
}

/* A figure further on may be the name's value, but a bar's rate is not that of a word in its title. */
static bool precedes_figure(const struct reading *reading, const struct name *name) {
    const struct jm_token *end = reading->counter.value;
    const struct jm_token *token = name->end;
    if (reading->counter.form != JM_COUNTER_BAR || !name->heads) {
        return reading->last_real != NULL && reading->last_real >= token;
    }
    while (token < end && token->type != JM_TOKEN_REAL) {
        token++;
    }
    return token < end;
}

static void read_loss(struct reading *reading, const struct name *name) {
    const bool spaced = name->end->gap == JM_GAP_SPACE;
    const uint32_t meaning = name->meaning | (spaced ? name->end->meaning & JM_WORD_NO_LOSS : 0);
    const bool after_figure = name->start[-1].type == JM_TOKEN_REAL || name->start[-2].type == JM_TOKEN_REAL;
    const bool text_value = (name->end->gap & JM_GAP_EQUALS) && name->end->type == JM_TOKEN_WORD &&
                            !jm_token_is_number(name->end + 1); /* loss='ce', but not loss=tensor(2.3) */
    const bool labels = name->has_value && name->end != reading->counter.value;
    if (!(meaning & (JM_WORD_NO_LOSS | JM_WORD_EVAL)) && !reading->evaluating && !text_value &&
        (labels || after_figure || precedes_figure(reading, name))) {
        reading->facts.flags |= JM_FACT_LOSS;
    }
}

static void read_eval(struct reading *reading, const struct name *name) {
    /* Run names and paths hold such words too, so a longer name must label a value. */
    const bool figure =
        name->has_value && (name->end->type == JM_TOKEN_REAL || (name->end[-1].meaning & JM_WORD_LOSS));
    const bool labels = figure || (name->has_value && name->end == reading->counter.value);
    const bool kind_of_line =
        name->is_value && name->end == name->start + 2 && (name->meaning & JM_WORD_COUNTER);
    const bool discussed = (name->meaning & JM_WORD_LOSS) && reading->last_real == NULL &&
                           (name->start->gap & JM_GAP_QUOTE) && !(name->end->gap & JM_GAP_ASSIGN);
    if (!name->single && !labels && !kind_of_line && !discussed) {
        return;
    }
    if (name->single && name->is_value && name->start->bracketed && !name->heads) {
        return;
    }
    const bool certain = !name->single || (name->meaning & JM_WORD_EVAL_ALONE);
    reading->weak_eval |= !certain;
    reading->facts.flags |= certain ? JM_FACT_EVAL : 0;
    reading->evaluating |= name->single;
    if (name->heads && !figure && !(reading->facts.flags & JM_FACT_LOSS)) {
        reading->facts.flags |= JM_FACT_EVAL_HEADS;
    }
}

/* Words that tell what the line is about only when they stand alone. */
static void read_topic(struct reading *reading, const struct name *name) {
    uint32_t *flags = &reading->facts.flags;
    const uint32_t meaning = name->meaning;
    const bool field = name->has_value && (name->end->gap & JM_GAP_ASSIGN);
    const bool technique = (name->start[-1].meaning & JM_WORD_SETTING) && name->start->gap == JM_GAP_SPACE;
    if ((meaning & JM_WORD_SAVE) && !field && !technique) { /* not "gradient checkpointing" */
        *flags |= JM_FACT_SAVE | (name->heads ? JM_FACT_SAVE_HEADS : 0);
    }
    if ((meaning & JM_WORD_WARMUP) && !name->is_value) {
        const bool labels_counter = name->end == reading->counter.value;
        *flags |= name->heads && (!name->has_value || labels_counter) ? JM_FACT_WARMUP : 0;
        reading->warmup_after |= !name->heads && !name->has_value && !(name->end->gap & JM_GAP_ASSIGN);
    }
    *flags |= meaning & JM_WORD_RESUME ? JM_FACT_RESUME : 0;
    *flags |= (meaning & JM_WORD_CHORE) && !field && !name->start->bracketed ? JM_FACT_CHORE : 0;
    *flags |= (meaning & JM_WORD_TROUBLE) && !field && !(name->has_value && name->end->type == JM_TOKEN_REAL)
                  ? JM_FACT_TROUBLE
                  : 0;
    *flags |= (meaning & JM_WORD_CONFIG) && name->heads ? JM_FACT_SETTINGS : 0;
    const bool run_ended = (meaning & JM_WORD_ENDED) && reading->counter.mentioned; /* "done at step 90" */
    *flags |= ((meaning & JM_WORD_FINAL) || run_ended) && name->heads ? JM_FACT_SUMMARY : 0;
    reading->best |= (meaning & JM_WORD_BEST) != 0;
}

/* "End of epoch 3" and "Epoch 3 done", but not "epoch 3 completed step 20". */
static bool ends_epoch(const struct jm_token *name, const struct jm_token *number) {
    const struct jm_token *next = number + 1;
    return ((name[-2].meaning & JM_WORD_ENDED) && (name[-1].meaning & JM_WORD_OF)) ||
           ((next->meaning & JM_WORD_ENDED) && next->gap == JM_GAP_SPACE &&
            !(next[1].meaning & JM_WORD_COUNTER && next[1].gap == JM_GAP_SPACE));
}

static void read_heading(struct reading *reading, const struct name *name) {
    const struct jm_token *epoch = name->meaning & JM_WORD_EPOCH ? jm_labelled_integer(name->start) : NULL;
    const bool bar_title = reading->counter.form == JM_COUNTER_BAR && (name->meaning & JM_WORD_COUNTER);
    const bool numbered_epoch = epoch != NULL && !(epoch[1].gap & JM_GAP_PERCENT);
    reading->facts.flags |= numbered_epoch && ends_epoch(name->start, epoch) ? JM_FACT_SUMMARY : 0;
    if ((name->meaning & JM_WORD_TRAIN && name->single) || numbered_epoch || (bar_title && name->single)) {
        reading->facts.flags |= JM_FACT_TRAIN_HEADS;
    } else if (!name->start->bracketed && !(name->meaning & (JM_WORD_FILLER | JM_WORD_RANK))) {
        reading->facts.flags |= JM_FACT_TITLED;
    }
}

static void read_sequel(struct reading *reading, const struct name *name) {
    const bool unit = jm_token_is_number(name->start - 1) && name->start[-1].type == JM_TOKEN_REAL;
    const bool key =
        name->has_value || (name->end->gap & JM_GAP_EQUALS) || (name->start->gap & JM_GAP_EQUALS);
    if (!key && !unit && !(name->meaning & (JM_WORD_FILLER | JM_WORD_TRAIN | JM_WORD_COUNTER))) {
        reading->facts.flags |= JM_FACT_PROSE;
        reading->prose += name->start->capital || !name->single ? 3 : 1;
    }
    if (name->start->bracketed && (name->meaning & JM_WORD_ITEMS) && (name->meaning & JM_WORD_TIME_UNIT)) {
        reading->facts.flags |= JM_FACT_ITEMS;
    }
}

static void read_name(struct reading *reading, const struct name *name) {
    const uint32_t meaning = name->meaning;
    if ((meaning & JM_WORD_TRAIN) && name->start > reading->counter.value) {
        reading->evaluating = false;
    }
    if (meaning & JM_WORD_EVAL) {
        read_eval(reading, name);
    }
    if (meaning & JM_WORD_LOSS) {
        read_loss(reading, name);
    }
    const bool beside_figure = name->has_value || jm_token_is_number(name->start - 1) ||
                               (name->end->gap == JM_GAP_SPACE && jm_token_is_number(name->end + 1));
    if ((meaning & JM_WORD_PACE) && beside_figure && !(name->heads && name->start->joined)) {
        reading->facts.flags |= JM_FACT_PACE;
    }
    reading->options += (name->end[-1].meaning & JM_WORD_OPTION) && (name->end->gap & JM_GAP_ASSIGN);
    if (name->single) {
        read_topic(reading, name);
    } else if (!name->has_value && name->heads && (name->end->gap & JM_GAP_COLON)) {
        /* A heading of several words: "UserWarning:", "stopping_early:". */
        reading->facts.flags |= (name->end[-1].meaning & JM_WORD_TROUBLE ? JM_FACT_TROUBLE : 0) |
                                (name->start->meaning & JM_WORD_CHORE ? JM_FACT_CHORE : 0);
    }
    if (name->heads) {
        read_heading(reading, name);
    } else {
        read_sequel(reading, name);
    }
}

static void read_numbers(struct reading *reading) {
    struct jm_facts *facts = &reading->facts;
    const struct jm_token *first = reading->tokens->first;
    int reals = 0;
    for (const struct jm_token *token = first; token < reading->tokens->end; token++) {
        const bool in_clock = token->gap == JM_GAP_COLON && token[-1].type == JM_TOKEN_INTEGER;
        if (token->type == JM_TOKEN_REAL && !in_clock) {
            reading->last_real = token;
            reals++;
        }
        const struct jm_token *number =
            token->meaning & (JM_WORD_EPOCH | JM_WORD_RANK) ? jm_labelled_integer(token) : NULL;
        uint16_t *place = token->meaning & JM_WORD_EPOCH ? &facts->epoch_at : &facts->rank_at;
        if (number != NULL && *place == JM_NOWHERE && !(number[1].gap & JM_GAP_PERCENT)) {
            *place = number->at;
        }
    }
    const bool outer_first = first->type == JM_TOKEN_INTEGER && first != reading->counter.value;
    if (outer_first && first[1].gap == (JM_GAP_COLON | JM_GAP_SPACE)) {
        facts->rank_at = first->at; /* as srun --label prints it */
    } else if (outer_first && first[1].gap == JM_GAP_SLASH && first[2].gap != JM_GAP_SLASH &&
               reading->counter.form == JM_COUNTER_BAR && facts->epoch_at == JM_NOWHERE) {
        facts->epoch_at = first->at; /* a row of figures that opens with "3/100" and ends in a bar */
        facts->flags |= reals >= 3 ? JM_FACT_TRAIN_HEADS : 0;
    }
    facts->flags |= (reals > 0 ? JM_FACT_FIGURES : 0) | (reals >= 3 ? JM_FACT_MANY_FIGURES : 0);
}

/* "epoch|step|" in front of a bar gives the step of the whole run. */
static bool has_column_title(const struct jm_token *first) {
    return first->type == JM_TOKEN_INTEGER && first[1].type == JM_TOKEN_INTEGER &&
           first[1].gap == JM_GAP_PIPE && first[2].gap == JM_GAP_PIPE;
}

/* One entry of a dump, with nothing after its value: indented, in a list, or under a section ("train/step").
 */
static bool is_listed(const struct jm_counter *counter, const struct jm_tokens *tokens) {
    if (counter->end != tokens->end || counter->total != NULL || counter->name == NULL) {
        return false;
    }
    const bool indented =
        counter->start == tokens->first && (counter->start->gap & (JM_GAP_SPACE | JM_GAP_TAB | JM_GAP_DASH));
    const bool in_list =
        (counter->end->gap & (JM_GAP_COMMA | JM_GAP_CLOSE)) && !(counter->start->gap & JM_GAP_OPEN);
    return counter->start[1].gap == JM_GAP_SLASH || (counter->value->gap & JM_GAP_PIPE) ||
           ((counter->value->gap & JM_GAP_ASSIGN) && (indented || in_list));
}

static void read_counter(struct reading *reading, const char *text) {
    struct jm_facts *facts = &reading->facts;
    const struct jm_counter *counter = &reading->counter;
    const struct jm_token *first = reading->tokens->first;
    facts->form = (uint8_t)counter->form;
    facts->step_at = counter->value->at;
    facts->total_at = counter->total != NULL ? counter->total->at : JM_NOWHERE;
    if (counter->form == JM_COUNTER_BAR && has_column_title(first)) {
        facts->form = JM_COUNTER_NAMED;
        facts->step_at = first[1].at;
        facts->total_at = JM_NOWHERE;
    }
    if (counter->name != NULL) {
        facts->name = (uint32_t)(text[counter->name->at] | 0x20);
        facts->flags |= counter->name->meaning & JM_WORD_PLURAL ? JM_FACT_PLURAL : 0;
    }
    facts->flags |= (counter->mentioned ? JM_FACT_MENTIONED : 0) | (counter->warmup ? JM_FACT_WARMUP : 0) |
                    (counter->start == first ? JM_FACT_LEADING : 0) |
                    (counter->value->gap & JM_GAP_ASSIGN ? JM_FACT_ASSIGNED : 0);
}

/* A table's heading names its columns, the counter's perhaps as "#", and its rows hold only numbers. */
static uint32_t table_flags(const struct jm_tokens *tokens) {
    uint32_t meanings = 0;
    bool words = false;
    bool numbers = false;
    for (const struct jm_token *token = tokens->first; token < tokens->end; token++) {
        meanings |= token < tokens->first + 2 ? token->meaning : token->meaning & ~(uint32_t)JM_WORD_COUNTER;
        words |= token->type == JM_TOKEN_WORD;
        numbers |= jm_token_is_number(token) && !token->joined; /* "top1" is a name */
    }
    meanings |= (tokens->first[0].gap | tokens->first[1].gap) & JM_GAP_HASH ? JM_WORD_COUNTER : 0;
    const bool heading = !numbers && (meanings & JM_WORD_COUNTER) && (meanings & JM_WORD_LOSS);
    return (heading ? JM_FACT_TABLE : 0) | (words ? 0 : JM_FACT_ROW);
}

static void conclude(struct reading *reading) {
    uint32_t *flags = &reading->facts.flags;
    const bool counted = reading->counter.form != JM_COUNTER_NONE;
    if (reading->weak_eval && (counted || (*flags & JM_FACT_FIGURES))) {
        *flags |= JM_FACT_EVAL;
    }
    if (reading->best && (*flags & JM_FACT_SAVE)) {
        *flags |= JM_FACT_SAVE_HEADS;
    }
    /* "step 3 (warmup)" is one; with a loss and a rate it is the rate that warms up. */
    if (reading->warmup_after && !((*flags & JM_FACT_LOSS) && (*flags & JM_FACT_PACE))) {
        *flags |= JM_FACT_WARMUP;
    }
    if (!(*flags & JM_FACT_LOSS)) {
        *flags |= reading->options >= 2 ? JM_FACT_SETTINGS : 0;
        *flags |= is_listed(&reading->counter, reading->tokens) ? JM_FACT_LISTED : 0;
    }
    *flags |= reading->options >= 4 ? JM_FACT_SETTINGS : 0;
    *flags |= reading->prose >= 3 ? JM_FACT_SENTENCE : 0;
}

struct jm_facts jm_read_facts(const struct jm_tokens *tokens, const char *text) {
    struct reading reading = {.facts = JM_NO_FACTS, .tokens = tokens, .counter = jm_find_counter(tokens)};
    if (reading.counter.form != JM_COUNTER_NONE) {
        read_counter(&reading, text);
    } else {
        reading.counter.value = tokens->end;
    }
    read_numbers(&reading);
    for (const struct jm_token *token = tokens->first; token < tokens->end;) {
        if (token->type != JM_TOKEN_WORD) {
            token++;
            continue;
        }
        const struct name name = name_at(&reading, token);
        read_name(&reading, &name);
        token = name.end;
    }
    conclude(&reading);
    reading.facts.flags |= table_flags(tokens);
    return reading.facts;
}
