#ifndef STREAMD_PLATFORM_WINDOWS_SYS_PARAM_H
#define STREAMD_PLATFORM_WINDOWS_SYS_PARAM_H

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define howmany(count, step) (((count) + ((step)-1)) / (step))
#define roundup(count, step) (howmany(count, step) * (step))

#endif
