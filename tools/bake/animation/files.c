#include "tools/bake/animation/files.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

json_t *file_parse_json(const char *path, const char *text, size_t size, size_t flags,
                        failure_t *failure)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *json = json_loadb(text + mark, size - mark, flags, &error);
    if (!json && json_error_code(&error) == json_error_premature_end_of_input)
        failure_set(failure, "%s is cut short; copy or export it again", path);
    else if (!json)
        failure_set(failure, "%s:%d: this is not valid JSON: %s", path, error.line, error.text);
    return json;
}

char *path_stem(const char *path)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    return text_format("%.*s", (int)(dot && dot > name ? dot - name : (long)strlen(name)), name);
}

char *path_beside(const char *path, const char *relative)
{
    int folder = *relative == '/' ? 0 : (int)(basename(path) - path);
    return text_format("%.*s%s", folder, path, relative);
}

void uri_decode(char *uri)
{
    char *out = uri;
    for (const char *in = uri; *in; in++, out++) {
        *out = *in;
        if (*in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 2;
        }
    }
    *out = '\0';
}
