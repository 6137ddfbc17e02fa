#include "cli/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_WORD 32

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            const size_t change = tolower((unsigned char)a[i - 1]) != b[j - 1];
            edits[i][j] = least(least(edits[i - 1][j], edits[i][j - 1]) + 1, edits[i - 1][j - 1] + change);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                edits[i][j] = least(edits[i][j], edits[i - 2][j - 2] + 1);
            }
        }
    }
    return edits[a_length][b_length];
}

void cli_guess_consider(struct cli_guess *guess, const char *candidate) {
    const size_t typed_length = strlen(guess->typed), length = strlen(candidate);
    if (typed_length == 0 || typed_length > LONGEST_WORD || length > LONGEST_WORD) {
        return;
    }
    const size_t distance = edit_distance(guess->typed, typed_length, candidate, length);
    const bool near = distance <= (typed_length + 2) / 3 || jm_starts_with(candidate, guess->typed) ||
                      jm_starts_with(guess->typed, candidate);
    if (near && (guess->best == NULL || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
