#include "base/memory.h"
#include "tests/report/browser.h"
#include "tests/stats/fixture.h"
#include "tests/support/daemon.h"

#include <criterion/criterion.h>
#include <unistd.h>

#define HEADER "time_ms,event,context,asset,latency,x,y,z,dx,dy,dz\n"
#define REPORT(...) ARGS(program, "report", "--db", db, "-o", page, __VA_ARGS__)

/* What a script gives in the page: all of it, or a part. */
#define EXPECT(script, expected) expect_text(script, expected, true, __LINE__)
#define EXPECT_WITHIN(script, expected) expect_text(script, expected, false, __LINE__)

static const char program[] = STREAMCTL;
static const char *db;
static const char *page;
static browser_t browser;

/* A tall box of low latency at the left of the world, and two small ones, over two contexts. */
static const char match[] = HEADER "0,enter,cave\n"
                                   "1000,use,,sfx/drip.wav,low,-40,0,0,2,20,2\n"
                                   "2000,use,,sfx/drip.wav,low,-40,0,0,2,20,2\n"
                                   "3000,use,,sfx/drip.wav,low,-40,0,0,2,20,2\n"
                                   "4000,use,,sfx/bat10.wav,med,0,0,30,3,3,3\n"
                                   "9000,leave,cave\n"
                                   "9000,enter,lake\n"
                                   "10000,use,,sfx/bat10.wav,med,0,0,30,3,3,3\n"
                                   "11000,use,,sfx/bat9.wav,high,40,0,-30,3,3,3\n"
                                   "12000,leave,lake\n";

static const char catalog[] = "asset,bytes,duration_ms\n"
                              "sfx/drip.wav,10240,100\n"
                              "sfx/bat10.wav,20480,200\n"
                              "sfx/bat9.wav,30720,300\n"
                              "music/unheard.ogg,40960,400\n";

static void set_up(void)
{
    db = scratch_path("stats.db");
    page = scratch_path("report.html");
}

static void tear_down(void)
{
    browser_close(&browser);
}

TestSuite(report, .init = set_up, .fini = tear_down);

static void succeed(const char *const *arguments)
{
    outcome_t outcome = process_run(arguments);
    cr_assert(outcome.status == 0, "%s", outcome.err);
}

static void import(const char *trace)
{
    succeed(ARGS(program, "import", "--db", db, scratch_write_text("trace.csv", trace)));
}

static void open_page(const char *flag)
{
    if (!browser_is_installed())
        cr_skip("chromium is not on PATH");
    browser = browser_open(page, flag);
}

static void run(const char *script)
{
    browser_eval(&browser, script);
}

static void expect_text(const char *script, const char *expected, bool whole, int line)
{
    const char *text = browser_eval(&browser, script);
    cr_expect(whole ? !strcmp(text, expected) : strstr(text, expected) != NULL,
              "line %d: got '%s', not '%s'", line, text, expected);
}

Test(report, shows_the_figures_in_tables_that_sort_and_search)
{
    import(match);
    succeed(REPORT("--catalog", scratch_write_text("catalog.csv", catalog)));
    open_page(NULL);
    EXPECT_WITHIN("probe.text('#late')", "has not been measured");
    EXPECT("probe.text('#memory .figure')", "100.0 KiB");
    EXPECT("probe.column('memory', 'Context')", "lake|cave");
    EXPECT("probe.column('memory', 'Needs')", "50.0 KiB|30.0 KiB");
    EXPECT("probe.column('memory', 'Share')", "50%|30%");
    EXPECT_WITHIN("probe.text('#latency')", "Uses3 · 50%2 · 33%1 · 17%");
    EXPECT_WITHIN("probe.column('lists', 'Asset')", "sfx/drip.wav");
    EXPECT("probe.column('unused', 'Asset')", "music/unheard.ogg");
    EXPECT("['From', 'To', 'Times'].map(each => probe.column('transitions', each))", "cave,lake,1");

    EXPECT("probe.column('assets', 'Uses')", "3|2|1");
    run("probe.heading('assets', 'Asset').firstChild.focus()");
    browser_press(&browser, "Enter");
    EXPECT("probe.column('assets', 'Asset')", "sfx/bat9.wav|sfx/bat10.wav|sfx/drip.wav");
    browser_press(&browser, "Enter");
    EXPECT("probe.column('assets', 'Asset')", "sfx/drip.wav|sfx/bat10.wav|sfx/bat9.wav");
    run("probe.sort('assets', 'Size'), probe.search('assets', 'SFX\\\\bat wav')");
    EXPECT("probe.column('assets', 'Size')", "30.0 KiB|20.0 KiB");
    run("probe.choose('assets', 'cave')");
    EXPECT("probe.column('assets', 'Uses')", "1");
    run("probe.search('assets', 'nothing')");
    EXPECT("probe.text('#assets tbody')", "Nothing matches the search.");
    EXPECT("document.documentElement.scrollWidth <= innerWidth", "true");
}

Test(report, lists_the_compact_sounds_as_the_cache_command_does)
{
    scratch_write_wav("assets/sfx/drip.wav", 1, 5000, 1, 8000);
    scratch_write_wav("assets/sfx/bat9.wav", 2, 300, 2, 8000);
    import(match);
    daemon_t daemon = daemon_start(ARGS("--store", "compact"));
    json_t *fill = daemon_ctl_json(&daemon, ARGS("cache"));
    cr_assert_eq(daemon_ctl(&daemon, ARGS("report", "-o", page)).status, 0);
    daemon_stop(&daemon);
    const char *names[2];
    double ratios[2];
    cr_assert(!json_unpack(fill, "{s[{ss sf}{ss sf}!]}", "worst", "asset", &names[0], "snr_db",
                           &ratios[0], "asset", &names[1], "snr_db", &ratios[1]));
    open_page(NULL);
    EXPECT("probe.column('compact', 'Asset')",
           scratch_keep(text_format("%s|%s", names[0], names[1])));
    EXPECT("probe.column('compact', 'Signal to noise')",
           scratch_keep(text_format("%.1f dB|%.1f dB", ratios[0], ratios[1])));
    json_decref(fill);
}

Test(report, shows_the_peak_of_memory_outside_the_heap_after_a_merge)
{
    scratch_write_blob("assets/a.bin", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_report_memory(client, STREAMD_KIND_TERRAIN, 3 << 20, 5 << 20);
    streamd_report_memory(client, STREAMD_KIND_ANIMATION, 1 << 20, 0);
    streamd_handle handle;
    streamd_acquire(client, &(streamd_use){.asset = client_asset(client, "a.bin", 0)}, &handle);
    cr_assert_eq(client_await(client, handle), STREAMD_OK);
    streamd_report_memory(client, STREAMD_KIND_TERRAIN, -(3 << 20), -(5 << 20));
    streamd_close(client);
    daemon_stop(&daemon);
    db = scratch_path("merged.db");
    succeed(ARGS(program, "merge", "--db", db, daemon.db));
    succeed(REPORT("--budget", "8M"));
    open_page(NULL);
    EXPECT_WITHIN("probe.text('#memory .outside')",
                  "in the game4.0 MiBanimation 1.0 MiB, terrain 3.0 MiB");
    EXPECT_WITHIN("probe.text('#memory .outside')", "GPU5.0 MiBterrain 5.0 MiBWith the budget17.0");
}

Test(report, searches_by_glob)
{
    import(match);
    succeed(REPORT("--json"));
    open_page(NULL);
    const char *const cases[][2] = {
        {"SFX/bat*", "sfx/bat10.wav|sfx/bat9.wav"}, {"*/bat?.wav", "sfx/bat9.wav"},
        {"*[!0-9].wav low", "sfx/drip.wav"},        {"'sfx/d*'", "sfx/drip.wav"},
        {"bat*", "Nothing matches the search."},    {"*[z-a](", "Nothing matches the search."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run(scratch_keep(text_format("probe.search('assets', \"%s\")", cases[i][0])));
        EXPECT("probe.column('assets', 'Asset')", cases[i][1]);
    }
}

Test(report, fits_narrow_windows)
{
    import(match);
    succeed(REPORT("--catalog", scratch_write_text("catalog.csv", catalog)));
    open_page(NULL);
    static const int widths[] = {1280, 960, 800, 390};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        browser_send(&browser, "Emulation.setDeviceMetricsOverride", "{si si si sb}", "width",
                     widths[i], "height", 800, "deviceScaleFactor", 1, "mobile", false);
        EXPECT("probe.cramped()", "");
    }
}

Test(report, keeps_the_reader_s_place)
{
    const char *trace = match;
    for (int i = 0; i < 10; i++)
        trace = scratch_keep(text_format("%s2000%d,use,zone%d,sfx/bat10.wav\n", trace, i, i));
    import(trace);
    succeed(REPORT("--json"));
    open_page(NULL);
    run("probe.one('#memory').scrollIntoView(), probe.frames().then(() => window.before = "
        "scrollY)");
    run("probe.one('#memory td button').click()");
    EXPECT("[location.hash, scrollY > before]", "#assets,true");
    run("new Promise(done => (onpopstate = done, history.back())).then(probe.frames)");
    EXPECT("scrollY - before", "0");

    run("probe.choose('assets', 'All contexts'), probe.one('#assets td button').click()");
    run("probe.one('dialog .contexts + button').click()");
    EXPECT("probe.one('dialog .contexts').children.length", "12");
    run("probe.one('dialog').close()");

    run("probe.choose('space', 'lake'), probe.search('space', 'bat10')");
    run("probe.one('#space td button').focus()");
    browser_press(&browser, "Enter");
    EXPECT("document.activeElement.id", "canvas");
    EXPECT_WITHIN("probe.text('#picked .tools')", "1 use in lake");
    browser_press(&browser, "Escape");
    EXPECT("document.activeElement.textContent", "sfx/bat10.wav");
}

Test(report, draws_orbits_and_picks_boxes)
{
    import(match);
    succeed(REPORT("--title", "Caves"));
    open_page(NULL);
    EXPECT("probe.takeDraws()", "drawArraysInstanced of 3");
    EXPECT("probe.find('low').then(([, , width, height]) => height > 2 * width)", "true");
    run("probe.choose('space', 'Z')");
    EXPECT("probe.find('low').then(([, , width, height]) => height < width)", "true");

    browser_drag(&browser, "probe.find('med')", 0, 0);
    EXPECT("probe.text('#picked .name')", "sfx/bat10.wav");
    EXPECT("probe.text('#space tr[aria-current=true] td')", "sfx/bat10.wav");
    EXPECT("probe.text('#assets tr[aria-current=true] td')", "sfx/bat10.wav");

    run("probe.find('high').then(found => window.before = found)");
    browser_drag(&browser, "before", 60, 20);
    EXPECT("probe.find('high').then(now => Math.abs(now[0] - before[0]) > 5)", "true");
    EXPECT("probe.text('#picked .name')", "sfx/bat10.wav");
    browser_drag(&browser, "probe.find('high')", 0, 0);
    EXPECT("probe.text('#picked .name')", "sfx/bat9.wav");

    run("probe.find('low').then(found => window.before = found)");
    browser_scroll(&browser, "before", 400);
    EXPECT("probe.find('low').then(now => now[2] < 0.8 * before[2])", "true");
    browser_press(&browser, "Escape");
    EXPECT("probe.one('#picked .name')", "null");
    EXPECT("probe.takeDraws()", "drawArraysInstanced of 3");

    run("probe.choose('space', 'lake')");
    EXPECT("probe.takeDraws()", "drawArraysInstanced of 2");
    EXPECT("probe.find('low')", "");
    EXPECT("probe.takeDraws()", "");
}

Test(report, pages_and_draws_100000_boxes)
{
    tally_t *tally = tally_create(NULL, NULL);
    for (unsigned i = 0; i < 100000; i++) {
        char name[32];
        snprintf(name, sizeof name, "%u.wav", i);
        unsigned row = i / 400;
        float x = (float)(i % 400);
        tally_use_t use = use_of(name, i == 77777 ? 2 : 1, 0);
        use.box = &(streamd_box){{x, 0, (float)row}, {x + 0.5F, 1, (float)row + 0.5F}};
        tally_use(tally, &use);
    }
    batch_t batch = tally_end_run(tally, 1000000);
    store_t *store = open_store("stats.db");
    cr_assert(runs_add(store, &batch, &(failure_t){""}));
    store_close(store);
    batch_clear(&batch);
    tally_destroy(tally);

    succeed(REPORT("--budget", "1M"));
    open_page(NULL);
    EXPECT("probe.text('#assets td')", "77777.wav");
    run("probe.one('#assets .button:enabled').click()");
    EXPECT("probe.text('#assets [role=status]')", "13–24 of 100,000");
    EXPECT("document.querySelectorAll('*').length < 2000", "true");
    EXPECT("probeDraws.length", "0");
    EXPECT("probe.takeDraws()", "drawArraysInstanced of 100000");
    EXPECT("probe.find('high').then(([, , width]) => width > 300)", "true");
}

Test(report, leads_with_what_was_late_in_a_running_daemon)
{
    scratch_write_wav("assets/big boom.wav", 1, 4096, 1, 22050);
    scratch_write_wav("assets/unheard.wav", 2, 1024, 1, 22050);
    scratch_write_text("assets/readme.txt", "not an asset");
    daemon_t daemon = daemon_start(
        ARGS("--device", "disc", "--budget", "2M", "--record", scratch_path("traces")));
    const char *trace = scratch_write_text("trace.csv", HEADER "0,enter,cave\n"
                                                               "1500,use,,big boom.wav,low\n");
    cr_assert_eq(daemon_ctl(&daemon, ARGS("replay", trace)).status, 0);
    WAIT_UNTIL(strstr(daemon_log(&daemon), "recorded "));
    cr_assert_eq(daemon_ctl(&daemon, ARGS("report", "-o", page)).status, 0);
    daemon_stop(&daemon);

    open_page(NULL);
    EXPECT("probe.text('main .summary-line')", "1 of 1 use was late in the latest run (100%)");
    EXPECT_WITHIN("probe.text('#late .first')", "Never seen: nothing expected it");
    EXPECT_WITHIN("probe.text('#late .steps')", "From 1 late to 0. Not checked on another run");
    EXPECT_WITHIN("probe.text('#late .steps code')", daemon.db);
    EXPECT_WITHIN("probe.text('#late .first')", "Late in its only use");
    EXPECT("Math.max(...Array.from({length: 70}, (_, i) => {"
           "  probe.one('#late .steps code').style.width = `${40 + 5 * i}px`;"
           "  return probe.one('#late .steps .flag').getClientRects().length;"
           "}))",
           "1");
    EXPECT("probe.column('late', 'Cause')", "never seen");
    EXPECT_WITHIN("probe.text('#memory')", "Budget2.0 MiB");
    EXPECT("probe.column('unused', 'Asset')", "unheard.wav");
    EXPECT_WITHIN("probe.text('#unused')", "1 file of types");
    EXPECT_WITHIN("probe.text('#space')", "No use has had a position");
    run("probe.one('#late td button').click()");
    EXPECT_WITHIN("probe.text('dialog[open]')", "cave1 late of 1 use");
}

Test(report, keeps_names_as_text_and_makes_no_requests)
{
    import(HEADER "0,enter,<img src=x onerror=alert(1)>\n"
                  "1,use,,a</script><script>window.ran=1</script>,low,1,2,3\n"
                  "2,use,,b<!--<script>{{data}},low,1,2,3\n"
                  "3,use,,\"c'\"\"&amp;\033[2J\",low,1,2,3\n"
                  "4,use,,d=1+1 é,low,1,2,3\n");
    succeed(REPORT("--title", "</title><b>\xff"));
    open_page(NULL);
    run("probe.sort('assets', 'Asset'), probe.one('#assets td button').click()");
    EXPECT("probe.column('assets', 'Asset')", "a</script><script>window.ran=1</script>|"
                                              "b<!--<script>{{data}}|c'\"&amp;\\x1b[2J|d=1+1 é");
    EXPECT_WITHIN("probe.text('dialog')", "<img src=x onerror=alert(1)>");
    EXPECT("document.title", "</title><b>\\xff: streaming report");
    EXPECT("[window.ran, document.images.length]", ",0");
    EXPECT("probe.takeDraws()", "drawArraysInstanced of 4");
    cr_expect_eq(browser.requests, 1);

    browser.allows_errors = true;
    EXPECT("fetch('data:,').then(() => 'allowed', () => 'refused')", "refused");
}

Test(report, says_what_it_lacks)
{
    import(match);
    succeed(REPORT("--device", "ssd", "--lists", "1"));
    open_page("--disable-webgl2");
    EXPECT_WITHIN("probe.text('#lists')", "The page has the lists of 1 of the");
    EXPECT_WITHIN("probe.one('#stage').innerText", "needs WebGL 2");
    EXPECT("probe.column('space', 'Uses')", "3|2|1");
    EXPECT("probe.column('memory', 'Needs')", "~128.0 KiB|~128.0 KiB");
    EXPECT("probe.column('memory', 'Share')", "~67%|~67%");
    EXPECT_WITHIN("probe.text('#memory')", "is a guess");
    EXPECT_WITHIN("probe.text('#memory')", "give yours with --budget");
    EXPECT_WITHIN("probe.text('#unused')", "--assets");
}

Test(report, of_an_empty_database_says_how_to_begin)
{
    store_close(open_store("stats.db"));
    succeed(REPORT("--catalog", scratch_write_text("catalog.csv", catalog)));
    open_page(NULL);
    EXPECT("probe.one('#unused table')", "null");
    EXPECT("probe.text('.summary-line')", "Nothing has been recorded yet");
    EXPECT("document.querySelectorAll('section > .notice').length", "8");
}

static void expect_refusal(const char *const *arguments, int status, const char *message)
{
    outcome_t outcome = process_run(arguments);
    cr_expect_eq(outcome.status, status);
    cr_expect(strstr(outcome.err, message), "%s", outcome.err);
}

Test(report, refuses_mistakes_and_loses_nothing)
{
    import(match);
    uint64_t before = fingerprint(db);
    expect_refusal(ARGS(program, "report", "--db", db), 2, "-o FILE");
    expect_refusal(REPORT("--context", "cafe"), 1, "did you mean 'cave'?");
    cr_expect_neq(access(page, F_OK), 0);
    expect_refusal(REPORT("-o", db), 1, "is not a web page");
    expect_refusal(REPORT("-o", scratch_keep(text_format("%s/in/report.html", page))), 1,
                   "cannot write");
    succeed(REPORT("--context", "CAVE"));
    succeed(REPORT("--context", "lake"));
    cr_expect_eq(fingerprint(db), before);
}
