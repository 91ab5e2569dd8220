/* streamctl forget */
#include "daemon/stats/runs.h"
#include "schema/names.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"

#include <stdlib.h>

typedef struct options {
    forget_what_t what;
    const char *name;
    uint64_t id;
} options_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    options_t *options = state->input;
    bool is_choice = key == 'a' || key == 'c' || key == 'r';
    if ((is_choice && options->name) || (key == FLAG_END && !options->name))
        flags_error(state, "give one of --asset, --context and --run");
    if (!is_choice)
        return FLAG_UNKNOWN;
    options->what = key == 'a' ? FORGET_ASSET : key == 'c' ? FORGET_CONTEXT : FORGET_RUN;
    options->name = value;
    options->id = key == 'r' ? command_run_argument(state, value) : name_id(value);
    return 0;
}

static const flag_set_t flags = {
    .options =
        (const flag_t[]){
            {"asset", 'a', "NAME", 0, "Forget an asset, in every context"},
            {"context", 'c', "NAME", 0, "Forget a context, with all that was used there"},
            {"run", 'r', "RUN", 0, "Forget a run, as 'streamctl runs' names it"},
            {0}},
    .parser = parse_option,
    .doc = "Removes an asset, a context or a run from the statistics, for good.\v"
           "An asset or a context is learned anew if it is played again. What the game's code "
           "declared under its name goes too, until the game declares it again. A forgotten run "
           "stays in the list of runs, so that no merge or import brings it back. Overrides, and a "
           "shipped profile, are not touched."};

int command_forget(invocation_t *call)
{
    static const char *const nouns[] = {
        [FORGET_ASSET] = "asset", [FORGET_CONTEXT] = "context", [FORGET_RUN] = "run"};
    options_t options = {0};
    command_parse(call, &flags, &options, 0, 0);
    const char *noun = nouns[options.what];
    failure_t failure;
    bool found = false;
    store_t *store = database_change(call, &failure);
    bool ok = store && runs_forget(store, options.what, options.id, &found, &failure);
    if (ok && !found && options.what == FORGET_CONTEXT)
        database_lacks_context(store, options.name, &failure);
    else if (ok && !found)
        failure_set(&failure, "the statistics have no %s '%s'; 'streamctl %s' lists them", noun,
                    options.name, options.what == FORGET_RUN ? "runs" : "stats CONTEXT");
    store_close(store);
    if (!ok || !found)
        return command_fail(&failure);
    database_tell_daemon(call);

    if (call->json)
        output_json(json_pack("{so}", noun, json_of_text(options.name)));
    else
        output_line("Forgot the %s %s.", noun, options.name);
    return EXIT_SUCCESS;
}
