#include "tools/streamctl/report/writer.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>

void writer_open(writer_t *writer)
{
    *writer = (writer_t){0};
    builder_add(&writer->out, "{");
}

char *writer_close(writer_t *writer)
{
    builder_add(&writer->out, "}");
    return writer->out.text;
}

/* Only '<' can end a script element or open a comment in one, and JSON has it only in strings. */
static int put_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            builder_add(out, "\\u003c");
        else
            builder_add_bytes(out, bytes + i, 1);
    return 0;
}

static void put_json(writer_t *writer, json_t *value)
{
    assert(value);
    json_dump_callback(value, put_escaped, &writer->out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    json_decref(value);
}

static void put_key(writer_t *writer, const char *key)
{
    builder_format(&writer->out, "%s\n\"%s\":", writer->has_member ? "," : "", key);
    writer->has_member = true;
}

void writer_value(writer_t *writer, const char *key, json_t *value)
{
    put_key(writer, key);
    put_json(writer, value);
}

void writer_begin_table(writer_t *writer, const char *key, const char *columns)
{
    put_key(writer, key);
    builder_format(&writer->out, "{\"columns\":\"%s\",\"rows\":[", columns);
    writer->has_row = false;
}

void writer_row(writer_t *writer, json_t *row)
{
    builder_add(&writer->out, writer->has_row ? ",\n" : "\n");
    writer->has_row = true;
    put_json(writer, row);
}

void writer_end_table(writer_t *writer)
{
    builder_add(&writer->out, "]}");
}

json_t *writer_text(const char *text)
{
    char *shown = text_for_terminal(text);
    json_t *string = json_string(shown);
    free(shown);
    return string;
}
