#include "base/memory.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static const char program[] = STREAMCTL;

static void expect_bad_usage(const char *const *arguments, const char *message)
{
    outcome_t outcome = process_run(arguments);
    cr_expect(outcome.status == 2 && !outcome.out_size, "%s", message);
    cr_expect(strstr(outcome.err, message), "%s", outcome.err);
}

Test(usage, mistakes_exit_with_2_and_say_what_was_meant)
{
    expect_bad_usage(ARGS(program), "Usage: streamctl");
    expect_bad_usage(ARGS(program, "improt"), "did you mean 'import'?");
    expect_bad_usage(ARGS(program, "\033[2J"), "no command '\\x1b[2J'");
    expect_bad_usage(ARGS(program, "stats"), "expected CONTEXT");
    expect_bad_usage(ARGS(program, "contexts", "extra"), "did not expect 'extra'");
    expect_bad_usage(ARGS(program, "contexts", "--nope"), "--nope");
    expect_bad_usage(ARGS(program, "--game", "a/b", "contexts"), "cannot name a game");
    expect_bad_usage(ARGS(program, "forget"), "give one of");
    expect_bad_usage(ARGS(program, "forget", "--run", "7"), "does not name a run");
}

Test(usage, every_command_is_listed_and_has_help)
{
    static const char *const commands[] = {
#define HEADING(text)
#define COMMAND(name, summary) #name,
#include "tools/streamctl/commands.def"
    };
    cr_expect_str_eq(process_run(ARGS(program, "--version")).out,
                     "streamctl " STREAMD_VERSION "\n");
    outcome_t overview = process_run(ARGS(program, "--help"));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        cr_expect(strstr(overview.out, scratch_keep(text_format("\n  %s ", commands[i]))));
        outcome_t help = process_run(ARGS(program, commands[i], "--help"));
        cr_expect_eq(help.status, 0);
        cr_expect(strstr(help.out, scratch_keep(text_format("Usage: streamctl %s", commands[i]))));
    }
}
