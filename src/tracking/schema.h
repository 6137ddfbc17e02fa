#ifndef JM_TRACKING_SCHEMA_H
#define JM_TRACKING_SCHEMA_H

#include "tracking/store.h"

/* steps[n] is the SQL that takes a store from version n to n + 1, and 0 is an empty file. */
struct jm_schema {
    const char *const *steps;
    int version;
};

extern const struct jm_schema jm_store_schema;

/* All the steps that are due, or none of them. An empty file is JM_NOT_FOUND to a reader. */
jm_status jm_schema_migrate(struct jm_store *store, const struct jm_schema *schema,
                            enum jm_store_access access);

#endif
