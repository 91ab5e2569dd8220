#include "daemon/sheets/sheet.h"

#include "base/memory.h"
#include "schema/names.h"

#include <assert.h>
#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define ABSENT SIZE_MAX
#define MAX_TITLE_LINES 50

/* The fields of one row, end to end. */
typedef struct row {
    char *text;
    size_t size;
    size_t text_capacity;
    size_t *starts;
    size_t count;
    size_t starts_capacity;
    size_t filled; /* fields up to the last one that is not empty */
    bool complete;
} row_t;

typedef struct header {
    size_t field_of[SHEET_MAX_COLUMNS];
    size_t required_found;
    size_t field_count;
    const char *repeated;
    char separator;
    size_t end; /* in the first chunk */
} header_t;

typedef struct decimal_mark {
    bool proven;
    bool doubted;
    failure_t doubt;
} decimal_mark_t;

struct sheet {
    const char *label;
    gzFile file;
    const char *memory;
    size_t memory_left;

    char chunk[SHEET_MAX_ROW_BYTES];
    size_t chunk_size;
    size_t position;
    uint64_t bytes_read;
    size_t lines_passed;
    char last_byte;

    const sheet_column_t *columns;
    header_t header;
    struct csv_parser parser;
    row_t row;
    size_t row_line;
    decimal_mark_t point;
    decimal_mark_t comma;

    bool failed;
    failure_t failure;
};

bool sheet_ok(const sheet_t *sheet)
{
    return !sheet->failed;
}

size_t sheet_line(const sheet_t *sheet)
{
    return sheet->row_line;
}

__attribute__((format(printf, 3, 0))) static void fail(sheet_t *sheet, size_t line,
                                                       const char *format, va_list arguments)
{
    if (sheet->failed)
        return;
    char cause[1024];
    vsnprintf(cause, sizeof cause, format, arguments);
    sheet->failed = true;
    if (line)
        failure_set(&sheet->failure, "%s:%zu: %s", sheet->label, line, cause);
    else
        failure_set(&sheet->failure, "%s: %s", sheet->label, cause);
}

void sheet_fail(sheet_t *sheet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(sheet, sheet->row_line, format, arguments);
    va_end(arguments);
}

void sheet_fail_at(sheet_t *sheet, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(sheet, line, format, arguments);
    va_end(arguments);
}

void sheet_reject(sheet_t *sheet, size_t column, const char *complaint)
{
    const char *name = sheet->columns[column].name;
    const char *text = sheet_text(sheet, column);
    if (*text)
        sheet_fail(sheet, "%s '%.200s' %s", name, text, complaint);
    else if (sheet->header.field_of[column] == ABSENT)
        sheet_fail(sheet, "this row needs a column named %s, which the header lacks", name);
    else
        sheet_fail(sheet, "%s is empty, and this row needs it", name);
}

/* For zlib and libcsv, which use malloc. */
static void fail_for_memory(sheet_t *sheet)
{
    memory_note_failure();
    sheet_fail(sheet, OUT_OF_MEMORY);
}

static void check_parser(sheet_t *sheet)
{
    if (csv_error(&sheet->parser) == CSV_ENOMEM && !sheet->failed)
        fail_for_memory(sheet);
}

static size_t read_file(sheet_t *sheet)
{
    int got = gzread(sheet->file, sheet->chunk, sizeof sheet->chunk);
    int code;
    gzerror(sheet->file, &code);
    if (code == Z_ERRNO)
        sheet_fail(sheet, "cannot read it: %s", strerror(errno));
    else if (code == Z_MEM_ERROR)
        fail_for_memory(sheet);
    else if (code != Z_OK)
        sheet_fail(sheet, "the gzip data is damaged or cut short; get a whole copy");
    return got < 0 ? 0 : (size_t)got;
}

static bool read_chunk(sheet_t *sheet)
{
    size_t size =
        sheet->memory_left < sizeof sheet->chunk ? sheet->memory_left : sizeof sheet->chunk;
    if (sheet->file) {
        size = read_file(sheet);
    } else if (size) {
        memcpy(sheet->chunk, sheet->memory, size);
        sheet->memory += size;
        sheet->memory_left -= size;
    }
    sheet->position = 0;
    sheet->chunk_size = size;
    sheet->bytes_read += size;
    if (memchr(sheet->chunk, '\0', size))
        sheet_fail(sheet, "this is not UTF-8 text; save it as \"CSV UTF-8\"");
    if (sheet->bytes_read > SHEET_MAX_BYTES)
        sheet_fail(sheet, "it holds over %llu GiB of text; split it", SHEET_MAX_BYTES >> 30);
    return size && !sheet->failed;
}

static sheet_t *begin(sheet_t *sheet)
{
    csv_init(&sheet->parser, 0);
    if (read_chunk(sheet) && sheet->chunk_size >= 3 && !memcmp(sheet->chunk, "\xef\xbb\xbf", 3))
        sheet->position = 3;
    return sheet;
}

sheet_t *sheet_open(const char *path)
{
    sheet_t *sheet = NEW(sheet_t);
    if (!sheet)
        return NULL;
    sheet->label = path;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    sheet->file = fd < 0 ? NULL : gzdopen(fd, "rb");
    if (fd >= 0 && !sheet->file)
        close(fd);
    if (!sheet->file && errno == ENOMEM)
        fail_for_memory(sheet);
    else if (!sheet->file)
        sheet_fail(sheet, "cannot open it: %s", strerror(errno));
    return begin(sheet);
}

sheet_t *sheet_open_memory(const char *label, const void *text, size_t size)
{
    sheet_t *sheet = NEW(sheet_t);
    if (!sheet)
        return NULL;
    sheet->label = label;
    sheet->memory = text;
    sheet->memory_left = size;
    return begin(sheet);
}

bool sheet_close(sheet_t *sheet, failure_t *failure)
{
    bool ok = !sheet->failed;
    if (!ok)
        *failure = sheet->failure;
    if (sheet->file)
        gzclose(sheet->file);
    csv_free(&sheet->parser);
    memory_free(sheet->row.text);
    memory_free(sheet->row.starts);
    memory_free(sheet);
    return ok;
}

static void row_clear(row_t *row)
{
    row->size = row->count = row->filled = 0;
    row->complete = false;
}

static void row_add_field(void *field, size_t size, void *user)
{
    row_t *row = user;
    if (!RESERVE(row->starts, row->starts_capacity, row->count + 1) ||
        !RESERVE(row->text, row->text_capacity, row->size + size + 1)) {
        sheet_fail(CONTAINER_OF(row, sheet_t, row), OUT_OF_MEMORY);
        return;
    }
    row->starts[row->count++] = row->size;
    if (size) {
        memcpy(row->text + row->size, field, size);
        row->filled = row->count;
    }
    row->text[row->size + size] = '\0';
    row->size += size + 1;
}

static void row_end(int terminator, void *user)
{
    (void)terminator;
    ((row_t *)user)->complete = true;
}

/* Where the line that starts at `from` ends, past its CR or LF if the chunk has that. */
static size_t line_end(const sheet_t *sheet, size_t from)
{
    while (from < sheet->chunk_size) {
        char byte = sheet->chunk[from++];
        if (byte == '\n' || byte == '\r')
            break;
    }
    return from;
}

static void pass_line(sheet_t *sheet, size_t end)
{
    char last = sheet->chunk[end - 1];
    bool ends_crlf = end == sheet->position + 1 && sheet->last_byte == '\r';
    sheet->lines_passed += last == '\r' || (last == '\n' && !ends_crlf);
    sheet->last_byte = last;
    sheet->position = end;
}

/* "Time (ms)" is time_ms. */
static bool same_heading(const char *heading, const char *name)
{
    static const char ignored[] = " \t_-()[]#\xc2\xa0";
    for (;; heading++, name++) {
        heading += strspn(heading, ignored);
        name += strspn(name, ignored);
        if (name_fold(*heading) != *name)
            return false;
        if (!*name)
            return true;
    }
}

static header_t match_line(sheet_t *sheet, size_t from, char separator,
                           const sheet_column_t *columns, size_t count)
{
    header_t header = {.separator = separator, .end = line_end(sheet, from)};
    row_t *row = &sheet->row;
    row_clear(row);
    csv_set_delim(&sheet->parser, (unsigned char)separator);
    csv_parse(&sheet->parser, sheet->chunk + from, header.end - from, row_add_field, NULL, row);
    check_parser(sheet);
    csv_fini(&sheet->parser, row_add_field, NULL, row);
    header.field_count = row->count;
    for (size_t column = 0; column < count; column++) {
        header.field_of[column] = ABSENT;
        for (size_t field = 0; field < row->count; field++) {
            if (!same_heading(row->text + row->starts[field], columns[column].name))
                continue;
            if (header.field_of[column] != ABSENT)
                header.repeated = columns[column].name;
            else
                header.required_found += columns[column].required;
            header.field_of[column] = field;
        }
    }
    return header;
}

/* The first of the opening lines that has the most required columns, under any separator. */
static header_t find_header(sheet_t *sheet, const sheet_column_t *columns, size_t count)
{
    assert(count <= SHEET_MAX_COLUMNS);
    header_t best = match_line(sheet, sheet->position, ',', columns, count);
    size_t from = sheet->position;
    for (size_t tried = 0; tried < MAX_TITLE_LINES && from < sheet->chunk_size;) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            header_t header = match_line(sheet, from, *separator, columns, count);
            if (header.required_found > best.required_found)
                best = header;
        }
        tried += sheet->row.filled > 0;
        from = line_end(sheet, from);
    }
    return best;
}

static const char *missing_column(const header_t *header, const sheet_column_t *columns,
                                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].required && header->field_of[i] == ABSENT)
            return columns[i].name;
    return NULL;
}

bool sheet_has_header(sheet_t *sheet, const sheet_column_t *columns, size_t count)
{
    header_t header = find_header(sheet, columns, count);
    return !sheet->failed && !missing_column(&header, columns, count);
}

void sheet_start(sheet_t *sheet, const sheet_column_t *columns, size_t count)
{
    sheet->columns = columns;
    sheet->header = find_header(sheet, columns, count);
    csv_set_delim(&sheet->parser, (unsigned char)sheet->header.separator);
    if (sheet->position == sheet->chunk_size)
        sheet_fail(sheet, "the file is empty");
    while (sheet->position < sheet->header.end) {
        sheet->row_line = sheet->lines_passed + 1;
        pass_line(sheet, line_end(sheet, sheet->position));
    }
    const char *missing = missing_column(&sheet->header, columns, count);
    if (missing)
        sheet_fail(sheet, "expected a header with a column named %s", missing);
    if (sheet->header.repeated)
        sheet_fail(sheet, "two columns are named %s; remove one", sheet->header.repeated);
}

static bool read_last_row(sheet_t *sheet)
{
    csv_set_opts(&sheet->parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&sheet->parser, row_add_field, row_end, &sheet->row))
        sheet_fail(sheet, "a quote is opened and never closed");
    return sheet->row.complete;
}

/* The parser is fed a line at a time, so that it stops after each row and lines can be counted. */
static bool read_row(sheet_t *sheet)
{
    row_t *row = &sheet->row;
    row_clear(row);
    for (size_t size = 0; !row->complete && !sheet->failed;) {
        if (sheet->position == sheet->chunk_size && !read_chunk(sheet))
            return read_last_row(sheet);
        const char *line = sheet->chunk + sheet->position;
        size_t end = line_end(sheet, sheet->position);
        size_t length = end - sheet->position;
        if (!size)
            sheet->row_line = sheet->lines_passed + 1;
        if (size || (*line != '\r' && *line != '\n'))
            size += length;
        pass_line(sheet, end);
        if (csv_parse(&sheet->parser, line, length, row_add_field, row_end, row) != length) {
            check_parser(sheet);
            sheet_fail(sheet, "%s", csv_strerror(csv_error(&sheet->parser)));
        }
        if (size > SHEET_MAX_ROW_BYTES)
            sheet_fail(sheet, "the row is over %d bytes long; is a quote left open?",
                       SHEET_MAX_ROW_BYTES);
        if (sheet->lines_passed > SHEET_MAX_LINES)
            sheet_fail(sheet, "the file has over %d lines; split it", SHEET_MAX_LINES);
    }
    return true;
}

/* Files with semicolons have decimal commas, and others have points, unless they show otherwise. */
static void settle_decimal_marks(sheet_t *sheet)
{
    bool commas = sheet->header.separator == ';';
    const decimal_mark_t *usual = commas ? &sheet->comma : &sheet->point;
    const decimal_mark_t *other = commas ? &sheet->point : &sheet->comma;
    const decimal_mark_t *unsettled = NULL;
    if (other->doubted && !other->proven)
        unsettled = other;
    else if (usual->doubted && !usual->proven && other->proven)
        unsettled = usual;
    if (unsettled && !sheet->failed) {
        sheet->failed = true;
        sheet->failure = unsettled->doubt;
    }
}

bool sheet_next(sheet_t *sheet)
{
    const row_t *row = &sheet->row;
    while (!sheet->failed && read_row(sheet)) {
        if (!row->filled || (row->filled == 1 && row->text[0] == '#'))
            continue;
        if (row->filled > sheet->header.field_count)
            sheet_fail(sheet, "the row has %zu cells and the header %zu; quote any that has a '%c'",
                       row->filled, sheet->header.field_count, sheet->header.separator);
        return !sheet->failed;
    }
    settle_decimal_marks(sheet);
    sheet->row_line = 0;
    return false;
}

const char *sheet_text(const sheet_t *sheet, size_t column)
{
    size_t field = sheet->header.field_of[column];
    return field < sheet->row.count ? sheet->row.text + sheet->row.starts[field] : "";
}

void sheet_note_decimal_mark(sheet_t *sheet, size_t column, char mark, bool doubtful)
{
    decimal_mark_t *state = mark == ',' ? &sheet->comma : &sheet->point;
    if (doubtful && !state->doubted)
        failure_set(&state->doubt,
                    "%s:%zu: the '%c' in %s '%s' could mark decimals or thousands; save numbers "
                    "without thousands separators",
                    sheet->label, sheet->row_line, mark, sheet->columns[column].name,
                    sheet_text(sheet, column));
    state->doubted |= doubtful;
    state->proven |= !doubtful;
}
