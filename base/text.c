#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool text_parse_size(const char *text, uint64_t *bytes)
{
    /* Parsed by hand because strtod follows the locale of a game that embeds the daemon. */
    double value = 0;
    double scale = 1;
    if (!isdigit((unsigned char)*text))
        return false;
    for (; isdigit((unsigned char)*text); text++)
        value = value * 10 + (*text - '0');
    int decimals = 0;
    bool comma = *text == ',';
    if (comma || *text == '.')
        for (text++; isdigit((unsigned char)*text); text++, decimals++) {
            scale /= 10;
            value += (*text - '0') * scale;
        }
    if (comma && decimals == 3)
        return false; /* "1,024" could be either */

    text += strspn(text, " ");
    static const char units[] = "kmg";
    const char *unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
    if (unit) {
        value *= (double)(1ULL << (10 * (unit - units + 1)));
        text++;
    }
    bool ends = !*text || !strcasecmp(text, "b") || (unit && !strcasecmp(text, "ib"));
    if (!ends || (decimals && !unit) || value >= 0x1p53)
        return false;
    *bytes = (uint64_t)value;
    return true;
}

size_text_t text_of_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    size_text_t result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}

/* The length of the UTF-8 character at `s`, or 0. */
static size_t character_length(const unsigned char *s)
{
    if (*s < 0x80)
        return 1;
    size_t length = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;
    uint32_t code = *s & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool valid = *s >= 0xc2 && *s <= 0xf4 && code >= least[length] && code <= 0x10ffff &&
                 (code < 0xd800 || code > 0xdfff);
    return valid ? length : 0;
}

bool text_is_utf8(const char *text)
{
    size_t length = 1;
    while (*text && (length = character_length((const unsigned char *)text)))
        text += length;
    return length;
}

static bool is_control(const unsigned char *s)
{
    return *s < 0x20 || *s == 0x7f || (*s == 0xc2 && s[1] < 0xa0);
}

char *text_escape(char *copy, const char *text)
{
    char *out = copy;
    for (const unsigned char *s = (const unsigned char *)text; *s;) {
        size_t length = is_control(s) ? 0 : character_length(s);
        if (length)
            out = mempcpy(out, s, length);
        else
            out += snprintf(out, 5, "\\x%02x", *s);
        s += length ? length : 1;
    }
    *out = '\0';
    return copy;
}

char *text_for_terminal(const char *text)
{
    char *copy = NEW_ARRAY(char, TEXT_ESCAPED_BYTES(strlen(text)));
    return copy ? text_escape(copy, text) : NULL;
}
