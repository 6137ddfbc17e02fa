#include "steps/counter.h"

#define BLANK (JM_GAP_SPACE | JM_GAP_TAB)
#define LABELLING (BLANK | JM_GAP_ASSIGN | JM_GAP_QUOTE | JM_GAP_OPEN | JM_GAP_HASH)

static bool is_integer(const struct jm_token *token) {
    return token->type == JM_TOKEN_INTEGER;
}

static bool is_word(const struct jm_token *token, uint32_t meaning) {
    return (token->meaning & meaning) != 0;
}

static bool is_glued(const struct jm_token *token) {
    return token->joined && token->gap == 0;
}

/* Whether number is the value of the word before it. A dot abbreviates: "Up. 12". */
static bool is_labelled(const struct jm_token *number) {
    const uint32_t dot = number->gap & JM_GAP_SPACE ? JM_GAP_DOT : 0;
    return is_integer(number) && jm_gap_within(number, LABELLING | dot);
}

const struct jm_token *jm_labelled_integer(const struct jm_token *name) {
    if (is_glued(name) && is_integer(name - 1)) {
        return name - 1;
    }
    if (is_word(name + 1, JM_WORD_TRAIN | JM_WORD_EVAL) && name[1].gap == JM_GAP_OPEN) {
        return is_integer(name + 2) ? name + 2 : NULL; /* Epoch(train) [3] */
    }
    return is_labelled(name + 1) ? name + 1 : NULL;
}

static const struct jm_token *total_after(const struct jm_token *value) {
    const struct jm_token *next = value + 1;
    if (is_integer(next) && (next->gap & JM_GAP_SLASH) && jm_gap_within(next, BLANK | JM_GAP_SLASH)) {
        return next;
    }
    return is_word(next, JM_WORD_OF) && next->gap == JM_GAP_SPACE && is_integer(next + 1) ? next + 1 : NULL;
}

/* "120ms", "120 ms" and "12%" measure something. In "step 12 ms/batch 3" the unit is the next field's. */
static bool has_unit(const struct jm_token *value) {
    const struct jm_token *next = value + 1;
    if (next->gap == JM_GAP_PERCENT || next->gap == (JM_GAP_PERCENT | JM_GAP_SPACE)) {
        return true;
    }
    if (next->type == JM_TOKEN_WORD && (is_glued(next) || next->gap == JM_GAP_UNDERSCORE)) {
        return true;
    }
    return is_word(next, JM_WORD_TIME_UNIT) && next->gap == JM_GAP_SPACE && !next[1].joined &&
           !jm_token_is_number(next + 1);
}

/* The number after a counter's name, past "_idx" or "(train)". */
static const struct jm_token *value_after(const struct jm_token *name) {
    const struct jm_token *value = name + 1;
    if (is_word(value, JM_WORD_TRAIN | JM_WORD_EVAL) && value->gap == JM_GAP_OPEN) {
        return is_integer(value + 1) ? value + 1 : NULL;
    }
    if (is_word(value, JM_WORD_INDEX) && (value->joined || value->gap == JM_GAP_SPACE)) {
        value++;
    }
    if (value->gap == JM_GAP_SLASH && is_word(value, JM_WORD_SETTING | JM_WORD_MINOR)) {
        value += is_word(value + 1, JM_WORD_COUNTER) ? 2 : 1; /* step/max_steps: 3/90 */
    }
    if (is_labelled(value) && is_integer(value + 1) && value[1].gap == JM_GAP_DASH && value[1].joined) {
        return value + 1; /* a range */
    }
    if (is_integer(value) && value->gap == (JM_GAP_SPACE | JM_GAP_PIPE) && value[1].type == JM_TOKEN_EDGE) {
        return value; /* a table of two columns */
    }
    const bool list = (value->gap & JM_GAP_OPEN) && (value[1].gap & JM_GAP_COMMA) &&
                      !(value[1].gap & JM_GAP_CLOSE) && is_integer(value + 1);
    return is_labelled(value) && !list && !has_unit(value) ? value : NULL;
}

/* Takes in the words joined to the front of a counter's name. False if they make it something else. */
static bool read_qualifiers(struct jm_counter *counter) {
    int qualifiers = 0;
    while (counter->start->joined && counter->start[-1].type == JM_TOKEN_WORD) {
        const bool section = counter->start->gap == JM_GAP_SLASH || counter->start->gap == JM_GAP_DOT;
        const struct jm_token *word = --counter->start;
        if (is_word(word, JM_WORD_WARMUP) || is_word(word - 1, JM_WORD_WARMUP)) {
            counter->warmup = true;
        } else if (is_word(word, JM_WORD_MINOR)) {
            counter->form = JM_COUNTER_LOOSE;
        } else if (is_word(word, JM_WORD_QUALIFIER)) {
            qualifiers += section ? 0 : 1;
        } else if (!is_word(word, JM_WORD_EVAL | JM_WORD_FILLER)) {
            return false;
        }
    }
    return qualifiers <= 1 || !is_word(counter->name, JM_WORD_PLURAL); /* train_num_updates sums up */
}

/* Reads the sentence, if any, that leads up to a counter's name. False if it describes a setting. */
static bool read_lead_in(struct jm_counter *counter) {
    const struct jm_token *word = counter->start;
    while (word->gap == JM_GAP_SPACE && is_word(word - 1, JM_WORD_QUALIFIER)) {
        word--;
    }
    if (is_integer(word - 1) && is_word(word - 2, JM_WORD_EPOCH) && word[-2].gap == JM_GAP_SPACE) {
        counter->mentioned = is_word(word - 3, JM_WORD_PREPOSITION); /* "from epoch 2, step 12" */
        return true;
    }
    if (word->gap != JM_GAP_SPACE || word[-1].joined) {
        return true;
    }
    counter->mentioned = is_word(word - 1, JM_WORD_PREPOSITION);
    if (is_word(word - 1, JM_WORD_MINOR)) {
        counter->form = JM_COUNTER_LOOSE;
    }
    return word[-1].type != JM_TOKEN_WORD || !is_word(word - 1, JM_WORD_SETTING | JM_WORD_BEST);
}

static struct jm_counter named_counter(const struct jm_token *name) {
    const struct jm_counter none = {0};
    const struct jm_token *value = value_after(name);
    if (value == NULL) {
        return none;
    }
    struct jm_counter counter = {.start = name, .value = value, .total = total_after(value), .name = name};
    const bool vague = is_word(name, JM_WORD_VAGUE) || is_glued(value);
    counter.form = vague && counter.total == NULL ? JM_COUNTER_VAGUE : JM_COUNTER_NAMED;
    counter.end = (counter.total != NULL ? counter.total : value) + 1;
    return read_qualifiers(&counter) && read_lead_in(&counter) ? counter : none;
}

/* Whether the number at token belongs to a word of that meaning, as its value or its total. */
static bool belongs_to(const struct jm_token *token, uint32_t meaning) {
    if (!is_integer(token)) {
        return false;
    }
    if (total_after(token - 1) == token && is_integer(token - 1)) {
        token--;
    }
    return (is_word(token - 1, meaning) && jm_labelled_integer(token - 1) == token) ||
           (is_word(token - 2, meaning) && jm_labelled_integer(token - 2) == token);
}

static bool is_clock(const struct jm_token *token) {
    return is_integer(token) && token[1].gap == JM_GAP_COLON && jm_token_is_number(token + 1);
}

/* "45%|####  | 9/20", "9/20 [====>..]", "9/20 [00:04<00:05", or one drawn with block characters. */
static bool is_bar(const struct jm_counter *counter) {
    const struct jm_token *value = counter->value;
    const bool after_percent =
        (value->gap & JM_GAP_PERCENT) && (!(value->gap & JM_GAP_OPEN) || is_integer(value - 1));
    const bool after_frame =
        (value->gap & JM_GAP_PIPE) && (value[-1].gap & JM_GAP_PERCENT); /* ASCII digits */
    const bool timed = (counter->end->gap & JM_GAP_OPEN) && is_clock(counter->end) &&
                       !is_clock(counter->end + 1) && !value->bracketed;
    const bool timed_in_hours = (value->gap & JM_GAP_PIPE) && is_clock(counter->end);
    return ((value->gap | counter->end->gap) & JM_GAP_BAR) || after_percent || after_frame || timed ||
           timed_in_hours;
}

static enum jm_counter_form fraction_form(const struct jm_counter *counter) {
    const struct jm_token *value = counter->value;
    const struct jm_token *end = counter->end;
    if (belongs_to(value, JM_WORD_EPOCH | JM_WORD_RANK) || (is_word(end, JM_WORD_EPOCH) && is_glued(end))) {
        return JM_COUNTER_NONE;
    }
    if (is_bar(counter)) {
        return JM_COUNTER_BAR;
    }
    const bool date = end->gap == JM_GAP_SLASH || (end->gap == JM_GAP_SPACE && is_clock(end));
    const bool share = (value->gap & JM_GAP_PERCENT) && (value->gap & JM_GAP_OPEN); /* 10% (39/384) */
    if (date || share || value->joined || has_unit(counter->total)) {
        return JM_COUNTER_NONE;
    }
    if (belongs_to(value - 1, JM_WORD_EPOCH) || (is_word(end, JM_WORD_COUNTER) && !value_after(end))) {
        return JM_COUNTER_NAMED;
    }
    if (value->gap & JM_GAP_OPEN) {
        return JM_COUNTER_BRACKETED;
    }
    const bool measure = value[-1].type == JM_TOKEN_WORD && is_labelled(value) &&
                         !is_word(value - 1, JM_WORD_TRAIN | JM_WORD_EVAL | JM_WORD_FILLER | JM_WORD_WARMUP);
    return measure ? JM_COUNTER_NONE : JM_COUNTER_LOOSE; /* Accuracy: 9836/10000 */
}

/* A bar that does not know its total: "12it [00:04", "12/? [00:04". */
static bool is_open_bar(const struct jm_token *value) {
    const bool unit = value[1].type == JM_TOKEN_WORD && is_glued(value + 1);
    const struct jm_token *clock = value + (unit ? 2 : 1);
    return (unit || (clock->gap & JM_GAP_QUESTION)) && (clock->gap & JM_GAP_OPEN) && is_clock(clock);
}

/* The last integer before the figures of a row. Ranks are printed there too, but text follows them. */
static bool opens_row(const struct jm_token *value, const struct jm_token *first) {
    const struct jm_token *next = value + 1;
    const bool after_epoch = value == first + 1 && is_integer(first) && (value->gap & JM_GAP_SPACE) &&
                             !(value->gap & JM_GAP_COLON);
    const bool column_ends = (next->gap & (JM_GAP_TAB | JM_GAP_PIPE)) ||
                             (next->type == JM_TOKEN_REAL && (next->gap & JM_GAP_SPACE));
    return (value == first || after_epoch) && column_ends && !is_integer(next);
}

/* Counters that only their place marks out. */
static bool is_loose(const struct jm_token *value, const struct jm_token *first) {
    const struct jm_token *next = value + 1;
    if (is_word(next, JM_WORD_COUNTER) && is_glued(next) && next[1].gap == JM_GAP_SLASH) {
        return jm_token_is_number(next + 1); /* "12it/1.5kit", but not "12it/s" */
    }
    if (is_word(next, JM_WORD_COUNTER) && jm_gap_within(next, JM_GAP_SPACE) && !next[1].joined) {
        /* "200 batches", "1-200batch", but not the 3 in "epoch 3 step", "every 3 steps" or "run.py:3 step:"
         */
        return !belongs_to(value, JM_WORD_EPOCH | JM_WORD_RANK) && !value_after(next) &&
               !is_word(value - 1, JM_WORD_SETTING) && !(value->gap == JM_GAP_COLON && !is_glued(next));
    }
    if (next->gap & JM_GAP_CLOSE) {
        const bool opened = (value->gap & JM_GAP_OPEN) != 0;
        const bool pair = is_integer(value - 1) && (value[-1].gap & JM_GAP_OPEN) &&
                          value->gap == (JM_GAP_COMMA | JM_GAP_SPACE);
        const bool after_logger =
            (value->gap & JM_GAP_CLOSE) && (value->gap & JM_GAP_SPACE) && is_integer(value - 1);
        if (pair || (opened && (after_logger || belongs_to(value - 1, JM_WORD_EPOCH)))) {
            return true; /* "[1, 2000]", "writer.py:48] [2000]", "Epoch [1][2000]" */
        }
    }
    return opens_row(value, first);
}

static struct jm_counter unnamed_counter(const struct jm_token *value, const struct jm_token *first) {
    struct jm_counter counter = {.start = value, .value = value, .total = total_after(value)};
    counter.end = (counter.total != NULL ? counter.total : value) + 1;
    if (counter.total != NULL) {
        counter.form = fraction_form(&counter);
    } else if (is_open_bar(value)) {
        counter.form = JM_COUNTER_BAR;
    } else if (is_loose(value, first)) {
        counter.form = JM_COUNTER_LOOSE;
    }
    return counter;
}

/* Of equals the first wins, except that in "[1/10][12/100]" the outer counter comes first. */
static bool outranks(const struct jm_counter *later, const struct jm_counter *best) {
    if (later->form != best->form) {
        const bool batch_first = best->form == JM_COUNTER_VAGUE && later->form == JM_COUNTER_BRACKETED;
        return later->form > best->form && !batch_first;
    }
    return (later->form == JM_COUNTER_BRACKETED && later->start == best->end) ||
           (best->mentioned && !later->mentioned);
}

struct jm_counter jm_find_counter(const struct jm_tokens *tokens) {
    struct jm_counter best = {0};
    for (const struct jm_token *token = tokens->first; token < tokens->end; token++) {
        struct jm_counter found = {0};
        if (is_word(token, JM_WORD_COUNTER)) {
            found = named_counter(token);
            if (found.form != JM_COUNTER_NONE && found.total != NULL && is_bar(&found)) {
                found.form = JM_COUNTER_BAR;
            }
        } else if (is_integer(token)) {
            found = unnamed_counter(token, tokens->first);
        }
        if (found.form != JM_COUNTER_NONE) {
            best = outranks(&found, &best) ? found : best;
            token = found.end - 1;
        }
    }
    return best;
}
