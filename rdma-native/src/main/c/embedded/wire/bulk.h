/*
 * How long payloads are written to a ring, and long messages to an arena: through the cache, or
 * past it.
 *
 * A cached store must first take its line from the reader. Where the two cores share no cache, or
 * so many rings take turns that all are cold, stores that go past the cache are twice as fast.
 * Elsewhere they are slower, for the reader too. A virtual machine moves between these cases from
 * one second to the next, so each thread now and then times a batch of either kind.
 */
#ifndef EMB_BULK_H
#define EMB_BULK_H

#include <stdbool.h>
#include <stdint.h>

enum { MIN_BULK_BYTES = 1024 };

/* Long payloads that become visible together. A zeroed one is not begun. */
struct bulk {
    uint32_t bytes;
    /* It is part of so much that the reader will find none of it in a cache either way. */
    bool outgrows_cache;
    bool is_streamed;
    /* 0 unless the batch is timed. */
    uint64_t start_ns;
};

void emb_bulk_begin(struct bulk *bulk);
/* Writes past the cache, to the start of a line, and fills the last line up with zeros. */
void emb_bulk_stream(uint8_t *to, const uint8_t *from, uint32_t length);
/* Orders the batch before the stores that follow. */
void emb_bulk_end(struct bulk *bulk);

#endif
