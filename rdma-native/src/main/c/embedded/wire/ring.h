/*
 * The shared-memory wire: one ring of records each way, in a memfd.
 *
 *   0      two struct ring_control, the first written by the connecting side
 *   1024   each side's offers of memory windows, in the same order: see memory_windows.h
 *   4096   the ring that the connecting side writes, then the other
 *
 * A record starts on a cache line and never wraps. The next one is either right behind it or at
 * the start of the ring, and the reader looks for its stamp in both places. So the writer can go
 * back whenever it likes, and a ring with little in flight touches few pages.
 *
 * The peer can write anything here at any time: each field is read once, and then checked.
 */
#ifndef EMB_RING_H
#define EMB_RING_H

#include "embedded/base/lock.h"
#include "embedded/wire/bulk.h"
#include "embedded/wire/record.h"

#include <string.h>
#include <sys/stat.h>

enum {
    /* A busy ring should outgrow a core's own cache: a store takes a line from the shared cache
     * sooner than from the reader. */
    RING_BYTES = 1 << 19,
    RING_OFFERS_OFFSET = 1024,
    RING_CONTROL_BYTES = 4096,
    RING_FILE_BYTES = RING_CONTROL_BYTES + 2 * RING_BYTES,
    /* Past this offset the writer of an empty ring goes back to the start. That keeps an idle
     * connection's probes, and the reader's look behind the last one, within one page. */
    RING_EMPTY_REWIND_BYTES = 3584,
    /* A reader tells of its progress at least this often. */
    RING_REPORT_BYTES = MAX_CHUNK_BYTES,
};

enum wake_reason { WAKE_FOR_RECORD = 1, WAKE_FOR_REPORT = 2 };

/* Processors fetch lines in pairs, so each word has a pair to itself. */
struct ring_control {
    /* `executed` in the high half and `consumed` in the low, for when no record carries them. */
    _Alignas(2 * LINE_BYTES) _Atomic uint64_t report;
    /* The wake_reasons for which this side wants its doorbell rung. The ringer clears it. */
    _Alignas(2 * LINE_BYTES) atomic_uint asleep;
};

/* One side's private view. Positions count bytes, skipped ones included, and wrap at 2^32. */
struct ring {
    const uint8_t *in;
    uint64_t in_stamp;
    uint32_t consumed;
    uint32_t reported;
    uint64_t last_report;
    struct ring_control *theirs;
    struct ring_control *ours;
    uint8_t *out;
    uint64_t out_stamp;
    uint32_t produced;
    uint32_t released;
    /* The wake_reasons that have arisen since the last flush. */
    unsigned wake_reasons;
    /* Whether much has been in flight since a short record last found the ring empty. */
    bool is_streaming;
    struct bulk bulk;
    /* The first streamed record of the batch, whose stamp is held back, and that stamp. */
    _Atomic uint64_t *unpublished;
    uint64_t unpublished_stamp;
};

/* Whether it is a memfd of ordinary pages whose size is sealed. If so, fills in `file`. */
bool emb_file_cannot_fault(int fd, struct stat *file);
/* Creates and maps a sealed file. Returns its descriptor or -errno. */
int emb_ring_create(void **mapping);
/* Maps a peer's file, if it is one that can never fault. */
int emb_ring_map(int fd, void **mapping);
void emb_ring_unmap(void *mapping);
void emb_ring_init(struct ring *ring, void *mapping, bool is_connector, uint64_t first_stamp);

/* Returns false if there is no room. There is always room for one RECORD_CLOSED. */
bool emb_ring_put(struct ring *ring, struct record *record, const uint8_t *payload);
/* The same in two steps: the caller writes the payload where the claim says, or gives up. */
uint8_t *emb_ring_claim(struct ring *ring, const struct record *record);
void emb_ring_commit(struct ring *ring, struct record *record);
void emb_ring_report(struct ring *ring, uint32_t executed);
/* Publishes all that was put. Returns whether the peer sleeps and wants a doorbell for that. */
bool emb_ring_flush(struct ring *ring);
void emb_ring_doorbell(int socket);
void emb_ring_sleep(struct ring *ring, unsigned reasons);

static inline bool ring_has_stamp(const struct ring *ring, uint32_t offset)
{
    const _Atomic uint64_t *stamp = (const _Atomic uint64_t *)(ring->in + offset);
    return atomic_load_explicit(stamp, memory_order_acquire) == ring->in_stamp;
}

static inline bool emb_ring_has_record(struct ring *ring)
{
    uint32_t offset = ring->consumed % RING_BYTES;
    if (ring_has_stamp(ring, offset))
        return true;
    /* The second line of a small record then travels beside the first, not after it. */
    __builtin_prefetch(ring->in + offset + LINE_BYTES);
    if (offset == 0 || !ring_has_stamp(ring, 0))
        return false;
    ring->consumed += RING_BYTES - offset;
    return true;
}

static inline void prefetch_for_write(const uint8_t *line)
{
#if defined(__x86_64__)
    /* The builtin would fetch it as shared, unless the whole build assumed a recent processor. */
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Takes the next record's first two lines from the reader together, while the record is put
 * together. */
static inline void emb_ring_prepare(const struct ring *ring)
{
    const uint8_t *at = ring->out + ring->produced % RING_BYTES;
    prefetch_for_write(at + LINE_BYTES);
    prefetch_for_write(at);
}

/* Fetches the words that a look at the ring reads. */
static inline void emb_ring_fetch(const struct ring *ring)
{
    __builtin_prefetch(ring->in + ring->consumed % RING_BYTES);
    __builtin_prefetch(ring->in);
    __builtin_prefetch(&ring->theirs->report);
}

static inline bool emb_ring_has_report(const struct ring *ring)
{
    return PEEK(ring->theirs->report) != ring->last_report;
}

/* Copies the header that emb_ring_has_record found. Returns the payload, or NULL if it is bad. */
static inline const uint8_t *emb_ring_take(struct ring *ring, struct record *record)
{
    uint32_t offset = ring->consumed % RING_BYTES;
    memcpy(record, ring->in + offset, sizeof *record);
    /* Keeps the compiler from going back to shared memory for a field. */
    __asm__ volatile("" : : "r"(record) : "memory");
    uint32_t bytes = record_bytes(record, LINE_BYTES);
    if (record->length > MAX_CHUNK_BYTES || bytes > RING_BYTES - offset)
        return NULL;
    /* The next header then arrives while a long payload is copied. */
    if (record->length >= MIN_BULK_BYTES)
        __builtin_prefetch(ring->in + (offset + bytes) % RING_BYTES);
    return ring->in + offset + header_bytes(record);
}

static inline void emb_ring_consume(struct ring *ring, const struct record *record)
{
    ring->consumed += record_bytes(record, LINE_BYTES);
    ring->in_stamp = stamp_after(ring->in_stamp);
}

/* Takes the peer's word of how far it has read. Returns false if that cannot be. */
static inline bool emb_ring_release(struct ring *ring, uint32_t consumed)
{
    if ((int32_t)(consumed - ring->released) <= 0)
        return true;
    if (consumed - ring->released > ring->produced - ring->released)
        return false;
    ring->released = consumed;
    return true;
}

#endif
