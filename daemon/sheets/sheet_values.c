#include "daemon/sheets/sheet_values.h"

#include "base/memory.h"
#include "base/text.h"
#include "schema/names.h"
#include "schema/trace.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define MAX_LATENCY_MS 3600000

/* As in 1,024 or -12.500, but not 0.125 or 1234.567. */
static bool could_group_thousands(const char *text)
{
    text += strcspn(text, DIGITS ".,");
    size_t before = strspn(text, DIGITS);
    if (before < 1 || before > 3 || *text == '0' || !text[before] || !strchr(".,", text[before]))
        return false;
    return strspn(text + before + 1, DIGITS) == 3 && !text[before + 4];
}

static size_t length_of_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (!strncmp(text, *prefixes, strlen(*prefixes)))
            return strlen(*prefixes);
    return 0;
}

/* The length of the separator at `at`, if it can only be one between thousands. */
static size_t group_separator(const char *text, const char *at)
{
    static const char *const separators[] = {".", ",", " ", "'", "\u00a0", "\u202f", NULL};
    size_t length = length_of_prefix(at, separators);
    if (!length || at == text || !isdigit((unsigned char)at[-1]) ||
        strspn(at + length, DIGITS) != 3)
        return 0;
    bool could_be_decimal = strchr(".,", *at) && !strpbrk(at + 1, ".,") && strchr(text, *at) == at;
    return could_be_decimal ? 0 : length;
}

typedef struct number {
    double value;
    char mark; /* the decimal mark that it has, or that its grouping implies; zero for neither */
} number_t;

static bool parse_number(const char *text, number_t *number)
{
    char plain[64];
    size_t length = 0;
    size_t sign = length_of_prefix(text, (const char *const[]){"\u2212", NULL});
    if (sign)
        plain[length++] = '-';
    char implied = 0;
    *number = (number_t){0};
    for (const char *at = text + sign; at[strspn(at, " ")];) {
        size_t separator = number->mark ? 0 : group_separator(text, at);
        bool is_mark = *at == '.' || *at == ',';
        if (separator && is_mark)
            implied = *at == '.' ? ',' : '.';
        else if (is_mark)
            number->mark = *at;
        if (!separator && (length + 1 == sizeof plain || !strchr(DIGITS "+-.,eE", *at)))
            return false;
        if (!separator)
            plain[length++] = (char)(is_mark ? '.' : *at);
        at += separator ? separator : 1;
    }
    plain[length] = '\0';
    if (implied && number->mark && implied != number->mark)
        return false;
    if (implied)
        number->mark = implied;

    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    char *end;
    number->value = strtod_l(plain, &end, c_locale);
    freelocale(c_locale);
    return length && !*end;
}

double sheet_number(sheet_t *sheet, size_t column, double least, double most)
{
    const char *text = sheet_text(sheet, column);
    text += strspn(text, " ");
    number_t number;
    if (!parse_number(text, &number)) {
        sheet_reject(sheet, column, "is not a plain number");
        return least;
    }
    if (number.value < least || number.value > most) {
        char complaint[96];
        snprintf(complaint, sizeof complaint, "is not between %.15g and %.15g", least, most);
        sheet_reject(sheet, column, complaint);
        return least;
    }
    if (number.mark)
        sheet_note_decimal_mark(sheet, column, number.mark, could_group_thousands(text));
    return number.value;
}

uint64_t sheet_count(sheet_t *sheet, size_t column, uint64_t most)
{
    if (could_group_thousands(sheet_text(sheet, column)))
        sheet_reject(sheet, column, "should be a whole number, without thousands separators");
    double value = sheet_number(sheet, column, 0, (double)most);
    if (value != floor(value))
        sheet_reject(sheet, column, "is not a whole number");
    return (uint64_t)value;
}

uint64_t sheet_exact_count(sheet_t *sheet, size_t column, uint64_t most)
{
    const char *text = sheet_text(sheet, column);
    bool hex = text[0] == '0' && name_fold(text[1]) == 'x';
    const char *digits = text + (hex ? 2 : 0);
    if (*digits && !digits[strspn(digits, hex ? DIGITS "abcdefABCDEF" : DIGITS)]) {
        uint64_t value = strtoull(digits, NULL, hex ? 16 : 10);
        if (value <= most)
            return value;
        char complaint[64];
        snprintf(complaint, sizeof complaint, "is over the limit of %" PRIu64, most);
        sheet_reject(sheet, column, complaint);
        return 0;
    }
    if (strpbrk(text, "eE") && parse_number(text, &(number_t){0}))
        sheet_reject(sheet, column, "has an exponent, so it may be rounded; write all its digits");
    return sheet_count(sheet, column, most);
}

size_t sheet_word(sheet_t *sheet, size_t column, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names_equal(sheet_text(sheet, column), words[i]))
            return i;
    char complaint[256] = "is not one of";
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(complaint);
        snprintf(complaint + used, sizeof complaint - used, "%s %s", i ? "," : "", words[i]);
    }
    sheet_reject(sheet, column, complaint);
    return 0;
}

static const char *const kind_names[] = {TRACE_KIND_WORDS};

streamd_kind sheet_kind(sheet_t *sheet, size_t column)
{
    if (!sheet_filled(sheet, column))
        return STREAMD_KIND_AUTO;
    return (streamd_kind)sheet_word(sheet, column, kind_names, COUNT_OF(kind_names));
}

const char *sheet_kind_name(streamd_kind kind)
{
    return kind_names[kind < COUNT_OF(kind_names) ? kind : STREAMD_KIND_AUTO];
}

latency_t sheet_latency(sheet_t *sheet, size_t column)
{
    const char *text = sheet_text(sheet, column);
    latency_t latency = {0};
    if (!*text || latency_parse(text, &latency.level))
        return latency;
    if (!parse_number(text, &(number_t){0}))
        sheet_reject(sheet, column, "is not low, med, high or a number of milliseconds");
    /* Zero would mean the default, which is the opposite of what it says. */
    latency.ms = (uint32_t)fmax(1, round(sheet_number(sheet, column, 0, MAX_LATENCY_MS)));
    return latency;
}

const char *sheet_context(sheet_t *sheet, size_t column)
{
    const char *name = sheet_text(sheet, column);
    name += *name == '\'' && looks_like_formula(name);
    if (!name_is_valid_context(name))
        sheet_reject(sheet, column, "is longer than a name may be, which is 1023 bytes");
    else if (!text_is_utf8(name))
        sheet_reject(sheet, column, "is not UTF-8; save the file as \"CSV UTF-8\"");
    return sheet_ok(sheet) ? name : "?";
}

const char *sheet_asset(sheet_t *sheet, size_t column)
{
    const char *name = sheet_context(sheet, column);
    if (!name_is_valid_asset(name))
        sheet_reject(sheet, column, "leaves its root; name it from the root, without '..'");
    return name;
}

void sheet_write_name(FILE *file, const char *name)
{
    char *cell = text_format("%s%s", looks_like_formula(name) ? "'" : "", name);
    csv_fwrite(file, cell, strlen(cell));
    memory_free(cell);
}
