/* Time here is only ever bounded from below, or from above by a seek of a whole minute. */
#include "daemon/assets/device.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <pthread.h>

#define MINUTE_US 60000000

static const device_model_t slow = {"slow", .seek_us = 30000, .bytes_per_second = 2000000};
static const device_model_t stuck = {"stuck", .seek_us = MINUTE_US, .bytes_per_second = 1000000};

Test(devices, a_read_that_continues_the_last_pays_only_for_its_bytes)
{
    device_t *device = device_create(&stuck);
    int64_t began = clock_now_us();
    device_charge(device, (device_read_t){1, DEVICE_HEADER, 0, 1, began - MINUTE_US});
    device_charge(device, (device_read_t){1, 0, 500, 10000, began});
    device_charge(device, (device_read_t){2, 0, 500, 0, began});
    device_charge(device, (device_read_t){1, 500, 900, 0, began});
    device_charge(device, (device_read_t){1, 900, 1000, 10000, began});
    cr_expect_geq(clock_now_us() - began, 20000);
    cr_expect_lt(clock_now_us() - began, MINUTE_US);
    device_destroy(device);
}

static void *load_blob(void *assets)
{
    CHECK(serves_pattern(assets, "blob", 1, 20000));
    return NULL;
}

Test(devices, reads_take_turns)
{
    scratch_write_blob("root/blob", 1, 20000);
    assets_t *assets = start((assets_options_t){.device = &slow});
    int64_t began = clock_now_us();
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, load_blob, assets));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    cr_expect_geq(clock_now_us() - began, 3 * (30000 + 10000));

    opened_t blob = must_open(assets, "blob", STREAMD_KIND_BLOB);
    cr_expect_not(assets_try_read(assets, blob.source, 0, &(struct iovec){(char[1]){0}, 1}, 1));
    source_close(blob.source);
    assets_destroy(assets);
}

Test(devices, what_is_prepared_comes_from_the_caches_device_alone)
{
    const device_model_t quick = {"quick", .seek_us = 1, .bytes_per_second = 1000000000};
    scratch_write_blob("root/blob", 1, 20000);
    scratch_write_wav("root/a.wav", 2, 10000, 1, RATE);
    assets_t *assets = start((assets_options_t){.device = &slow, .cache_device = &quick});
    int64_t began = clock_now_us();
    opened_t blob = must_open(assets, "blob", STREAMD_KIND_AUTO);
    cr_expect_eq(prepare_all(blob), 1);
    cr_expect(serves_pattern(assets, "a.wav", 2, 20000));
    cr_expect_geq(clock_now_us() - began, 2 * (30000 + 10000), "filling pays for the source");
    source_close(blob.source);
    assets_destroy(assets);

    assets = start((assets_options_t){.device = &stuck, .cache_device = &slow});
    began = clock_now_us();
    cr_expect(serves_pattern(assets, "blob", 1, 20000) &&
              serves_pattern(assets, "a.wav", 2, 20000));
    cr_expect_geq(clock_now_us() - began, 2 * (30000 + 10000));
    cr_expect_lt(clock_now_us() - began, MINUTE_US);
    assets_destroy(assets);
}
