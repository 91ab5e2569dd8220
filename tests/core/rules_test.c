/* The index of rules against trying every rule. */
#include "base/memory.h"
#include "daemon/core/types/vocabulary.h"
#include "tests/support/check.h"

#include <criterion/criterion.h>

static void make_text(uint64_t *seed, char text[12], const char *letters)
{
    size_t length = 1 + random_below(seed, 7);
    for (size_t i = 0; i < length; i++)
        text[i] = letters[random_below(seed, strlen(letters))];
    text[length] = '\0';
}

static rule_t try_every_rule(const rule_t *rules, size_t count, const char *name)
{
    rule_t sum = {0};
    for (const rule_t *rule = rules; rule < rules + count; rule++) {
        if (!rule_matches(rule->glob, name))
            continue;
        sum.latency = rule->latency ? rule->latency : sum.latency;
        sum.residency = rule->residency ? rule->residency : sum.residency;
        sum.store = rule->store ? rule->store : sum.store;
        sum.channels = rule->channels ? rule->channels : sum.channels;
    }
    return sum;
}

Test(rules, a_set_says_what_trying_every_rule_says)
{
    uint64_t seed = 1;
    unsigned matched = 0;
    for (int round = 0; round < 200; round++) {
        char globs[20][12], name[12];
        rule_t rules[COUNT_OF(globs)];
        for (size_t i = 0; i < COUNT_OF(rules); i++) {
            make_text(&seed, globs[i], "aAb/\\**?[]!");
            rules[i] = (rule_t){globs[i], random_below(&seed, 4), random_below(&seed, 4),
                                random_below(&seed, 3), random_below(&seed, 3)};
        }
        rule_set_t set = {0};
        rule_set_replace(&set, rules, COUNT_OF(rules));
        for (int i = 0; i < 100; i++) {
            make_text(&seed, name, "aabB/[]");
            rule_t plain = try_every_rule(rules, COUNT_OF(rules), name);
            rule_t indexed = rule_set_apply(&set, name);
            cr_assert(plain.latency == indexed.latency && plain.residency == indexed.residency &&
                          plain.store == indexed.store && plain.channels == indexed.channels,
                      "%s in round %d", name, round);
            matched += plain.latency != 0;
        }
        rule_set_clear(&set);
    }
    cr_expect(matched > 2000 && matched < 18000);
}

Test(rules, later_rules_win_field_by_field)
{
    rule_t rules[] = {
        {"sound/*", STREAMD_LATENCY_LOW, RESIDENCY_NEVER, STREAMD_STORE_COMPACT, CHANNELS_MONO},
        {"*.WAV", .residency = RESIDENCY_ALWAYS},
        {"*/ui/*", .store = STREAMD_STORE_EXACT}};
    rule_set_t set = {0};
    rule_set_replace(&set, rules, COUNT_OF(rules));
    rule_t applied = rule_set_apply(&set, "Sound\\UI\\click.wav");
    cr_expect_eq(applied.latency, STREAMD_LATENCY_LOW);
    cr_expect_eq(applied.residency, RESIDENCY_ALWAYS);
    cr_expect_eq(applied.store, STREAMD_STORE_EXACT);
    cr_expect_eq(applied.channels, CHANNELS_MONO);
    rule_set_clear(&set);
}
