#include "daemon/server/messages.h"

#include "schema/region.h"

#include <math.h>
#include <string.h>

#define MAX_REQUEST_BYTES 65536U

bool message_check_header(const wire_header_t *header, uint32_t role, failure_t *failure)
{
    uint32_t type = !role ? WIRE_HELLO : role == ROLE_GAME ? WIRE_FRAME : WIRE_REQUEST;
    uint32_t most = !role               ? WIRE_MAX_HELLO_BYTES
                    : role == ROLE_GAME ? WIRE_MAX_PAYLOAD_BYTES
                                        : MAX_REQUEST_BYTES;
    if (role == ROLE_GAME && header->type == WIRE_OLD_HEAP)
        type = WIRE_OLD_HEAP;
    if (header->type != type)
        return FAIL(failure, "it sent a message of type %u where %u belongs", header->type, type);
    if (header->payload_bytes > most)
        return FAIL(failure, "it sent %u bytes in a message whose limit is %u",
                    header->payload_bytes, most);
    return true;
}

bool message_parse_hello(const void *payload, size_t bytes, wire_hello_t *hello, failure_t *failure)
{
    if (bytes < sizeof *hello)
        return FAIL(failure, "its greeting is cut short");
    memcpy(hello, payload, sizeof *hello);
    if (hello->magic != WIRE_MAGIC)
        return FAIL(failure, "it is not a streamd client");
    if (hello->oldest_version > WIRE_VERSION || hello->newest_version < WIRE_VERSION)
        return FAIL(failure, "it needs protocol %u, and this daemon has %d: update the daemon",
                    hello->oldest_version, WIRE_VERSION);
    if (hello->role == ROLE_TOOL)
        return true;
    if (hello->role != ROLE_GAME)
        return FAIL(failure, "it has the unknown role %u", hello->role);
    if (!hello->max_handles || hello->max_handles > REGION_MAX_HANDLES || !hello->max_names ||
        hello->max_names > REGION_MAX_NAMES)
        return FAIL(failure, "it asks for %u handles and %u names, and the limits are 1 to %u",
                    hello->max_handles, hello->max_names, REGION_MAX_HANDLES);
    return true;
}

static void mend_box(wire_use_t *use)
{
    for (int i = 0; i < 3; i++) {
        float a = use->box.min[i], b = use->box.max[i];
        use->has_box = use->has_box && isfinite(a) && isfinite(b);
        use->box.min[i] = a < b ? a : b;
        use->box.max[i] = a < b ? b : a;
    }
}

bool message_parse_frame(void *payload, size_t bytes, frame_t *frame, failure_t *failure)
{
    wire_frame_t *header = payload;
    if (bytes < sizeof *header || header->visit_count > REGION_VISITS ||
        header->use_count > WIRE_MAX_USES ||
        bytes - sizeof *header <
            header->visit_count * sizeof(wire_visit_t) + header->use_count * sizeof(wire_use_t))
        return FAIL(failure, "its frame does not hold what it says it does");
    wire_visit_t *visits = (wire_visit_t *)(header + 1);
    *frame = (frame_t){header, visits, (wire_use_t *)(visits + header->visit_count)};
    for (uint32_t i = 0; i < header->use_count; i++) {
        if (!frame->uses[i].count || frame->uses[i].latency >> 2 > LATENCY_MAX_MS)
            return FAIL(failure, "its frame has a use with no count or an impossible latency");
        if (frame->uses[i].has_box)
            mend_box(&frame->uses[i]);
    }
    return true;
}
