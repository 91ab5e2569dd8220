/* The KTX2 example, on a texture that ktx-parse 2.0.0 wrote: 512 by 512 RGBA8 pixels in 10 levels,
 * where byte i of level n is (i + 7 n) % 251. */
#include "base/memory.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <string.h>

#define EXAMPLE STREAMD_BIN_DIR "/example-ktx2"
#define TEXTURE_ZIP STREAMD_SOURCE_DIR "/tests/client/texture.zip"
#define HEAD_BYTES 32768

TestSuite(ktx2, .timeout = 120);

static daemon_t start(const char *budget)
{
    daemon_t daemon = daemon_start(ARGS("--assets", (TEXTURE_ZIP), "--budget", budget));
    setenv("STREAMD_SOCKET", daemon.socket, 1);
    return daemon;
}

static void expect_levels(outcome_t outcome, unsigned largest)
{
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    size_t at = 0;
    for (size_t level = 10; level-- > largest;)
        for (size_t i = 0, side = 512U >> level; i < 4 * side * side; i++, at++)
            CHECK(at < outcome.out_size && (uint8_t)outcome.out[at] == (i + 7 * level) % 251);
    cr_expect_eq(outcome.out_size, at);
}

Test(ktx2, every_level_streams_through_a_heap_of_a_quarter_of_the_largest)
{
    daemon_t daemon = start("256K");
    expect_levels(process_run(ARGS((EXAMPLE), "rock.ktx2")), 0);
    daemon_stop(&daemon);
}

Test(ktx2, the_second_run_finds_the_small_levels_loaded_and_nothing_else_is_read)
{
    for (int run = 0; run < 2; run++) {
        daemon_t daemon = start("8M");
        outcome_t outcome = process_run(ARGS((EXAMPLE), "rock.ktx2", "3"));
        expect_levels(outcome, 3);
        cr_expect(strstr(outcome.err, run ? "head: in the heap" : "head: loading"));
        cr_expect_eq(daemon_number(&daemon, "bytes_read"), HEAD_BYTES);
        daemon_stop(&daemon);
    }
}

static void expect_refusal(const char *name)
{
    outcome_t outcome = process_run(ARGS((EXAMPLE), name));
    cr_expect(outcome.status == 1 && strstr(outcome.err, "damaged"), "%s", outcome.err);
}

Test(ktx2, a_file_that_is_cut_short_or_is_no_texture_is_refused)
{
    daemon_t daemon = start("8M");
    outcome_t whole = daemon_ctl(&daemon, ARGS("get", "rock.ktx2"));
    scratch_write_blob("assets/noise", 1, 100000);
    expect_refusal("noise");
    const size_t lengths[] = {5, 100, 20000, 50000, whole.out_size - 1};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const char *path = scratch_keep(text_format("assets/cut%zu", i));
        scratch_write(path, whole.out, lengths[i]);
        expect_refusal(path + strlen("assets/"));
    }
    daemon_stop(&daemon);
}
