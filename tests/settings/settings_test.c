/* Settings files as people save and mistype them. */
#include "base/memory.h"
#include "daemon/settings/settings.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <string.h>

#define NBSP "\xc2\xa0"

static settings_t settings;
static failure_t failure;

static bool read_bytes(const char *text, size_t size)
{
    settings_free(&settings);
    settings = settings_default();
    return settings_read(&settings, scratch_write("game/s.ini", text, size), &failure);
}

static bool read_text(const char *text)
{
    return read_bytes(text, strlen(text));
}

static void tear_down(void)
{
    settings_free(&settings);
}

TestSuite(settings, .fini = tear_down);

Test(settings, every_way_of_saving_a_file_reads_the_same)
{
    static const char *const files[] = {
        "[streamd]\nbudget = 1.5M\nlow-ms = 15\nassets = my data\n[rules]\nui/* = low, always\n",
        "\xef\xbb\xbf[streamd]\r\nbudget=1.5M\r\nlow-ms=15\r\nassets=my data\r\n[rules]\r\n"
        "ui/*=low,always",
        "budget = 1536K\rlow-ms = 15\rassets = my data\rrule = ui/*=low,always\r",
        "My game: audio\n\n\n[ Rules ]\nui/* = LOW;Always\n\n[STREAMD]\nASSETS = \"my data\"\n"
        "Low_MS: 15 ms\nBudget = 1,5 MiB\n",
        "=== My game ===\n  budget\t= 1.5m ; was 2M\n    low-ms = 15 # for guns\n"
        "assets = 'my data'\n[rules]\n; ui/* = high ; never\nui/* = low always ; always, please\n",
        "budget" NBSP "=" NBSP NBSP "1.5M" NBSP "\n" NBSP "low-ms = 15\nassets =" NBSP "my data\n"
        "[rules]" NBSP "\nui/* = low," NBSP "always\n"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        cr_assert(read_text(files[i]), "file %zu: %s", i, failure.text);
        cr_expect(settings.budget == 1536 << 10 && settings.latencies.low_ms == 15, "file %zu", i);
        cr_assert(settings.root_count == 1 && settings.rule_count == 1, "file %zu", i);
        cr_expect(strstr(settings.roots[0], "/game/my data"), "%s", settings.roots[0]);
        const rule_t *rule = settings.rules;
        cr_expect(!strcmp(rule->glob, "ui/*") && rule->latency == STREAMD_LATENCY_LOW &&
                      rule->residency == RESIDENCY_ALWAYS,
                  "file %zu", i);
    }
}

Test(settings, a_path_is_kept_whole)
{
    char path[4000] = "/a" NBSP "b#c;d=e/";
    memset(path + strlen(path), 'x', sizeof path - strlen(path) - 1);
    cr_assert(read_text(scratch_keep(text_format("db = %s\nbudget = 1M\n", path))));
    cr_expect_str_eq(settings.db, path);
    cr_expect_eq(settings.budget, 1 << 20);
}

Test(settings, a_mistake_names_its_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"\n\nbudjet = 1M\n", "s.ini:3: there is no setting 'budjet'; did you mean 'budget'?"},
        {"Title\r\nbudget = lots\r\n", "s.ini:2: budget: 'lots' is not a size"},
        {"budget = 1,024K\n", "s.ini:1: budget: '1,024K' is not a size"},
        {"budget = 1K\n", "s.ini:1: budget: '1K' is out of range"},
        {"budget 4M\n", "s.ini:1: expected 'name = value'"},
        {"watch = on\ndevice =\n", "s.ini:2: device has no value"},
        {"store = small\n", "s.ini:1: store: 'small' is neither compact nor exact"},
        {"[rules\n", "s.ini:1: expected 'name = value'"},
        {"low-ms = 1.000\n", "s.ini:1: low-ms: '1.000' is not a time"},
        {"[rule]\nui/* = low\n", "s.ini:2: 'ui/*' looks like a rule: put it under [rules]"},
        {"[rules]\nui/* = low ; always\n", "s.ini:2: ' ;' starts a comment"},
        {"[rules]\nui/* = low, high\n", "s.ini:2: 'high' contradicts"},
        {"[rules]\nui/* = soon\n", "s.ini:2: 'soon' is not low"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect(!read_text(cases[i][0]), "%s", cases[i][0]);
        cr_expect(strstr(failure.text, cases[i][1]), "%s", failure.text);
    }
    cr_expect(!read_bytes("\xff\xfe[\0s\0", 6) && strstr(failure.text, "save it as UTF-8"));
    cr_expect(!read_text(scratch_keep(text_format("\ndb = %9000s", "x"))) &&
              strstr(failure.text, "s.ini:2: the line is over"));
}

Test(settings, the_example_file_shows_every_setting_and_changes_none)
{
    const char *example = scratch_keep(file_read(STREAMD_SOURCE_DIR "/config/streamd.ini", NULL));
    cr_assert(read_text(example), "%s", failure.text);
    cr_expect(settings.budget == settings_default().budget && !settings.rule_count);
    for (const setting_t *setting = setting_table; setting->name; setting++)
        cr_expect(!strcmp(setting->name, "rule") ||
                      strstr(example, scratch_keep(text_format("\n; %s = ", setting->name))),
                  "%s", setting->name);
}
