#include "tools/streamctl/report/html.h"

#include "base/memory.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define DOCTYPE "<!doctype html>"

/* page.html asks for each as {{NAME}}. */
// clang-format off
#define PARTS(PART) \
    PART(asset_js) PART(boxes_frag) PART(boxes_js) PART(boxes_vert) PART(camera_js) \
    PART(data_js) PART(dom_js) PART(late_js) PART(main_js) PART(memory_js) \
    PART(page_css) PART(space_js) PART(table_js) PART(usage_js)
// clang-format on

#define DECLARE(name) extern const char report_##name[];
#define DESCRIBE(name) {"{{" #name "}}", report_##name},
PARTS(DECLARE)
DECLARE(page_html)

bool html_may_replace(const char *path, failure_t *failure)
{
    struct stat status;
    const char *dot = strrchr(path, '.');
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
        (dot && (!strcasecmp(dot, ".html") || !strcasecmp(dot, ".htm"))))
        return true;
    char start[sizeof DOCTYPE];
    FILE *file = fopen(path, "re");
    bool is_page = file && fgets(start, sizeof start, file) && !strcasecmp(start, DOCTYPE);
    if (file)
        fclose(file);
    return is_page ||
           FAIL(failure, "%s exists and is not a web page: give -o a name that ends in .html",
                path);
}

/* Only the template is searched for marks, so nothing in the data can be taken for one. */
static size_t fill_template(FILE *file, const char *data)
{
    const struct part {
        const char *mark;
        const char *text;
    } parts[] = {PARTS(DESCRIBE){"{{data}}", data}};

    size_t bytes = 0;
    const char *rest = report_page_html;
    for (const char *mark; (mark = strstr(rest, "{{"));) {
        const struct part *part = parts;
        while (strncmp(mark, part->mark, strlen(part->mark)) != 0) {
            part++;
            assert(part < parts + COUNT_OF(parts));
        }
        bytes += fwrite(rest, 1, (size_t)(mark - rest), file);
        bytes += fwrite(part->text, 1, strlen(part->text), file);
        rest = mark + strlen(part->mark);
    }
    return bytes + fwrite(rest, 1, strlen(rest), file);
}

bool html_write(const char *path, const char *data, size_t *bytes, failure_t *failure)
{
    FILE *file = fopen(path, "we");
    bool written = false;
    if (file) {
        *bytes = fill_template(file, data);
        written = !ferror(file);
        written &= fclose(file) == 0;
    }
    return written ||
           FAIL(failure, "cannot write %s: %s; check the name given to -o", path, strerror(errno));
}
