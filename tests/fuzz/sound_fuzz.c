/* The input is a sound's file. Ogg's checksums are mended first, or little would be reached. */
#include "daemon/assets/decoder.h"
#include "tests/fuzz/fuzz.h"

#include <ogg/ogg.h>
#include <stdlib.h>
#include <sys/param.h>

#define PAGE_HEADER_BYTES 27

static void mend_pages(uint8_t *data, uint8_t *end)
{
    while ((data = memmem(data, end - data, "OggS", 4)) && end - data > PAGE_HEADER_BYTES) {
        ogg_page page = {data, PAGE_HEADER_BYTES + data[PAGE_HEADER_BYTES - 1], NULL, 0};
        for (long i = PAGE_HEADER_BYTES; i < MIN(page.header_len, end - data); i++)
            page.body_len += data[i];
        if (page.header_len + page.body_len > end - data)
            return;
        page.body = data + page.header_len;
        ogg_page_checksum_set(&page);
        data = page.body + page.body_len;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = memcpy(malloc(size + 1), data, size);
    mend_pages(copy, copy + size);
    reader_t *reader =
        reader_create(&(open_file_t){.fd = fuzz_memory_file(copy, size), .bytes = size});
    free(copy);
    decoder_t *decoder = decoder_open_sound(reader, false);
    if (decoder) {
        const asset_format_t *format = &decoder->payload.format;
        CHECK(format->channels && format->sample_rate);
        CHECK(format->loop_end <= format->bytes / 2 / format->channels);
        uint64_t offset = format->bytes / 3 * (size % 3);
        decoder_start_near(decoder, offset);
        CHECK(decoder->block_end <= offset);
        decoder_advance(decoder, true);
    }
    decoder_close(decoder);
    reader_destroy(reader);
    return 0;
}
