/* What earlier laps leave in a ring is never taken for a record. */
#include "embedded/wire/ring.h"
#include "support/objects.h"

#include <unistd.h>

enum { ONE_LINE_BYTES = LINE_BYTES - SHORT_HEADER_BYTES, LAP_BYTES = RING_EMPTY_REWIND_BYTES };

struct ends {
    struct ring writer;
    struct ring reader;
};

static void pass(struct ends *ends, const uint8_t *payload, uint32_t length)
{
    struct record record = {.length = (uint16_t)length};
    CHECK(emb_ring_put(&ends->writer, &record, payload));
    emb_ring_flush(&ends->writer);
    CHECK(emb_ring_has_record(&ends->reader));
    CHECK(emb_ring_take(&ends->reader, &record));
    CHECK_EQ(record.length, length);
    emb_ring_consume(&ends->reader, &record);
    CHECK(emb_ring_release(&ends->writer, ends->reader.consumed));
    CHECK(!emb_ring_has_record(&ends->reader));
}

/* Records of one line each, up to where the writer of an empty ring goes back to the start. */
static void finish_lap(struct ends *ends)
{
    do
        pass(ends, NULL, 0);
    while (ends->writer.produced % RING_BYTES < LAP_BYTES);
}

TEST(a_payload_that_ends_in_an_old_stamp_does_not_make_it_a_new_one)
{
    const uint64_t first_stamp = UINT64_C(0xbb5a68395ace0401);
    void *mapping;
    int fd = emb_ring_create(&mapping);
    CHECK_GE(fd, 0);
    close(fd);
    test_defer(emb_ring_unmap, mapping);
    struct ends ends;
    emb_ring_init(&ends.writer, mapping, true, first_stamp);
    emb_ring_init(&ends.reader, mapping, false, first_stamp);
    for (uint32_t tail = 1; tail < sizeof(uint64_t); tail++) {
        finish_lap(&ends);
        /* This lap has one record less. The next one's second record belongs on the second line. */
        uint64_t awaited = ends.writer.out_stamp;
        for (int i = 0; i < LAP_BYTES / LINE_BYTES; i++)
            awaited = stamp_after(awaited);
        uint8_t payload[ONE_LINE_BYTES + sizeof awaited] = {0};
        memcpy(payload + ONE_LINE_BYTES, &awaited, sizeof awaited);
        pass(&ends, payload, ONE_LINE_BYTES + tail);
        finish_lap(&ends);

        pass(&ends, NULL, 0);
        CHECK_EQ(ends.reader.consumed % RING_BYTES, LINE_BYTES);
        CHECK(ends.reader.in_stamp == awaited);
    }
}
