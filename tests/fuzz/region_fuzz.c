/* The input is a list of writes to a connected game's region, between turns of the server. */
#include "schema/wire.h"
#include "tests/fuzz/host.h"

#define TEXT_IN_USE 32

typedef struct scribble {
    uint8_t word;
    uint8_t mask; /* the bytes of it that change; with none, the server has a turn */
    uint8_t bytes[8];
} scribble_t;

/* Numbers the words that mean something: the header with two visits, and then from the holds on. */
static uint8_t *word_at(const region_t *region, unsigned number)
{
    size_t first_bytes = offsetof(region_header_t, visits[2]);
    size_t later_bytes = (size_t)(region->text + TEXT_IN_USE - (char *)region->holds);
    size_t offset = (size_t)number * 8 % (first_bytes + later_bytes);
    return offset < first_bytes ? (uint8_t *)region->header + offset
                                : (uint8_t *)region->holds + offset - first_bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        wire_header_t header;
        wire_hello_t hello;
    } greeting = {{sizeof(wire_hello_t), WIRE_HELLO},
                  {WIRE_MAGIC, WIRE_VERSION, WIRE_VERSION, ROLE_GAME, HOST_HANDLES, HOST_NAMES, 0}};
    visitor_t visitor = host_visit(&greeting, sizeof greeting);
    const scribble_t *scribbles = (const scribble_t *)data;
    for (size_t i = 0; i < size / sizeof *scribbles; i++) {
        uint8_t *word = word_at(&visitor.region, scribbles[i].word);
        for (unsigned k = 0; k < 8; k++)
            word[k] = scribbles[i].mask >> k & 1 ? scribbles[i].bytes[k] : word[k];
        if (!scribbles[i].mask || i % 4 == 3)
            host_turn();
    }
    host_turn();
    host_leave(visitor);
    return 0;
}
