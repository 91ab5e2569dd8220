#include "schema/names.h"
#include "tests/fuzz/fuzz.h"
#include "tools/trace/trace.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    failure_t failure = {""};
    trace_t *trace = trace_read_sheet(sheet_open_memory("input", data, size), &failure);
    CHECK(trace || *failure.text);
    if (!trace)
        return 0;
    for (size_t i = 0; i < trace->event_count; i++) {
        const trace_event_t *event = &trace->events[i];
        CHECK(event->time_us >= (i ? event[-1].time_us : 0) && event->duration_us >= 0);
        CHECK(event->type != TRACE_USE || name_is_valid_asset(event->asset->text));
        CHECK(!event->context || name_is_valid_context(event->context->text));
        for (int axis = 0; event->has_box && axis < 3; axis++)
            CHECK(isfinite(event->box.min[axis]) && isfinite(event->box.max[axis]));
    }
    trace_digest(trace);
    trace_free(trace);
    return 0;
}
