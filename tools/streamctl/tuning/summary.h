/* Changes and their simulated effects, put in words and commands. The caller frees each text. */
#ifndef STREAMD_STREAMCTL_TUNING_SUMMARY_H
#define STREAMD_STREAMCTL_TUNING_SUMMARY_H

#include "tools/streamctl/command.h"
#include "tools/streamctl/tuning/tester.h"

/* A word that a shell takes as it is. */
char *shell_word(const char *text);

/* The commands that make changes `first` up to `end`, joined by "&&", and aimed at the same
 * database and daemon as `target`. A budget has none. */
char *summary_commands(const tester_t *tester, const changes_t *changes, size_t first, size_t end,
                       const invocation_t *target);

/* An array with an object for each change, whose effect is that on top of the changes before it:
 * "change" in words, "command" or null, "late_before" and "late_after" in all traces, and
 * "checked_late_before" and "checked_late_after" in the checking traces, or null without any. */
json_t *summary_steps(tester_t *tester, const changes_t *changes, const invocation_t *target);

/* Prints them as a table, with their commands or else in words. */
void summary_print_steps(const json_t *steps, bool as_commands);

/* Sentences on what was simulated, and on what was and was not checked. */
char *summary_method(const tester_t *tester, const changes_t *changes);

/* The sentence of those on runs that were left out; empty if none was. */
char *summary_left_out(const tester_t *tester);

#endif
