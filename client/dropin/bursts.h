/* Infers contexts from the bursts in which a game loads sounds. A burst's context is entered when
 * the loading ends, and left when half of its sounds have been deleted. A later burst with mostly
 * the same sounds, in any order and any run, is the same context.
 *
 * One thread at a time, except for burst_name. */
#ifndef STREAMD_DROPIN_BURSTS_H
#define STREAMD_DROPIN_BURSTS_H

#include <streamd/streamd.h>

#include <sys/queue.h>

#define SKETCH_VALUES 32
#define BURST_NAME_BYTES 48

typedef struct burst burst_t;

/* A part of each sound. Zeroed, it is in no burst. */
typedef struct burst_member {
    burst_t *burst;
    uint64_t hash;
    LIST_ENTRY(burst_member) link;
} burst_member_t;

typedef struct bursts {
    burst_t *loading; /* NULL between bursts */
    int64_t last_load_us;
    size_t entered;
} bursts_t;

/* A MinHash: the share of equal values in two sketches estimates that of common sounds. */
typedef struct sketch {
    uint16_t least[SKETCH_VALUES];
    size_t sounds;
} sketch_t;

void bursts_add(bursts_t *bursts, burst_member_t *member, uint64_t hash, int64_t now_us);
void bursts_remove(bursts_t *bursts, burst_member_t *member, streamd_client *client);

/* Ends the burst if the loading has paused for long enough. If it is worth a context, returns it
 * with its sketch, and the caller must pass it to bursts_enter. */
burst_t *bursts_finish(bursts_t *bursts, int64_t now_us, int64_t last_play_us, sketch_t *sketch);

/* Finds the most similar burst in the folder's list, or adds this one. Any thread; blocks. */
void burst_name(const sketch_t *sketch, const char *folder, bool may_write,
                char name[BURST_NAME_BYTES]);

void bursts_enter(bursts_t *bursts, burst_t *burst, const char *name, streamd_client *client);

#endif
