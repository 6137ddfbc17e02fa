#ifndef JM_WALL_DECODE_H
#define JM_WALL_DECODE_H

#include <stddef.h>

/* Turns UTF-8, UTF-16, UTF-32 or Latin-1 into UTF-8 with plain line breaks, spaces and minus signs. The
 * caller frees it. NULL, with jm_last_error(), for what is no text. */
char *wall_decode(const char *bytes, size_t length);

#endif
