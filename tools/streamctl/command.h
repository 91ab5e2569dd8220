/* What every command of streamctl is given, and how it reads its arguments and fails. */
#ifndef STREAMD_STREAMCTL_COMMAND_H
#define STREAMD_STREAMCTL_COMMAND_H

#include "base/flags.h"
#include "base/message.h"

#include <streamd/streamd.h>

#include <stddef.h>
#include <stdint.h>

#define ANY_NUMBER SIZE_MAX

typedef struct invocation {
    int argc; /* from the command's name on */
    char **argv;

    /* The rest is complete once command_parse returns. Options that were not given are NULL. */
    const char *socket;
    const char *db;
    const char *game;
    bool json;
    char **arguments; /* those that are not options */
    size_t argument_count;
} invocation_t;

/* Parses --socket, --db, --game and --json. Its input is the invocation. */
extern const flag_set_t common_options;

/* Parses the common options and those of `flags`, whose parser (if it has one) gets `input` and may
 * use keys below 0x1000. Takes `least` to `most` other arguments. Exits on --help or bad usage. */
void command_parse(invocation_t *call, const flag_set_t *flags, void *input, size_t least,
                   size_t most);

/* For an option's parser: the ID of a run, as `streamctl runs` names it. Exits on bad usage. */
uint64_t command_run_argument(flag_state_t *state, const char *text);

/* Likewise, the value of --store. */
streamd_store command_store_argument(flag_state_t *state, const char *text);

/* Likewise the percentage of --late. */
double command_late_argument(flag_state_t *state, const char *text);

/* Prints the message on standard error, and returns EXIT_FAILURE. */
int command_fail(const failure_t *failure);

/* Each returns the exit status. */
#define HEADING(text)
#define COMMAND(name, summary) int command_##name(invocation_t *call);
#include "tools/streamctl/commands.def"
#undef HEADING
#undef COMMAND

#endif
