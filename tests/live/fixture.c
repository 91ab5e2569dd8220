#include "tests/live/fixture.h"

static json_t *kept;

static void free_kept(void)
{
    json_decref(kept);
}

const char *ctl_text(const daemon_t *daemon, const char *const *arguments)
{
    outcome_t outcome = daemon_ctl(daemon, arguments);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return outcome.out;
}

static const json_t *keep(json_t *json)
{
    if (!kept) {
        kept = json_array();
        atexit(free_kept);
    }
    json_array_append_new(kept, json);
    return json;
}

const json_t *ctl_json(const daemon_t *daemon, const char *const *arguments)
{
    return keep(daemon_ctl_json(daemon, arguments));
}

const json_t *run_json(const char *const *command)
{
    return keep(process_run_json(command));
}

const json_t *json_at(const json_t *json, const char *path)
{
    for (size_t length; json && *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        json = json_is_array(json)
                   ? json_array_get(json, strtoul(path, NULL, 10))
                   : json_object_get(json, scratch_keep(text_format("%.*s", (int)length, path)));
    }
    return json;
}

double number_at(const json_t *json, const char *path)
{
    cr_assert(json_is_number(json_at(json, path)), "no %s in %s", path, json_dumps(json, 0));
    return json_number_value(json_at(json, path));
}

const char *text_at(const json_t *json, const char *path)
{
    cr_assert(json_is_string(json_at(json, path)), "no %s in %s", path, json_dumps(json, 0));
    return json_string_value(json_at(json, path));
}

static streamd_status acquire(streamd_client *client, const char *name, streamd_latency latency,
                              streamd_handle *handle)
{
    streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_AUTO), .latency = latency};
    streamd_status status = streamd_acquire(client, &use, handle);
    return status < 0 ? status : client_await(client, *handle);
}

streamd_handle hold_ready(streamd_client *client, const char *name, streamd_latency latency)
{
    streamd_handle handle;
    cr_assert_eq(acquire(client, name, latency, &handle), STREAMD_OK, "%s", name);
    return handle;
}

streamd_status use_once(streamd_client *client, const char *name, streamd_latency latency)
{
    streamd_handle handle;
    streamd_status status = acquire(client, name, latency, &handle);
    streamd_release(client, handle);
    return status;
}
