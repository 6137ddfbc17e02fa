#ifndef JM_PLATFORM_DESCRIPTOR_H
#define JM_PLATFORM_DESCRIPTOR_H

/* open(), for a file that stays open: no child inherits it, and it never takes the place of a closed
 * standard stream, whose writers would then spoil it. */
int jm_open_aside(const char *path, int flags, unsigned mode);

#endif
