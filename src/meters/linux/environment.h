#ifndef JM_METERS_LINUX_ENVIRONMENT_H
#define JM_METERS_LINUX_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What fits of a variable that another process was started with. False if it is empty or not there, or if the
 * process is another user's and we are not root. */
bool jm_process_variable(int32_t pid, const char *name, char *value, size_t size);

#endif
