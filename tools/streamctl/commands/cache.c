/* streamctl cache: has the daemon decode every sound, and waits. */
#include "base/clock.h"
#include "base/text.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/progress.h"

#include <stdlib.h>

#define POLL_US 30000

int command_cache(invocation_t *call)
{
    command_parse(call,
                  &(struct argp){.doc =
                                     "Has the daemon decode every sound under its roots into its "
                                     "cache, and waits.\vThe cache can then be shipped with the "
                                     "game: see the daemon's --shipped-cache."},
                  NULL, 0, 0);
    failure_t failure;
    progress_t progress = {.label = "Decoding"};
    json_t *status = control_command(call, "cache", &failure);
    json_t *fill;
    while (fill = json_object_get(status, "cache_fill"),
           json_is_true(json_object_get(fill, "running"))) {
        progress_show(&progress, (double)control_number(fill, "done"),
                      (double)control_number(fill, "sounds"));
        json_decref(status);
        clock_sleep_until_us(clock_now_us() + POLL_US);
        status = control_command(call, "status", &failure);
    }
    if (!status)
        return command_fail(&failure);

    unsigned long long failed = control_number(fill, "failed");
    unsigned long long ready = control_number(fill, "sounds") - failed;
    if (call->json)
        output_json(json_incref(fill));
    else
        output_line("%llu sound%s ready, %s once decoded.", ready, ready == 1 ? " is" : "s are",
                    text_of_size(control_number(fill, "bytes")).text);
    if (failed)
        log_line(NULL, "%llu file%s could not be decoded: the daemon's log has the names", failed,
                 plural(failed));
    json_decref(status);
    return EXIT_SUCCESS;
}
