#include "tools/streamctl/tuning/summary.h"

#include "base/memory.h"
#include "daemon/settings/settings.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define NAMES_SHOWN 3

/* Appends to a text on the heap. */
#define APPEND(text, format, ...) replace(&(text), text_format("%s" format, text, __VA_ARGS__))

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

char *shell_word(const char *text)
{
    char *word = NEW_ARRAY(char, 4 * strlen(text) + 3);
    bool plain = *text;
    for (const char *each = text; *each; each++)
        plain &= isalnum((unsigned char)*each) || strchr("/._-+", *each);
    char *out = stpcpy(word, plain ? "" : "'");
    for (; *text; text++)
        out = *text == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, text, 1);
    stpcpy(out, plain ? "" : "'");
    return word;
}

static void append_option(char **command, const char *option, const char *value)
{
    char *word = value ? shell_word(value) : NULL;
    if (word)
        APPEND(*command, "%s %s", option, word);
    free(word);
}

static void append_command(char **command, const rule_t *rule, const invocation_t *target)
{
    bool looks_like_option = *rule->glob == '-';
    APPEND(*command, "%sstreamctl set", **command ? " && " : "");
    append_option(command, "", looks_like_option ? NULL : rule->glob);
    append_option(command, " --latency", rule->latency ? latency_name(rule->latency) : NULL);
    append_option(command, " --resident", rule->residency ? residency_name(rule->residency) : NULL);
    append_option(command, " --store", rule->store ? store_name(rule->store) : NULL);
    append_option(command, " --db", target->db);
    append_option(command, " --game", target->game);
    append_option(command, " --socket", target->socket);
    append_option(command, " --", looks_like_option ? rule->glob : NULL);
}

char *summary_commands(const tester_t *tester, const changes_t *changes, size_t first, size_t end,
                       const invocation_t *target)
{
    rule_list_t list = {0};
    for (size_t i = first; i < end; i++)
        change_append_rules(&changes->items[i], &tester->rules, &list);
    char *command = text_copy("");
    for (size_t i = 0; i < list.count; i++)
        append_command(&command, &list.rules[i], target);
    rule_list_clear(&list);
    return command;
}

static char *describe(const change_t *change)
{
    char *words = change->budget ? budget_word(change->budget) : rule_words(&change->rule);
    const char *name = change->budget ? "budget" : change->rule.store ? "store" : change->rule.glob;
    replace(&words, text_format("%s = %s", name, words));
    return words;
}

static json_t *late_count(tester_t *tester, const changes_t *changes, size_t count, trace_set_t set)
{
    changes_t first = changes_first(changes, count);
    return tester_count(tester, set)
               ? json_integer((json_int_t)tester_score(tester, &first, set, NO_LIMIT).late)
               : json_null();
}

json_t *summary_steps(tester_t *tester, const changes_t *changes, const invocation_t *target)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < changes->count; i++) {
        char *words = describe(&changes->items[i]);
        char *command = summary_commands(tester, changes, i, i + 1, target);
        json_array_append_new(
            steps, json_pack("{so so so so so so}", "change", json_of_text(words), "command",
                             json_of_text(*command ? command : NULL), "late_before",
                             late_count(tester, changes, i, SET_ALL), "late_after",
                             late_count(tester, changes, i + 1, SET_ALL), "checked_late_before",
                             late_count(tester, changes, i, SET_CHECKING), "checked_late_after",
                             late_count(tester, changes, i + 1, SET_CHECKING)));
        free(words);
        free(command);
    }
    return steps;
}

void summary_print_steps(const json_t *steps, bool as_commands)
{
    table_t *table = TABLE(">", ">LATE USES", ">IN THE CHECK", "CHANGE");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *command = control_text(step, "command");
        table_cell(table, "%zu", i + 1);
        table_cell(table, "%" PRIu64 " -> %" PRIu64, control_number(step, "late_before"),
                   control_number(step, "late_after"));
        if (json_is_null(json_object_get(step, "checked_late_after")))
            table_cell(table, "no check");
        else
            table_cell(table, "%" PRIu64 " -> %" PRIu64,
                       control_number(step, "checked_late_before"),
                       control_number(step, "checked_late_after"));
        if (as_commands && command)
            table_cell(table, "%s", command);
        else
            table_cell(table, "%s%s", as_commands ? "start streamd with " : "",
                       control_text(step, "change"));
    }
    table_print(table);
}

static void append_names(char **text, const tester_t *tester, trace_set_t set)
{
    size_t shown = 0, count = tester_count(tester, set);
    for (size_t i = 0; i < tester->count && shown < NAMES_SHOWN; i++)
        if (tester->traces[i].sets & set)
            APPEND(*text, "%s%s", shown++ ? ", " : "", basename(tester->traces[i].trial.path));
    if (shown < count)
        APPEND(*text, " and %zu more", count - shown);
}

char *summary_left_out(const tester_t *tester)
{
    size_t learned = tester_count_learned(tester);
    if (!learned || tester->count == 1)
        return text_copy(learned ? TRIAL_LEFT_OUT_TEXT : "");
    return text_format("The statistics had learned from %zu of the %zu traces, so each of those "
                       "runs was left out of them in turn.",
                       learned, tester->count);
}

char *summary_method(const tester_t *tester, const changes_t *changes)
{
    const machine_options_t *machine = &tester->simulation->machine;
    char *text = text_format("Simulated on the %s device from a budget of %s, on an idle machine "
                             "with every sound decoded, as after 'streamctl cache'.",
                             machine->device.name, text_of_size(machine->budget).text);
    char *left_out = summary_left_out(tester);
    APPEND(text, "%s%s", *left_out ? " " : "", left_out);
    free(left_out);
    bool has_budget = changes_budget(changes, 0);
    bool fitted_store = has_budget && changes_compact(changes);
    bool has_rules = changes->count > (size_t)has_budget + fitted_store;
    if (has_rules && tester_count(tester, SET_CHECKING)) {
        APPEND(text, "%s", " The rules were chosen on ");
        append_names(&text, tester, SET_CHOOSING);
        APPEND(text, "%s", ", and kept only if they also held in the check on ");
        append_names(&text, tester, SET_CHECKING);
        APPEND(text, "%s", ".");
    } else if (has_rules) {
        APPEND(text, "%s",
               " Not checked on another run: the changes were chosen and scored on the same one, "
               "so a new run may gain less. A second trace would check them.");
    }
    if (has_budget)
        APPEND(text,
               " The budget %s fitted to all the traces given and checked on no other, so leave a "
               "margin for a busier run.",
               fitted_store ? "and store were" : "was");
    if (changes_compact(changes))
        APPEND(text, "%s",
               " Compact sounds are lossy, so listen to them, and 'streamctl cache' prepares them. "
               "A game that asks for exact sounds still gets those, and gains nothing.");
    return text;
}
