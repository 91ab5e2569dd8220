/* Strings, the environment, and a locale that is always C. */
#include "platform/windows/system.h"

#define VARIABLES 16

char program_invocation_short_name[64] = "streamd";

/* The C library's own copy is not UTF-8, and misses what a game with another C library has set. A
 * text is never freed, and a variable gets a new one only when its value has changed. */
char *getenv(const char *name)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static char *values[VARIABLES];
    static size_t count;
    wchar_t wide_name[64], wide[PATH_MAX];
    char value[PATH_MAX];
    DWORD length = MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, 64)
                       ? GetEnvironmentVariableW(wide_name, wide, PATH_MAX)
                       : 0;
    if (!length || length >= PATH_MAX || !path_narrow(wide, length, value, sizeof value))
        return NULL;
    char *found = NULL;
    AcquireSRWLockExclusive(&lock);
    for (size_t i = 0; i < VARIABLES && values[i] && !found; i++)
        found = strcmp(values[i], value) ? NULL : values[i];
    if (!found && (found = _strdup(value)))
        values[count++ % VARIABLES] = found;
    ReleaseSRWLockExclusive(&lock);
    return found;
}

size_t mbstowcs(wchar_t *wide, const char *text, size_t room)
{
    return (size_t)MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, (int)room) -
           1;
}

/* Each half of a surrogate pair takes one column, which is right for emoji and ideographs. */
int wcswidth(const wchar_t *wide, size_t length)
{
    int width = 0;
    for (const wchar_t *at = wide; at < wide + length; at++) {
        WORD type = 0;
        GetStringTypeW(CT_CTYPE3, at, 1, &type);
        bool is_wide = (*at >= 0x2e80 && *at <= 0xd7a3) || (*at >= 0xf900 && *at <= 0xfaff) ||
                       (*at >= 0xff01 && *at <= 0xff60);
        width += is_wide ? 2 : type & C3_NONSPACING && !(type & C3_ALPHA) && *at >= 0x300 ? 0 : 1;
    }
    return width;
}

void *memmem(const void *bytes, size_t size, const void *sought, size_t sought_size)
{
    for (const char *at = bytes; size >= sought_size; at++, size--)
        if (!memcmp(at, sought, sought_size))
            return (void *)at;
    return NULL;
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(memory, bytes);
}

char *stpcpy(char *to, const char *from)
{
    return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

#undef strerror
char *posix_strerror(int error)
{
    switch (error) {
    case EBUSY:
        return "Another program is using it";
    case EDQUOT:
        return "Disk quota exceeded";
    case EILSEQ:
        return "The name is not UTF-8";
    case ENODATA:
        return "No data available";
    case EBADMSG:
        return "Bad message";
    case EPROTO:
        return "Protocol error";
    case ETIMEDOUT:
        return "Timed out";
    case ECONNRESET:
        return "Connection reset by peer";
    default:
        return strerror(error);
    }
}

/* mingw-w64's printf and strtod, and Jansson, are linked into each of our files. The linker sends
 * their calls for the decimal point here, so a game's setlocale does not reach them. */
struct lconv *plain_localeconv(void) __asm__("__wrap_localeconv");
struct lconv *plain_localeconv(void)
{
    static struct lconv plain = {.decimal_point = ".", .thousands_sep = "", .grouping = ""};
    return &plain;
}

struct lconv *(*const imported_localeconv)(void)__asm__("__wrap___imp_localeconv") =
    plain_localeconv;

locale_t newlocale(int mask, const char *name, locale_t base)
{
    (void)mask, (void)name, (void)base;
    return plain_localeconv();
}

locale_t uselocale(locale_t locale)
{
    return locale;
}

void freelocale(locale_t locale)
{
    (void)locale;
}
