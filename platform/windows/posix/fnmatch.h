/* Shell patterns over bytes, with no flags. */
#ifndef STREAMD_PLATFORM_WINDOWS_FNMATCH_H
#define STREAMD_PLATFORM_WINDOWS_FNMATCH_H

#define FNM_NOMATCH 1
#define fnmatch posix_fnmatch

int fnmatch(const char *pattern, const char *name, int flags);

#endif
