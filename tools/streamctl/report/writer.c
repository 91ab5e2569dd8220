#include "tools/streamctl/report/writer.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>

void writer_open(writer_t *writer)
{
    *writer = (writer_t){0};
    writer->stream = open_memstream(&writer->text, &writer->size);
    if (!writer->stream)
        abort();
    fputc('{', writer->stream);
}

char *writer_close(writer_t *writer)
{
    fputc('}', writer->stream);
    if (ferror(writer->stream) || fclose(writer->stream))
        abort(); /* out of memory, which is fatal throughout the tools */
    return writer->text;
}

/* Only '<' can end a script element or open a comment in one, and JSON has it only in strings. */
static int put_escaped(const char *bytes, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(bytes[i], (FILE *)stream);
    return 0;
}

static void put_json(writer_t *writer, json_t *value)
{
    assert(value);
    json_dump_callback(value, put_escaped, writer->stream,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    json_decref(value);
}

static void put_key(writer_t *writer, const char *key)
{
    fprintf(writer->stream, "%s\n\"%s\":", writer->has_member ? "," : "", key);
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
    fprintf(writer->stream, "{\"columns\":\"%s\",\"rows\":[", columns);
    writer->has_row = false;
}

void writer_row(writer_t *writer, json_t *row)
{
    fputs(writer->has_row ? ",\n" : "\n", writer->stream);
    writer->has_row = true;
    put_json(writer, row);
}

void writer_end_table(writer_t *writer)
{
    fputs("]}", writer->stream);
}

json_t *writer_text(const char *text)
{
    char *shown = text_for_terminal(text);
    json_t *string = json_string(shown);
    free(shown);
    return string;
}
