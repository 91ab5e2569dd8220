#include "tools/simulator/machine.h"

#include "base/memory.h"
#include "daemon/core/heap/table.h"
#include "tools/simulator/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What a turn of the loop takes when the core asks for another at once. */
#define TICK_US 20

typedef struct pending_job {
    core_job_t *job;
    int64_t due_us;
} pending_job_t;

struct machine {
    machine_options_t options;
    core_t *core;
    rule_set_t rules;
    void *table;
    int64_t now_us;

    pending_job_t jobs[CORE_MAX_JOBS]; /* in the order of their submission */
    size_t job_count;
    modelled_device_t device;

    uint64_t *wanted_profiles;
    size_t wanted_count, wanted_capacity;
    bool failed;
    failure_t failure;
};

static void start_job(void *user, core_job_t *job)
{
    machine_t *machine = user;
    job->prepared = true;
    if (job->kind == JOB_OPEN) {
        const asset_format_t *format =
            library_find(machine->options.library, job->name, job->asset_kind);
        job->status = !format                                       ? STREAMD_ERROR_NOT_FOUND
                      : !kind_serves(format->kind, job->asset_kind) ? STREAMD_ERROR_WRONG_KIND
                                                                    : STREAMD_OK;
        job->source = (void *)format;
        job->format = format ? *format : job->format;
        job->format.variant = job->format.sample_rate ? job->variant : VARIANT_EXACT;
    }
    int64_t due_us = job->source ? modelled_device_serve(&machine->device, job, machine->now_us)
                                 : machine->now_us;
    job->elapsed_us = due_us - machine->now_us;
    machine->jobs[machine->job_count++] = (pending_job_t){job, due_us};
}

static void close_source(void *user, void *source)
{
    (void)user, (void)source;
}

static void request_profile(void *user, uint64_t context)
{
    machine_t *machine = user;
    RESERVE(machine->wanted_profiles, machine->wanted_capacity, machine->wanted_count + 1);
    machine->wanted_profiles[machine->wanted_count++] = context;
}

static void read_cursor(void *user, void *token, core_cursor_t *cursor)
{
    machine_t *machine = user;
    machine->options.read_cursor(machine->options.user, token, cursor);
}

static void refuse(void *user, void *token, streamd_status status)
{
    machine_t *machine = user;
    machine->options.refuse(machine->options.user, token, status);
}

static bool find_head(void *user, uint64_t asset, variant_t variant, head_record_t *record)
{
    return modelled_heads_find(((machine_t *)user)->options.heads, asset, variant, record);
}

static void offer_to_rules(const char *name, void *user)
{
    machine_t *machine = user;
    streamd_status status;
    if (rule_expects(rule_set_apply(&machine->rules, name)))
        core_asset(machine->core, name, &status);
}

machine_t *machine_create(const machine_options_t *options)
{
    machine_t *machine = NEW(machine_t);
    machine->options = *options;
    machine->device.model = options->device;
    machine->table = memory_zeroed(1, table_bytes_for(options->budget));
    core_options_t core = {.host = {machine, start_job, close_source, request_profile, read_cursor,
                                    .refuse = refuse,
                                    .find_head = options->heads ? find_head : NULL},
                           .heap_bytes = options->budget,
                           .table = machine->table,
                           .latencies = options->latencies,
                           .policy = options->policy,
                           .features_off = options->features_off,
                           .store = options->store};
    machine->core = core_create(&core, 0);
    if (options->rule_count && options->policy == POLICY_LEARNED) {
        core_set_rules(machine->core, options->rules, options->rule_count);
        rule_set_replace(&machine->rules, options->rules, options->rule_count);
        library_each_name(options->library, offer_to_rules, machine);
    }
    core_set_game_connected(machine->core, true);
    return machine;
}

bool machine_destroy(machine_t *machine, failure_t *failure)
{
    bool failed = machine->failed;
    if (failed)
        *failure = machine->failure;
    core_destroy(machine->core);
    rule_set_clear(&machine->rules);
    free(machine->table);
    free(machine->wanted_profiles);
    free(machine);
    return !failed;
}

core_t *machine_core(machine_t *machine)
{
    return machine->core;
}

static void give_profiles(machine_t *machine)
{
    /* Machines on other threads share the stores. */
    static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
    /* One profile can make the core ask for its successors'. */
    for (size_t i = 0; i < machine->wanted_count; i++) {
        uint64_t context = machine->wanted_profiles[i];
        pthread_mutex_lock(&reading);
        profile_t *profile =
            context ? profile_read(&machine->options.statistics, context, &machine->failure)
                    : profile_copy(machine->options.all_contexts);
        pthread_mutex_unlock(&reading);
        machine->failed |= !profile;
        if (profile) {
            if (machine->options.declarations)
                declarations_extend(machine->options.declarations, profile);
            library_trust(machine->options.library, profile);
            core_give_profile(machine->core, profile);
        }
    }
    machine->wanted_count = 0;
}

void machine_advance(machine_t *machine, int64_t now_us)
{
    machine->now_us = now_us;
    core_set_time(machine->core, now_us);
    size_t kept = 0;
    for (size_t i = 0; i < machine->job_count; i++)
        if (machine->jobs[i].due_us <= now_us)
            core_finish_job(machine->core, machine->jobs[i].job);
        else
            machine->jobs[kept++] = machine->jobs[i];
    machine->job_count = kept;
}

int64_t machine_tick(machine_t *machine)
{
    give_profiles(machine);
    int64_t next_us = core_tick(machine->core, machine->now_us);
    for (size_t i = 0; i < machine->job_count; i++)
        next_us = machine->jobs[i].due_us < next_us ? machine->jobs[i].due_us : next_us;
    return next_us <= machine->now_us || machine->wanted_count ? machine->now_us + TICK_US
                                                               : next_us;
}
