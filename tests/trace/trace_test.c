#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/names.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tools/trace/trace.h"

#include <criterion/criterion.h>
#include <unistd.h>
#include <zlib.h>

#define HEADER "time_ms,event,context,asset,latency,x,y,z,dx,duration_ms,kind\n"

static const char clean[] = HEADER "0,enter,cave,,,,,,,,\n"
                                   "100.5,use,,\"sound/a, b.wav\",low,1.5,2,-3,0.5,,sound\n"
                                   "1200,use,cave,tür.bin,50,,,,,2500,\n"
                                   "1200,viewer,cave,,,1040.25,5,6,,,\n"
                                   "3000,leave,cave,,,,,,,,\n";

static trace_t *parse(const char *text)
{
    failure_t failure = {""};
    trace_t *trace = trace_read_sheet(sheet_open_memory("t.csv", text, strlen(text)), &failure);
    cr_assert(trace, "%s", failure.text);
    return trace;
}

static uint64_t digest_of(const char *text)
{
    trace_t *trace = parse(text);
    uint64_t digest = trace_digest(trace);
    trace_free(trace);
    return digest;
}

static void expect_error(const char *text, const char *message)
{
    failure_t failure = {""};
    cr_assert_null(trace_read_sheet(sheet_open_memory("t.csv", text, strlen(text)), &failure), "%s",
                   message);
    cr_expect(strstr(failure.text, message), "'%s' lacks '%s'", failure.text, message);
}

Test(trace, events_hold_what_the_rows_say)
{
    trace_t *trace = parse(clean);
    cr_assert_eq(trace->event_count, 5);
    cr_expect(trace->use_count == 2 && trace->asset_count == 2 && trace->context_count == 1);
    const trace_event_t *first = &trace->events[1];
    cr_expect(first->time_us == 100500 && !first->context && !first->duration_us);
    cr_expect_str_eq(first->asset->text, "sound/a, b.wav");
    cr_expect(first->asset->kind == STREAMD_KIND_SOUND &&
              first->latency.level == STREAMD_LATENCY_LOW);
    cr_expect_arr_eq(&first->box, (&(streamd_box){{1, 2, -3}, {2, 2, -3}}), sizeof first->box);
    const trace_event_t *second = &trace->events[2];
    cr_expect(second->latency.ms == 50 && second->duration_us == 2500000 && !second->has_box);
    cr_expect(second->context == trace->contexts[0] && second->asset->id == name_id("tür.bin"));
    cr_expect(trace->events[3].type == TRACE_VIEWER && trace->events[3].box.min[0] == 1040.25F);
    trace_free(trace);
}

Test(trace, the_digest_never_changes_and_tells_traces_apart)
{
    cr_expect_eq(digest_of(clean), 0x158c597e3f5dd094U);
    cr_expect_neq(digest_of(HEADER "1,use,,a\n"), digest_of(HEADER "2,use,,a\n"));
    cr_expect_neq(digest_of(HEADER "1,use,,a\n"), digest_of(HEADER "1,use,,a,low\n"));
}

Test(trace, files_as_people_save_them_read_the_same)
{
    const char *saved[] = {
        "\xef\xbb\xbfMatch 4, \"final;;\r\n\r\nNote;Event;Time "
        "(ms);Asset;CONTEXT;Latency;X;Y;Z;DX;Duration ms\r\n"
        ";ENTER;0;;Cave\r\n;;;;;\r\n"
        "loud; Use ;100,5;Sound\\A, B.WAV;;LOW;1,5;2;\u22123;0,5\r\n"
        "# a remark\r\n"
        ";use;1\u00a0200;tür.bin;cave;50;;;;;2,5E3\r\n"
        ";viewer;1200;;;;1.040,25;5;6\r\n;leave;3000;;cave",
        "time_ms\tevent\tcontext\tasset\tlatency\tx\ty\tz\tdx\tduration_ms\r"
        "3000\tleave\tcave\r"
        "1200\tuse\tcave\ttür.bin\t50\t\t\t\t\t2500\r"
        "1200\tviewer\t\t\t\t1,040.25\t5\t6\r"
        "0\tenter\tcave\r"
        "100.500\tuse\t\tsound/a, b.wav\tlow\t1.5\t2\t-3\t.5\r",
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        cr_expect_eq(digest_of(saved[i]), digest_of(clean), "%zu", i);
}

Test(trace, a_wrong_value_names_its_file_and_line)
{
    expect_error("", "t.csv: the file is empty");
    expect_error(HEADER, "no events");
    expect_error("title\ntime,event,asset\n",
                 "t.csv:2: expected a header with a column named time_ms");
    expect_error("time_ms,event,asset,Asset\n", "two columns are named asset");
    expect_error(HEADER "\r\n\r\n1,play,,a\n", "t.csv:4: event 'play' is not one of enter, leave");
    expect_error(HEADER "1,use,,\"a\nb\"\nsoon,use,,a\n", "t.csv:4: time_ms 'soon'");
    expect_error(HEADER "-1,use,,a\n", "not between 0 and");
    expect_error(HEADER "1,use,,a,fast\n", "latency 'fast' is not low, med, high");
    expect_error(HEADER "1,use,,a,,nan,1\n", "x 'nan'");
    expect_error(HEADER "1,use,,a,,1\n", "y is empty");
    expect_error(HEADER "1,use,,\n", "asset is empty");
    expect_error(HEADER "1,enter\n", "context is empty");
    expect_error(HEADER "1,use,,../a\n", "leaves its root");
    expect_error(HEADER "1,use,,t\xfcr\n", "not UTF-8");
    expect_error(HEADER "1,use,,a,,,,,,,blob\n2,use,,a,,,,,,,sound\n",
                 "t.csv:3: kind 'sound' differs");
    expect_error(HEADER "1,use,,\"a\n2,use,,b\n", "t.csv:2: a quote is opened and never closed");
    expect_error("time_ms,event,asset\n1,use,a,b.wav\n", "quote any that has a ','");
}

Test(trace, a_mark_that_could_be_either_is_never_guessed)
{
    expect_error(HEADER "\"1,200\",use,,a\n", "t.csv:2: the ',' in time_ms '1,200' could mark");
    expect_error("time_ms;event;asset\n1.200;use;a\n", "could mark decimals or thousands");
    expect_error("time_ms;event;asset\n1,200;use;a\n1,200,000;use;a\n", "t.csv:2: the ','");
    uint64_t decimal = digest_of(HEADER "1.2,use,,a\n2.5,use,,a\n");
    cr_expect_eq(digest_of("time_ms;event;asset\n1,200;use;a\n2,500;use;a\n"), decimal);
    cr_expect_eq(digest_of("time_ms;event;asset\n1.200;use;a\n2.5;use;a\n"), decimal);
}

Test(trace, names_and_rows_have_limits)
{
    trace_free(parse(scratch_keep(text_format(HEADER "1,use,,%01023d\n", 0))));
    expect_error(scratch_keep(text_format(HEADER "1,use,,%01024d\n", 0)), "1023 bytes");
    expect_error(scratch_keep(text_format(HEADER "1,use,,%0100000d\n", 0)),
                 "t.csv:2: the row is over");
}

Test(trace, gzip_is_read_across_chunks_and_refused_when_cut)
{
    const char *path = scratch_path("t.csv.gz");
    gzFile file = gzopen(path, "wb");
    gzputs(file, HEADER);
    for (int i = 0; i < 20000; i++)
        gzprintf(file, "%d,use,,sound/%d.wav\r\n", i, i % 100);
    gzclose(file);
    failure_t failure;
    trace_t *trace = trace_read(path, &failure);
    cr_assert(trace && trace->event_count == 20000 && trace->asset_count == 100);
    trace_free(trace);

    cr_assert_eq(truncate(path, 30000), 0);
    cr_expect_null(trace_read(path, &failure));
    cr_expect(strstr(failure.text, "cut short"));
    cr_expect_null(trace_read(scratch_write("wide.csv", "\xff\xfet\0i\0", 6), &failure));
    cr_expect(strstr(failure.text, "not UTF-8"));
    cr_expect_null(trace_read(scratch_path("absent.csv"), &failure));
    cr_expect(strstr(failure.text, "absent.csv: cannot open"));
}

Test(trace, written_names_are_no_formulas_and_read_back)
{
    const char *names[] = {"=1+1", "'=1", "'plain", "-x", "@a", " a\"b\", ", "\033[2J", "a\nb"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *text;
        size_t size;
        FILE *file = open_memstream(&text, &size);
        fputs(HEADER "1,use,,", file);
        sheet_write_name(file, names[i]);
        fclose(file);
        cr_expect_null(strchr("=+-@", text[strlen(HEADER "1,use,,\"")]));
        trace_t *trace = parse(scratch_keep(text));
        cr_expect_str_eq(trace->assets[0]->text, names[i]);
        trace_free(trace);
    }
}

Test(trace, mangled_text_gives_a_trace_or_a_message)
{
    uint64_t seed = 1;
    static const char bytes[] = ",;\"\r\n\t.-'e0\xff";
    for (int round = 0; round < 3000; round++) {
        char text[sizeof clean];
        memcpy(text, clean, sizeof clean);
        for (int i = 0; i < 3; i++)
            text[random_below(&seed, sizeof text)] = bytes[random_below(&seed, sizeof bytes)];
        failure_t failure = {""};
        trace_t *trace = trace_read_sheet(
            sheet_open_memory("t.csv", text, random_below(&seed, sizeof text)), &failure);
        cr_assert(trace ? trace->event_count > 0 : !strncmp(failure.text, "t.csv:", 6));
        trace_free(trace);
    }
}
