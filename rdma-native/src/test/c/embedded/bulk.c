/* Long payloads arrive whole and in order, whichever way they were written to the ring. */
#include "embedded/wire/ring.h"
#include "support/objects.h"

#include <stdlib.h>
#include <unistd.h>

enum { BATCHES = 2000, MAX_RECORDS = 6 };

/* Takes what is published. Each record says in `key` which pattern it has. */
static void take_all(struct ring *reader, uint32_t *taken)
{
    while (emb_ring_has_record(reader)) {
        struct record record;
        const uint8_t *payload = emb_ring_take(reader, &record);
        CHECK(payload);
        CHECK_EQ(record.key, (*taken)++);
        CHECK(has_pattern(payload, record.length, record.key));
        emb_ring_consume(reader, &record);
    }
}

TEST(batches_of_mixed_lengths_are_whole_once_flushed)
{
    void *mapping;
    int fd = emb_ring_create(&mapping);
    CHECK_GE(fd, 0);
    close(fd);
    test_defer(emb_ring_unmap, mapping);
    struct ring writer, reader;
    emb_ring_init(&writer, mapping, true, 77);
    emb_ring_init(&reader, mapping, false, 77);
    uint8_t *payload = test_alloc(MAX_CHUNK_BYTES + 1);
    unsigned seed = 1, held_back = 0;
    uint32_t put = 0, taken = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int left = 1 + rand_r(&seed) % MAX_RECORDS; left; left--) {
            int longest = rand_r(&seed) % 8 ? 4 * MIN_BULK_BYTES : MAX_CHUNK_BYTES;
            struct record record = {.length = (uint16_t)(1 + rand_r(&seed) % longest),
                                    .flags = RECORD_LONG,
                                    .key = put};
            fill_pattern(payload + 1, record.length, put++);
            CHECK(emb_ring_put(&writer, &record, payload + 1));
            take_all(&reader, &taken);
        }
        held_back += taken != put;
        emb_ring_flush(&writer);
        take_all(&reader, &taken);
        CHECK_EQ(taken, put);
        CHECK(emb_ring_release(&writer, reader.consumed));
    }
#if defined(__x86_64__)
    CHECK_GE(held_back, 1);
#else
    CHECK_EQ(held_back, 0);
#endif
}
