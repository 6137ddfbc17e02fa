#ifndef JM_PLATFORM_PROGRAM_H
#define JM_PLATFORM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>

/* The folder that holds the running program, with links followed. */
bool jm_own_program_folder(char *folder, size_t size);

#endif
