#include "client/dropin/bursts.h"

#include "base/memory.h"
#include "schema/digest.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MIN_SOUNDS 8
#define MAX_ENTERED 64
#define MAX_LISTED 4096
#define MIN_EQUAL_VALUES 22 /* of SKETCH_VALUES */

/* Games load other things between sounds, so a pause ends a burst only if it is long, or if the
 * game has begun to play. */
#define LONG_PAUSE_US 3000000
#define PAUSE_BEFORE_PLAY_US 250000

struct burst {
    LIST_HEAD(, burst_member) members;
    size_t count;
    size_t loaded; /* the count when the loading ended */
    bool unnamed;  /* still loading, or with the caller of bursts_finish */
    streamd_context context;
};

void bursts_add(bursts_t *bursts, burst_member_t *member, uint64_t hash, int64_t now_us)
{
    if (!bursts->loading) {
        bursts->loading = NEW(burst_t);
        bursts->loading->unnamed = true;
    }
    bursts->last_load_us = now_us;
    member->burst = bursts->loading;
    member->hash = hash;
    LIST_INSERT_HEAD(&member->burst->members, member, link);
    member->burst->count++;
}

static void leave_if_deleted(bursts_t *bursts, burst_t *burst, streamd_client *client)
{
    if (burst->context.id && 2 * burst->count <= burst->loaded) {
        streamd_leave(client, burst->context);
        burst->context.id = 0;
        bursts->entered--;
    }
    if (!burst->count && !burst->unnamed)
        free(burst);
}

void bursts_remove(bursts_t *bursts, burst_member_t *member, streamd_client *client)
{
    burst_t *burst = member->burst;
    if (!burst)
        return;
    LIST_REMOVE(member, link);
    member->burst = NULL;
    burst->count--;
    leave_if_deleted(bursts, burst, client);
}

burst_t *bursts_finish(bursts_t *bursts, int64_t now_us, int64_t last_play_us, sketch_t *sketch)
{
    burst_t *burst = bursts->loading;
    int64_t pause_us = last_play_us > bursts->last_load_us ? PAUSE_BEFORE_PLAY_US : LONG_PAUSE_US;
    if (!burst || now_us - bursts->last_load_us < pause_us)
        return NULL;
    bursts->loading = NULL;
    burst->loaded = burst->count;
    if (burst->count < MIN_SOUNDS || bursts->entered == MAX_ENTERED) {
        burst->unnamed = false;
        leave_if_deleted(bursts, burst, NULL);
        return NULL;
    }
    sketch->sounds = burst->count;
    for (uint64_t i = 0; i < SKETCH_VALUES; i++) {
        uint64_t least = UINT64_MAX;
        const burst_member_t *member;
        LIST_FOREACH (member, &burst->members, link)
            least = MIN(least, digest_add(member->hash, i));
        sketch->least[i] = (uint16_t)least;
    }
    return burst;
}

/* A line of the list is a name, and then the values of its sketch. */
static int count_equal_values(const sketch_t *sketch, char *values)
{
    int equal = 0;
    for (int i = 0; i < SKETCH_VALUES; i++)
        equal += strtoul(values, &values, 16) == sketch->least[i];
    return equal;
}

void burst_name(const sketch_t *sketch, const char *folder, bool may_write,
                char name[BURST_NAME_BYTES])
{
    snprintf(name, BURST_NAME_BYTES, "%zu-sounds-%04x%04x", sketch->sounds, sketch->least[0],
             sketch->least[1]);
    char *path = text_format("%s/contexts.txt", folder);
    FILE *list = fopen(path, may_write ? "a+e" : "re");
    free(path);
    if (!list)
        return;
    int best = MIN_EQUAL_VALUES - 1, listed = 0;
    for (char line[256]; listed < MAX_LISTED && fgets(line, sizeof line, list); listed++) {
        size_t length = strspn(line, "0123456789abcdefnosu-");
        int equal =
            length && length < BURST_NAME_BYTES ? count_equal_values(sketch, line + length) : 0;
        if (equal > best) {
            best = equal;
            snprintf(name, BURST_NAME_BYTES, "%.*s", (int)length, line);
        }
    }
    if (best < MIN_EQUAL_VALUES && listed < MAX_LISTED && may_write) {
        fputs(name, list);
        for (int i = 0; i < SKETCH_VALUES; i++)
            fprintf(list, " %04x", sketch->least[i]);
        fputc('\n', list);
    }
    fclose(list);
}

void bursts_enter(bursts_t *bursts, burst_t *burst, const char *name, streamd_client *client)
{
    streamd_context context;
    burst->unnamed = false;
    if (streamd_register_context(client, name, &context) >= 0 &&
        streamd_enter(client, context) >= 0) {
        burst->context = context;
        bursts->entered++;
    }
    leave_if_deleted(bursts, burst, client);
}
