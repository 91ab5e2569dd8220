/* The core decides what is in the heap. It has no threads, clock, files, sockets or SQL: events and
 * the time go in, and jobs come out. The daemon and the simulator are its two hosts.
 *
 * Every call is for one thread, and none blocks. After any event, the host calls core_tick.
 *
 * When memory runs out, a call that makes something returns NULL, and a hold whose load cannot go
 * on is refused with ERROR_NO_MEMORY. The planner leaves out what it has no memory for, until
 * core_plan_again. Nothing that ends or frees something allocates. */
#ifndef STREAMD_CORE_CORE_H
#define STREAMD_CORE_CORE_H

#include "daemon/core/types/host.h"
#include "daemon/core/types/profile.h"

typedef struct core core_t;
typedef struct hold core_hold_t;
typedef struct context core_context_t;

typedef struct core_options {
    core_host_t host;
    void *heap; /* NULL in a simulation: blocks then have places, but no bytes */
    uint64_t heap_bytes;
    void *table; /* table_bytes_for(heap_bytes) of zeros */
    uint32_t first_serial;
    latency_classes_t latencies;
    core_policy_t policy;
    unsigned features_off;
    streamd_store store; /* for sounds that no rule speaks of; DEFAULT is exact */
} core_options_t;

core_t *core_create(const core_options_t *options, int64_t now_us);

/* No job may be running. Closes every source, and frees the jobs that were never finished. */
void core_destroy(core_t *core);

/* Does a bounded amount of work, and returns when it next wants to be called: maybe at once, maybe
 * CORE_NEVER. The other calls take the time from the last core_set_time or core_tick. */
int64_t core_tick(core_t *core, int64_t now_us);
void core_set_time(core_t *core, int64_t now_us);

void core_finish_job(core_t *core, core_job_t *finished);

/* Call before a client is given the table. One of release 1.0 is not `extended`: it needs the full
 * indexes, and reads only exact sounds. The planner loads for the latest `tracked` client. */
void core_note_client(core_t *core, bool extended, bool tracked);

/* ---- Assets ---- */

/* Finds or adds an asset, which lives at least until core_forget_names. NULL, with a status, if its
 * ID is another name's or there are too many. The name must be valid. */
core_asset_t *core_asset(core_t *core, const char *name, streamd_status *status);
core_asset_t *core_find_asset(const core_t *core, uint64_t id);
uint64_t core_asset_id(const core_asset_t *asset);
const char *core_asset_name(const core_asset_t *asset);

/* Gives the name as a game spells it. The statistics may have another spelling, which a root of
 * callbacks need not know. */
void core_respell_asset(core_t *core, core_asset_t *asset, const char *name);

/* A host that calls core_forget_names keeps the assets that it points to. */
void core_keep_asset(core_asset_t *asset);
void core_drop_asset(core_t *core, core_asset_t *asset);

/* Whether its last open found no file. */
bool core_asset_is_missing(const core_asset_t *asset);

/* Frees some assets that are not kept and have no file, once there are many. While the result is
 * true, names may have gone, and it wants to be called again. */
bool core_forget_names(core_t *core);

/* The file has changed, appeared or gone. What is bound to the old bytes keeps them. */
void core_asset_changed(core_t *core, core_asset_t *asset);

/* Any file may have. */
void core_all_assets_changed(core_t *core);

/* ---- Holds ---- */

core_hold_t *core_open_hold(core_t *core, const core_hold_request_t *request);
void core_close_hold(core_t *core, core_hold_t *hold);

/* A cursor has sought or changed its motion, or the hold's binding has changed. */
void core_review_hold(core_t *core, core_hold_t *hold);

/* A cursor has been waiting since a seek, or has run dry in mid-play. */
void core_hold_waits(core_t *core, core_hold_t *hold, int64_t since_us);
void core_hold_ran_dry(core_t *core, core_hold_t *hold);

/* ---- What the planner learns from ---- */

/* The planner loads ahead only while a game is there. */
void core_set_game_connected(core_t *core, bool connected);

void core_note_use(core_t *core, core_asset_t *asset, latency_t latency, uint32_t count);
/* Starts to fetch from memory what core_note_use is about to touch. */
void core_prefetch_asset(const core_asset_t *asset);

void core_set_viewer(core_t *core, const float position[3]);

/* Entries nest. The context stays valid until its leave. */
core_context_t *core_enter(core_t *core, uint64_t id);
void core_leave(core_t *core, core_context_t *context);
void core_hint(core_t *core, uint64_t id, int64_t due_us);

/* Takes the profile over. */
void core_give_profile(core_t *core, profile_t *profile);

/* Makes up for whatever was left out while memory was short, profiles that never came included. */
void core_plan_again(core_t *core);

/* The statistics have changed behind the core's back: it asks for its profiles again. */
void core_refresh_profiles(core_t *core);

/* The profiles that `lacks` picks, by context, lack something. The core asks for each again when it
 * is needed, and its context's progress waits for the next one that is given. */
void core_outdate_profiles(core_t *core, bool (*lacks)(void *user, uint64_t context), void *user);

/* Copies the rules. Files that they match and that nobody has used yet are made known through
 * core_asset. */
void core_set_rules(core_t *core, const rule_t *rules, size_t count);

/* Between one granule and the heap's size. What is held stays until it is released. */
void core_set_budget(core_t *core, uint64_t bytes);

#endif
