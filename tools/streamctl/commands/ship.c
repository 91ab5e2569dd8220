/* streamctl ship */
#include "base/text.h"
#include "daemon/settings/settings.h"
#include "daemon/stats/declared.h"
#include "daemon/stats/rollup.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"

#include <stdlib.h>
#include <sys/stat.h>

#define KEY_DECLARE 0x100

typedef struct request {
    const char *path;
    settings_t settings; /* only `declare` is used */
} request_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    request_t *request = state->input;
    failure_t failure;
    if (key == FLAG_END && !request->path)
        flags_error(state, "name the profile to write with -o FILE");
    if (key == 'o')
        request->path = value;
    else if (key != KEY_DECLARE)
        return FLAG_UNKNOWN;
    else if (!settings_set(&request->settings, "declare", value, NULL, &failure))
        flags_error(state, "--%s", text_for_terminal(failure.text));
    return 0;
}

static const flag_set_t flags = {
    .options = (const flag_t[]){{"output", 'o', "FILE", 0, "The profile to write"},
                                {"declare", KEY_DECLARE, "FILE", 0,
                                 "What each context may use, as CSV of context,asset,latency "
                                 "(default: the running daemon's files, unless --db is given)"},
                                {0}},
    .parser = parse_option,
    .arguments = "-o FILE",
    .doc = "Writes the statistics, overrides and declarations as one file, to ship with the game.\v"
           "Start the daemon with --profile FILE, and a player's first run is already learned. The "
           "file is only ever read, and local play adds to it. FILE is replaced only if it is an "
           "earlier profile."};

static bool read_files(const invocation_t *call, settings_t *settings, declarations_t *declarations,
                       failure_t *failure)
{
    json_t *status = NULL;
    if (!settings->declare_count && !call->db && control_is_running(call) &&
        !(status = control_command(call, "status", failure)))
        return false;
    const json_t *files = json_object_get(status, "declare");
    bool read = true;
    for (size_t i = 0; read && json_is_string(json_array_get(files, i)); i++)
        read =
            declarations_read(declarations, json_string_value(json_array_get(files, i)), failure);
    json_decref(status);
    for (size_t i = 0; read && i < settings->declare_count; i++)
        read = declarations_read(declarations, settings->declare[i], failure);
    return read;
}

int command_ship(invocation_t *call)
{
    request_t request = {0};
    command_parse(call, &flags, &request, 0, 0);
    const char *path = request.path;
    failure_t failure;
    declarations_t declarations = {0};
    store_t *store = read_files(call, &request.settings, &declarations, &failure)
                         ? database_read(call, &failure)
                         : NULL;
    bool ok = store && declared_read(store, &declarations, &failure) &&
              rollup_write_profile(store, &declarations, path, &failure);
    size_t declared = declarations.assets.count + declarations.globs.count;
    store_close(store);
    declarations_clear(&declarations);
    settings_free(&request.settings);
    if (!ok)
        return command_fail(&failure);

    struct stat status = {0};
    stat(path, &status);
    if (call->json)
        output_json(json_pack("{so sI sI}", "file", json_of_text(path), "bytes",
                              (json_int_t)status.st_size, "declarations", (json_int_t)declared));
    else if (declared)
        output_line("Wrote %s, %s, with %zu declaration%s.", path,
                    text_of_size((uint64_t)status.st_size).text, declared, plural(declared));
    else
        output_line("Wrote %s, %s.", path, text_of_size((uint64_t)status.st_size).text);
    return EXIT_SUCCESS;
}
