/* U counts the pairs in which one side's value is the larger, and a tie as a half. It is doubled throughout,
 * to stay whole. */
#include "stats/ranks.h"

#include <math.h>
#include <stdlib.h>

struct entry {
    double value;
    bool is_b;
};

/* The pooled values in order, as the sizes of their groups of equals. */
struct pool {
    size_t few, many; /* the two sides' sizes */
    size_t *groups;
    size_t group_count;
};

static struct pool pool_for(size_t a_count, size_t b_count) {
    return (struct pool){.few = a_count < b_count ? a_count : b_count,
                         .many = a_count < b_count ? b_count : a_count,
                         .groups = calloc(a_count + b_count, sizeof(size_t))};
}

static int by_value(const void *left, const void *right) {
    const double a = ((const struct entry *)left)->value;
    const double b = ((const struct entry *)right)->value;
    return (a > b) - (a < b);
}

/* Fills in the groups, and gives the doubled U of b. */
static bool rank(struct jm_values a, struct jm_values b, struct pool *pool, size_t *b_u) {
    const size_t total = a.count + b.count;
    struct entry *entries = calloc(total, sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    for (size_t i = 0; i < total; i++) {
        entries[i] = (struct entry){i < a.count ? a.at[i] : b.at[i - a.count], i >= a.count};
    }
    qsort(entries, total, sizeof *entries, by_value);
    *b_u = 0;
    for (size_t first = 0, end = 0, a_below = 0; first < total; first = end) {
        size_t of_b = entries[first].is_b;
        for (end = first + 1; end < total && entries[end].value == entries[first].value; end++) {
            of_b += entries[end].is_b;
        }
        const size_t of_a = end - first - of_b;
        *b_u += of_b * (2 * a_below + of_a);
        a_below += of_a;
        pool->groups[pool->group_count++] = end - first;
    }
    free(entries);
    return true;
}

static double choose(size_t from, size_t taken) {
    double ways = 1;
    for (size_t i = 1; i <= taken; i++) {
        ways = ways * (double)(from - taken + i) / (double)i;
    }
    return ways;
}

/* ways[taken][u] counts the ways to give `taken` of the `seen` lowest values to the smaller side with that U.
 * This deals out the next group. A U that must end beyond the table's width is not followed. */
static void deal_group(const struct pool *pool, size_t seen, size_t group, double *ways, size_t width) {
    const size_t fewest = seen > pool->many ? seen - pool->many : 0;
    for (size_t taken = (seen < pool->few ? seen : pool->few - 1) + 1; taken-- > fewest;) {
        const size_t passed = seen - taken;
        const size_t certain = 2 * passed * (pool->few - taken);
        if (certain >= width) {
            continue;
        }
        const size_t highest = 2 * passed * taken;
        const double *from = ways + taken * width;
        for (size_t more = 1; more <= group && taken + more <= pool->few; more++) {
            const size_t rise = more * (2 * passed + group - more);
            const size_t room = rise > certain ? rise : certain;
            const double weight = choose(group, more);
            double *to = ways + (taken + more) * width;
            for (size_t u = 0; u <= highest && u + room < width; u++) {
                to[u + rise] += weight * from[u];
            }
        }
    }
}

/* The chance of each U of the smaller side, from 0 to limit. The caller frees it. */
static double *chances_up_to(const struct pool *pool, size_t limit) {
    const size_t width = limit + 1;
    double *ways = calloc((pool->few + 1) * width, sizeof *ways);
    if (ways == NULL) {
        return NULL;
    }
    ways[0] = 1;
    for (size_t i = 0, seen = 0; i < pool->group_count; seen += pool->groups[i++]) {
        deal_group(pool, seen, pool->groups[i], ways, width);
    }
    const double all = choose(pool->few + pool->many, pool->few);
    for (size_t u = 0; u < width; u++) {
        ways[u] = ways[pool->few * width + u] / all;
    }
    return ways;
}

static void reverse_groups(struct pool *pool) {
    for (size_t low = 0, high = pool->group_count - 1; low < high; low++, high--) {
        const size_t kept = pool->groups[low];
        pool->groups[low] = pool->groups[high];
        pool->groups[high] = kept;
    }
}

static bool exact_p(struct pool *pool, size_t few_u, double *p) {
    const size_t pairs = pool->few * pool->many;
    if (few_u > pairs) { /* the upper tail is the lower one of the reversed order */
        reverse_groups(pool);
        few_u = 2 * pairs - few_u;
    }
    double *chances = chances_up_to(pool, few_u);
    if (chances == NULL) {
        return false;
    }
    double below = 0;
    for (size_t u = 0; u < few_u; u++) {
        below += chances[u];
    }
    *p = fmin(1, 2 * fmin(below + chances[few_u], 1 - below));
    free(chances);
    return true;
}

/* With the corrections for ties and for continuity. */
static double normal_p(const struct pool *pool, size_t doubled_u) {
    const double total = (double)(pool->few + pool->many);
    const double pairs = (double)pool->few * (double)pool->many;
    double tied = 0;
    for (size_t i = 0; i < pool->group_count; i++) {
        tied += pow((double)pool->groups[i], 3) - (double)pool->groups[i];
    }
    const double variance = pairs / 12 * (total + 1 - tied / (total * (total - 1)));
    const double distance = fabs((double)doubled_u - pairs) / 2 - 0.5;
    return distance > 0 ? erfc(distance / sqrt(2 * variance)) : 1;
}

bool jm_rank_test(struct jm_values a, struct jm_values b, struct jm_rank_test *test) {
    *test = (struct jm_rank_test){NAN, 0};
    if (a.count == 0 || b.count == 0) {
        return true;
    }
    const size_t pairs = a.count * b.count;
    struct pool pool = pool_for(a.count, b.count);
    size_t b_u = 0;
    bool done = pool.groups != NULL && rank(a, b, &pool, &b_u);
    test->direction = (b_u > pairs) - (b_u < pairs);
    if (done && pairs > JM_EXACT_PAIRS) {
        test->p = normal_p(&pool, b_u);
    } else if (done) {
        done = exact_p(&pool, b.count == pool.few ? b_u : 2 * pairs - b_u, &test->p);
    }
    free(pool.groups);
    return done;
}

static bool exact_rejections(const struct pool *pool, double alpha, size_t *rejections) {
    const size_t pairs = pool->few * pool->many;
    double *chances = chances_up_to(pool, pairs);
    if (chances == NULL) {
        return false;
    }
    double tail = chances[0];
    while (2 * tail <= alpha && 2 * ++*rejections <= pairs) {
        tail += chances[2 * *rejections];
    }
    free(chances);
    return true;
}

bool jm_rank_rejections(size_t a_count, size_t b_count, double alpha, size_t *rejections) {
    *rejections = 0;
    if (a_count == 0 || b_count == 0) {
        return true;
    }
    struct pool pool = pool_for(a_count, b_count);
    if (pool.groups == NULL) {
        return false;
    }
    bool done = true;
    if (a_count * b_count <= JM_EXACT_PAIRS) {
        while (pool.group_count < a_count + b_count) {
            pool.groups[pool.group_count++] = 1;
        }
        done = exact_rejections(&pool, alpha, rejections);
    } else {
        while (normal_p(&pool, 2 * *rejections) <= alpha) {
            ++*rejections;
        }
    }
    free(pool.groups);
    return done;
}
