/* What the blocks of a comparison say together. */
#ifndef JM_COMPARE_LIMITS_H
#define JM_COMPARE_LIMITS_H

#include "compare/comparison.h"

/* For each command that was soundly measured at two limits or more: the one with the least median energy,
 * held against the highest. NULL when memory is short. */
json_t *jm_least_energy(const json_t *blocks);

/* Each warning once. One that not every block has names its limit, or its "setting" if it has one. False when
 * memory is short. */
bool jm_warn_of_blocks(jm_warnings *warnings, const json_t *blocks);

#endif
