/* Runs a program to its end, on any system. */
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

outcome_t process_run(const char *const *arguments)
{
    const char *out = scratch_path("process/out");
    const char *err = scratch_path("process/err");
    outcome_t outcome = {.status = process_wait(process_start(arguments, out, err))};
    outcome.out = scratch_keep(file_read(out, &outcome.out_size));
    outcome.err = scratch_keep(file_read(err, NULL));
    return outcome;
}

json_t *process_run_json(const char *const *arguments)
{
    outcome_t outcome = process_run(arguments);
    json_t *json = outcome.status == 0 ? json_loads(outcome.out, 0, NULL) : NULL;
    if (!json)
        fprintf(stderr, "%s exited with %d:\n%s%s", arguments[0], outcome.status, outcome.out,
                outcome.err);
    CHECK(json);
    return json;
}

double json_number_at(const json_t *object, const char *key)
{
    CHECK(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}
