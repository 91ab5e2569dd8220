/* Lets an example run with nothing else set up: it starts a daemon of its own, and runs the other
 * programs of this project, which it finds beside its own executable or else on the PATH. A child
 * ends when the thread that started it does. */
#ifndef STREAMD_EXAMPLES_PRIVATE_DAEMON_H
#define STREAMD_EXAMPLES_PRIVATE_DAEMON_H

#include "base/message.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct private_daemon private_daemon_t;

typedef struct private_daemon_options {
    const char *assets;
    const char *budget; /* such as "16M"; NULL, here and below, leaves the default */
    const char *device;
    const char *db; /* default: a temporary one, so that nothing is remembered */
} private_daemon_options_t;

/* Blocks until the daemon listens. If STREAMD_SOCKET is set, starts nothing and stands for the
 * daemon there. Returns NULL on failure. */
private_daemon_t *private_daemon_start(const private_daemon_options_t *options, failure_t *failure);

/* For streamd_options.socket. */
const char *private_daemon_socket(const private_daemon_t *daemon);

/* Blocks until the daemon has saved its statistics and gone. */
void private_daemon_stop(private_daemon_t *daemon);

/* A new folder for baked or generated files, or NULL. Removing it also frees the string. */
char *temporary_folder_create(failure_t *failure);
void temporary_folder_remove(char *folder);

/* Runs a program such as WORDS("streamctl", "status") to its end. Returns its standard output,
 * which the caller frees, or NULL if it failed. */
char *sibling_run(const char *const *words, failure_t *failure);

#endif
