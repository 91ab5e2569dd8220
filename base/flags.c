#include "base/flags.h"

#include "base/memory.h"

#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SETS 8
#define MAX_FLAGS 96
#define FIRST_LONG_FLAG 256
#define HELP_COLUMN 29
#define USAGE_INDENT 12

enum {
    KEY_USAGE = 1
};

static const flag_t standard_flags[] = {{"help", '?', NULL, 0, "Give this help list"},
                                        {"usage", KEY_USAGE, NULL, 0, "Give a short usage message"},
                                        {"version", 'V', NULL, 0, "Print program version"},
                                        {0}};

typedef struct group {
    const flag_set_t *set;
    struct group *parent;
    size_t place; /* among the parent's children */
    void *input;
    void *child_inputs[FLAGS_MAX_CHILDREN];
} group_t;

typedef struct entry {
    const flag_t *flag;
    group_t *group;      /* NULL for a standard flag */
    const char *heading; /* that it is listed under, if any */
    size_t section;      /* zero with no heading, and last for a standard flag */
} entry_t;

/* A set and all of its children. The entries are in the order of the help. */
typedef struct table {
    group_t groups[MAX_SETS];
    size_t group_count;
    entry_t entries[MAX_FLAGS];
    size_t entry_count;
} table_t;

static bool has_short_form(const flag_t *flag)
{
    return flag->key > ' ' && flag->key < 127;
}

static void add_flags(table_t *table, const flag_t *flag, group_t *group, const char *heading)
{
    size_t section = !group ? SIZE_MAX : heading ? table->entry_count + 1 : 0;
    for (; flag && flag->help; flag++) {
        assert(table->entry_count < MAX_FLAGS);
        if (flag->name) {
            table->entries[table->entry_count++] = (entry_t){flag, group, heading, section};
        } else {
            heading = flag->help;
            section = table->entry_count + 1;
        }
    }
}

static void add_set(table_t *table, flag_child_t child, group_t *parent, size_t place)
{
    assert(table->group_count < MAX_SETS && place < FLAGS_MAX_CHILDREN);
    group_t *group = &table->groups[table->group_count++];
    *group = (group_t){child.set, parent, .place = place};
    add_flags(table, child.set->options, group, child.heading);
    for (size_t i = 0; child.set->children && child.set->children[i].set; i++)
        add_set(table, child.set->children[i], group, i);
}

static int compare_entries(const void *a, const void *b)
{
    const entry_t *first = a, *second = b;
    int sections = (first->section > second->section) - (first->section < second->section);
    return sections ? sections : strcmp(first->flag->name, second->flag->name);
}

static void fill_table(table_t *table, const flag_set_t *set)
{
    table->group_count = table->entry_count = 0;
    add_set(table, (flag_child_t){set, NULL}, NULL, 0);
    add_flags(table, standard_flags, NULL, NULL);
    qsort(table->entries, table->entry_count, sizeof *table->entries, compare_entries);
}

/* ---- Help. The manual pages and the completion in tools/shell read its layout. ---- */

/* Goes on from `column`, in lines of under $COLUMNS characters, and returns where it ends. */
static int print_wrapped(FILE *out, const char *text, size_t length, int column, int indent)
{
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    width = width < 80 ? 80 : width;
    for (const char *end = text + length; text < end;) {
        int gap = (int)strspn(text, " ");
        int word = (int)strcspn(text + gap, " \n\v");
        if (text[gap] == '\n') {
            fputc('\n', out);
            column = 0;
            word = 1;
        } else if (column + gap + word >= width && column > indent) {
            column = fprintf(out, "\n%*s%.*s", indent, "", word, text + gap) - 1;
        } else {
            column += fprintf(out, "%.*s", gap + word, text);
        }
        text += gap + word;
    }
    return column;
}

static void spell(const flag_t *flag, char *text, size_t size)
{
    bool optional = flag->traits & FLAG_VALUE_OPTIONAL;
    snprintf(text, size, "--%s%s%s%s%s", flag->name, optional ? "[" : "", flag->value ? "=" : "",
             flag->value ? flag->value : "", optional ? "]" : "");
}

static void print_flag(FILE *out, const flag_t *flag)
{
    char spelling[128];
    spell(flag, spelling, sizeof spelling);
    int column = has_short_form(flag) ? fprintf(out, "  -%c, %s  ", flag->key, spelling)
                                      : fprintf(out, "      %s  ", spelling);
    column += fprintf(out, "%*s", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "");
    print_wrapped(out, flag->help, strlen(flag->help), column, HELP_COLUMN);
    fputc('\n', out);
}

/* The set that says what the program or command does. */
static const flag_set_t *described_set(const table_t *table)
{
    for (size_t i = 0; i < table->group_count; i++)
        if (table->groups[i].set->doc)
            return table->groups[i].set;
    return table->groups[0].set;
}

static void print_help(FILE *out, const flag_state_t *state)
{
    table_t table;
    fill_table(&table, state->set);
    const flag_set_t *set = described_set(&table);
    const char *doc = set->doc ? set->doc : "";
    size_t above = strcspn(doc, "\v");
    fprintf(out, "Usage: %s [OPTION...]%s%s\n", state->name, set->arguments ? " " : "",
            set->arguments ? set->arguments : "");
    print_wrapped(out, doc, above, 0, 0);
    fputc('\n', out);
    if (set->print_commands)
        set->print_commands(out);
    for (const entry_t *entry = table.entries; entry < table.entries + table.entry_count; entry++) {
        bool starts = entry == table.entries || entry->section != entry[-1].section;
        if (starts && entry->heading)
            fprintf(out, "\n %s\n", entry->heading);
        else if (starts && (entry == table.entries || entry[-1].heading))
            fputc('\n', out);
        print_flag(out, entry->flag);
    }
    if (doc[above]) {
        fputc('\n', out);
        print_wrapped(out, doc + above + 1, strlen(doc + above + 1), 0, 0);
        fputc('\n', out);
    }
}

static void print_usage(const table_t *table, const char *name)
{
    int column = printf("Usage: %s", name);
    char spelling[128], word[136];
    for (size_t i = 0; i < table->entry_count; i++) {
        spell(table->entries[i].flag, spelling, sizeof spelling);
        snprintf(word, sizeof word, " [%s]", spelling);
        column = print_wrapped(stdout, word, strlen(word), column, USAGE_INDENT);
    }
    const char *arguments = described_set(table)->arguments;
    if (arguments) {
        snprintf(word, sizeof word, " %s", arguments);
        print_wrapped(stdout, word, strlen(word), column, USAGE_INDENT);
    }
    putchar('\n');
}

static _Noreturn void fail_with_hint(const flag_state_t *state)
{
    fprintf(stderr, "Try '%s --help' for more information.\n", state->name);
    exit(EXIT_USAGE);
}

void flags_error(const flag_state_t *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", state->name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fail_with_hint(state);
}

void flags_fail_with_help(const flag_state_t *state)
{
    print_help(stderr, state);
    exit(EXIT_USAGE);
}

/* ---- Parsing ---- */

static bool offer(group_t *group, int key, char *value, flag_state_t *state)
{
    if (!group->set->parser)
        return false;
    state->input = group->input;
    int result = group->set->parser(key, value, state);
    if (key == FLAG_START)
        memcpy(group->child_inputs, state->child_inputs, sizeof group->child_inputs);
    return result != FLAG_UNKNOWN;
}

static void take_flag(const table_t *table, const entry_t *entry, char *value, flag_state_t *state)
{
    if (entry->group) {
        offer(entry->group, entry->flag->key, value, state);
        return;
    }
    if (entry->flag->key == KEY_USAGE)
        print_usage(table, state->name);
    else if (entry->flag->key == 'V')
        printf("%.*s " STREAMD_VERSION "\n", (int)strcspn(state->name, " "), state->name);
    else
        print_help(stdout, state);
    exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void take_argument(table_t *table, flag_state_t *state)
{
    int at = state->next;
    for (group_t *group = table->groups; group < table->groups + table->group_count; group++) {
        state->next = at + 1;
        if (offer(group, FLAG_ARGUMENT, state->argv[at], state))
            return;
        state->next = at;
        if (offer(group, FLAG_ARGUMENTS, NULL, state)) {
            state->next = state->argc;
            return;
        }
    }
    flags_error(state, "Too many arguments");
}

static void move_to_end(flag_state_t *state, int at)
{
    char *word = state->argv[at];
    memmove(state->argv + at, state->argv + at + 1, (size_t)(state->argc - at - 1) * sizeof word);
    state->argv[state->argc - 1] = word;
}

/* The '-' has getopt give every word in order. */
static void fill_getopt(const table_t *table, char *letters, struct option *words)
{
    *letters++ = '-';
    for (size_t i = 0; i < table->entry_count; i++) {
        const flag_t *flag = table->entries[i].flag;
        int colons = flag->traits & FLAG_VALUE_OPTIONAL ? 2 : flag->value != NULL;
        const int kinds[] = {no_argument, required_argument, optional_argument};
        words[i] = (struct option){flag->name, kinds[colons], NULL, FIRST_LONG_FLAG + (int)i};
        if (has_short_form(flag) && flag->key != '?')
            letters += sprintf(letters, "%c%.*s", flag->key, colons, "::");
    }
}

static const entry_t *find_entry(const table_t *table, int found)
{
    if (found >= FIRST_LONG_FLAG)
        return &table->entries[found - FIRST_LONG_FLAG];
    const entry_t *entry = table->entries;
    while (entry->flag->key != found)
        entry++;
    return entry;
}

/* Returns whether it met a word that is no flag. Any that it has not taken start at `next`. */
static bool take_flags(table_t *table, flag_order_t order, flag_state_t *state)
{
    char letters[3 * MAX_FLAGS + 2] = "";
    struct option words[MAX_FLAGS + 1] = {{0}};
    fill_getopt(table, letters, words);
    bool any = false;
    int end = state->argc;
    for (optind = 0; state->next < end; optind = state->next) {
        /* getopt's own answer to any mistake is '?'. */
        if (!strcmp(state->argv[state->next], "-?"))
            take_flag(table, find_entry(table, '?'), NULL, state);
        int found = getopt_long(end, state->argv, letters, words, NULL);
        state->next = optind;
        if (found == '?')
            fail_with_hint(state);
        if ((state->quoted = found == -1))
            break;
        if (found != 1) {
            take_flag(table, find_entry(table, found), optarg, state);
            continue;
        }
        any = true;
        state->next--;
        if (order == FLAGS_IN_ORDER) {
            take_argument(table, state);
        } else {
            move_to_end(state, state->next);
            end--;
        }
    }
    for (int left = end - state->next; order == FLAGS_ANYWHERE && left > 0; left--)
        move_to_end(state, state->next);
    return any;
}

void flags_parse(const flag_set_t *set, int argc, char **argv, flag_order_t order, void *input)
{
    const char *slash = strrchr(argv[0], '/');
    flag_state_t state = {
        .argc = argc, .argv = argv, .next = 1, .name = slash ? slash + 1 : argv[0], .set = set};
    table_t table;
    fill_table(&table, set);
    group_t *end = table.groups + table.group_count;
    for (group_t *group = table.groups; group < end; group++) {
        group->input = group->parent ? group->parent->child_inputs[group->place] : input;
        offer(group, FLAG_START, NULL, &state);
    }
    bool any = take_flags(&table, order, &state) || state.next < argc;
    while (state.next < argc)
        take_argument(&table, &state);
    for (group_t *group = table.groups; !any && group < end; group++)
        offer(group, FLAG_NO_ARGUMENTS, NULL, &state);
    while (end-- > table.groups + 1)
        offer(end, FLAG_END, NULL, &state);
    offer(table.groups, FLAG_END, NULL, &state);
}
