#include "tools/streamctl/late_advice.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Keeping all of a longer one would cost more late uses than it saves. */
#define WORTH_KEEPING_BYTES (1 << 20)

const char *late_explanation(late_cause_t cause)
{
    static const char *const explanations[LATE_CAUSE_COUNT] = {
        [LATE_NEVER_SEEN] =
            "nothing expected it. It has been learned now, so the next run may need "
            "no change.",
        [LATE_EVICTED] =
            "it was known, but the budget went to other assets. If many are, raise the "
            "budget.",
        [LATE_NO_ROOM] = "the game held everything in the heap. 'streamctl advise' finds a budget "
                         "that fits.",
        [LATE_DEVICE_BUSY] = "it waited behind other reads, or ran dry while playing. A larger "
                             "budget needs fewer reads.",
        [LATE_MISSING_FILE] = "no root has it, or it cannot be read. The daemon's log says which.",
    };
    return explanations[cause];
}

static char *shell_word(const char *text)
{
    char *word = NEW_ARRAY(char, 4 * strlen(text) + 3);
    bool plain = true;
    for (const char *each = text; *each; each++)
        plain &= isalnum((unsigned char)*each) || strchr("/._-+", *each);
    char *out = stpcpy(word, plain ? "" : "'");
    for (; *text; text++)
        out = *text == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, text, 1);
    stpcpy(out, plain ? "" : "'");
    return word;
}

char *late_fix(const late_total_t *entry)
{
    if (entry->cause == LATE_NO_ROOM)
        return text_copy("raise the budget, or hold fewer assets at once");
    if (entry->cause == LATE_MISSING_FILE)
        return text_copy("put the file under a root, or correct its name in the game");
    bool is_long = entry->bytes > WORTH_KEEPING_BYTES;
    if (is_long && entry->cause == LATE_DEVICE_BUSY)
        return text_copy("raise the budget, or put the cache on a faster device");

    bool head_is_enough = is_long && entry->latency.level != STREAMD_LATENCY_LOW;
    const char *option = head_is_enough ? "--latency low" : "--resident always";
    char *glob = shell_word(entry->asset);
    char *fix = *entry->asset == '-' ? text_format("streamctl set %s -- %s", option, glob)
                                     : text_format("streamctl set %s %s", glob, option);
    free(glob);
    return fix;
}
