/* The standard streams, the terminal behind them, and streams in memory. */
#ifndef JM_PLATFORM_STREAMS_H
#define JM_PLATFORM_STREAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

/* Takes the numbers of closed standard streams, and makes the others carry bytes as they are. */
void jm_streams_prepare(void);

/* Whether it is a terminal that understands escape sequences. */
bool jm_is_terminal(int descriptor);

/* Both are 0 where it is no terminal, or does not say. */
void jm_terminal_size(int descriptor, size_t *columns, size_t *rows);

/* write() for UTF-8 text. It waits for room, even where the descriptor is non-blocking. */
ssize_t jm_stream_write(int descriptor, const char *bytes, size_t length);

/* Whether a descriptor is open for writing to the file at that path. */
bool jm_writes_to(int descriptor, const char *path);

/* Whether two paths lead to one existing file. */
bool jm_is_same_file(const char *a, const char *b);

/* Closing gives the text, with a NUL after it, which the caller frees even after a failure. Both calls take
 * the same two places. */
FILE *jm_memory_stream_open(char **text, size_t *length);
bool jm_memory_stream_close(FILE *stream, char **text, size_t *length);

#endif
