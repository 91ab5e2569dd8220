/* Shared libraries that are loaded only when they are needed. Any thread; may wait for the disk. */
#ifndef STREAMD_PLATFORM_LIBRARY_H
#define STREAMD_PLATFORM_LIBRARY_H

/* The function, or NULL if it or its library cannot be found. "sndfile" of version 1 is
 * libsndfile.so.1 on Linux, and libsndfile-1.dll on Windows. A library stays loaded. */
void *library_function(const char *library, int version, const char *function);

/* Keeps the library that calls this from being unloaded. */
void library_stay_loaded(void);

#endif
