/* streamctl ship */
#include "base/text.h"
#include "daemon/stats/rollup.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"

#include <stdlib.h>
#include <sys/stat.h>

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    const char **path = state->input;
    if (key == ARGP_KEY_END && !*path)
        argp_error(state, "name the profile to write with -o FILE");
    if (key != 'o')
        return ARGP_ERR_UNKNOWN;
    *path = value;
    return 0;
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){{"output", 'o', "FILE", 0, "The profile to write", 0}, {0}},
    .parser = parse_option,
    .args_doc = "-o FILE",
    .doc = "Writes the statistics and overrides as one compact file, to ship with the game.\v"
           "Start the daemon with --profile FILE, and a player's first run is already learned. The "
           "file is only ever read, and local play adds to it. FILE is replaced only if it is an "
           "earlier profile."};

int command_ship(invocation_t *call)
{
    const char *path = NULL;
    command_parse(call, &argp, &path, 0, 0);
    failure_t failure;
    store_t *store = database_read(call, &failure);
    bool ok = store && rollup_write_profile(store, path, &failure);
    store_close(store);
    if (!ok)
        return command_fail(&failure);

    struct stat status = {0};
    stat(path, &status);
    if (call->json)
        output_json(
            json_pack("{so sI}", "file", json_of_text(path), "bytes", (json_int_t)status.st_size));
    else
        output_line("Wrote %s, %s.", path, text_of_size((uint64_t)status.st_size).text);
    return EXIT_SUCCESS;
}
