/* Command lines, from tables that also give --help, --usage and --version. A long flag may be cut
 * to any prefix that is unique. For the main thread: it prints, and exits on --help or bad usage.
 */
#ifndef STREAMD_BASE_FLAGS_H
#define STREAMD_BASE_FLAGS_H

#include <stdbool.h>
#include <stdio.h>

#define EXIT_USAGE 2
#define FLAGS_MAX_CHILDREN 4

/* What a parser is called with besides its flags' keys. It returns zero, or FLAG_UNKNOWN. */
enum {
    FLAG_START = -1,     /* first, to set child_inputs */
    FLAG_ARGUMENT = -2,  /* a word that is no flag; `next` is after it */
    FLAG_ARGUMENTS = -3, /* if it passed on that: all of the words from `next` on */
    FLAG_NO_ARGUMENTS = -4,
    FLAG_END = -5, /* last, children first */
    FLAG_UNKNOWN = -6
};

#define FLAG_VALUE_OPTIONAL 1U

/* A table ends with a zeroed one. One that has only `help` is a heading for those after it. */
typedef struct flag { // NOLINT(clang-analyzer-optin.performance.Padding): tables read in this order
    const char *name;
    int key;           /* a letter is also the short form; others are over 255, or under 32 */
    const char *value; /* its name in the help, or NULL if it takes none */
    unsigned traits;
    const char *help;
} flag_t;

typedef struct flag_state {
    void *input;
    void *child_inputs[FLAGS_MAX_CHILDREN];
    int argc;
    char **argv;
    int next;    /* the first word that has not been taken; a parser may raise it */
    bool quoted; /* "--" has been passed */
    const char *name;
    const struct flag_set *set;
} flag_state_t;

typedef struct flag_child {
    const struct flag_set *set;
    const char *heading; /* lists its flags apart, after the others */
} flag_child_t;

typedef struct flag_set {
    const flag_t *options;
    int (*parser)(int key, char *value, flag_state_t *state);
    const char *arguments; /* for the usage line */
    const char *doc;       /* what follows a '\v' goes below the flags */
    const flag_child_t *children;
    void (*print_commands)(FILE *out); /* above the flags */
} flag_set_t;

typedef enum flag_order {
    FLAGS_ANYWHERE, /* argv is rearranged, and the other words come after every flag */
    FLAGS_IN_ORDER
} flag_order_t;

void flags_parse(const flag_set_t *set, int argc, char **argv, flag_order_t order, void *input);

/* Prints the message and where help is, and exits with EXIT_USAGE. */
_Noreturn void flags_error(const flag_state_t *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints the help on standard error, and exits with EXIT_USAGE. */
_Noreturn void flags_fail_with_help(const flag_state_t *state);

#endif
