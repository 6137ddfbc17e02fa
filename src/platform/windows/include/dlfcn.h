/* Drivers' libraries, loaded as on other systems. */
#ifndef JM_PLATFORM_WINDOWS_DLFCN_H
#define JM_PLATFORM_WINDOWS_DLFCN_H

enum { RTLD_LAZY = 1, RTLD_NOW = 2, RTLD_LOCAL = 0 };

/* It looks beside the program, in System32, where old NVIDIA drivers kept theirs, and along PATH; never in
 * the current folder, which may be anybody's. */
void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *symbol);

/* As from glibc, it starts with '/' if the library was found and did not load. */
char *dlerror(void);

#endif
