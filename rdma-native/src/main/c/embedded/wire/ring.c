#include "embedded/wire/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#if defined(__SANITIZE_THREAD__) && !defined(__clang__) && __GNUC__ >= 11
/* The fences here order memory between two mappings, which ThreadSanitizer does not relate. */
#pragma GCC diagnostic ignored "-Wtsan"
#endif

enum {
    SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL,
    /* The writer of a ring that is not empty goes back to the start once that much is free there.
     */
    BUSY_REWIND_BYTES = 32768,
    /* But once that much was in flight, it goes on to the end: see RING_BYTES. */
    STREAMING_BYTES = 65536,
    /* So it does while records of this length follow one another, even if the reader keeps up. */
    STREAMING_RECORD_BYTES = 8192,
};

bool emb_file_cannot_fault(int fd, struct stat *file)
{
    struct statfs system;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && fstat(fd, file) == 0 &&
           fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

int emb_ring_map(int fd, void **mapping)
{
    struct stat file;
    if (!emb_file_cannot_fault(fd, &file) || file.st_size != RING_FILE_BYTES)
        return -EPROTO;
    void *mapped = mmap(NULL, RING_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return -errno;
    madvise(mapped, RING_FILE_BYTES, MADV_DONTFORK);
    *mapping = mapped;
    return 0;
}

int emb_ring_create(void **mapping)
{
    int fd = memfd_create("verbflux", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    bool is_sealed = ftruncate(fd, RING_FILE_BYTES) == 0 && fcntl(fd, F_ADD_SEALS, SEALS) == 0;
    int status = is_sealed ? emb_ring_map(fd, mapping) : -errno;
    if (status)
        close(fd);
    return status ? status : fd;
}

void emb_ring_unmap(void *mapping)
{
    munmap(mapping, RING_FILE_BYTES);
}

void emb_ring_init(struct ring *ring, void *mapping, bool is_connector, uint64_t first_stamp)
{
    struct ring_control *controls = mapping;
    uint8_t *rings = (uint8_t *)mapping + RING_CONTROL_BYTES;
    *ring = (struct ring){
        .in = rings + (is_connector ? RING_BYTES : 0),
        .out = rings + (is_connector ? 0 : RING_BYTES),
        .ours = &controls[!is_connector],
        .theirs = &controls[is_connector],
        .in_stamp = first_stamp,
        .out_stamp = first_stamp,
    };
}

/* Moves `produced` to where `bytes` are free in a row. */
static bool make_room(struct ring *ring, uint32_t bytes)
{
    uint32_t offset = ring->produced % RING_BYTES;
    uint32_t to_end = RING_BYTES - offset;
    uint32_t used = ring->produced - ring->released;
    bool is_long = bytes >= STREAMING_RECORD_BYTES;
    if (used == 0 && !(ring->is_streaming && is_long)) {
        if (offset >= RING_EMPTY_REWIND_BYTES)
            ring->released = ring->produced += to_end;
        ring->is_streaming = false;
        return true;
    }
    /* Beyond the offset, `used` would count what was skipped. */
    ring->is_streaming |= is_long || (used >= STREAMING_BYTES && used <= offset);
    bool start_is_roomy = offset >= used + MAX(BUSY_REWIND_BYTES, 2 * used + bytes);
    uint32_t skipped = (start_is_roomy && !ring->is_streaming) || bytes > to_end ? to_end : 0;
    if (used + skipped + bytes > RING_BYTES)
        return false;
    ring->produced += skipped;
    return true;
}

/* In fixed steps: for a length that it knows to be small, gcc picks a slow string instruction. */
static void write_short_payload(uint8_t *to, const uint8_t *payload, uint32_t length)
{
    enum { IN_FIRST_LINE = LINE_BYTES - SHORT_HEADER_BYTES, STEP = 32 };
    if (length > IN_FIRST_LINE) {
        for (uint32_t at = IN_FIRST_LINE; at + STEP < length; at += STEP)
            memcpy(to + at, payload + at, STEP);
        memcpy(to + length - STEP, payload + length - STEP, STEP);
        memcpy(to, payload, IN_FIRST_LINE);
    } else if (length) {
        memcpy(to, payload, length);
    }
}

/* Field by field: a wide load would wait for the stores that made the record, and those for the
 * lines of the records before it. The reader spins on this line, so it is written in one go. */
static inline void write_header(uint8_t *at, const struct record *record)
{
    volatile struct record *header = (volatile struct record *)at;
    header->executed = record->executed;
    header->consumed = record->consumed;
    header->length = record->length;
    header->kind = record->kind;
    header->flags = record->flags;
    header->srq_number = record->srq_number;
    if (record->flags & RECORD_LONG) {
        header->address = record->address;
        header->operand = record->operand;
        header->swap = record->swap;
        header->key = record->key;
        header->total = record->total;
        header->immediate = record->immediate;
        header->status = record->status;
    }
    atomic_store_explicit((_Atomic uint64_t *)at, record->stamp, memory_order_release);
}

static inline void write_cached(uint8_t *at, const struct record *record, const uint8_t *payload)
{
    if (!(record->flags & RECORD_LONG))
        write_short_payload(at + SHORT_HEADER_BYTES, payload, record->length);
    else if (record->length)
        memcpy(at + LONG_HEADER_BYTES, payload, record->length);
    write_header(at, record);
}

/* These stores land in any order. The reader gets to none before the batch's first stamp. */
static void write_streamed(struct ring *ring, uint8_t *at, struct record *record,
                           const uint8_t *payload)
{
    if (!ring->unpublished) {
        ring->unpublished = (_Atomic uint64_t *)at;
        ring->unpublished_stamp = record->stamp;
        record->stamp ^= UINT64_C(1) << 63;
    }
    emb_bulk_stream(at, (const uint8_t *)record, LONG_HEADER_BYTES);
    emb_bulk_stream(at + LONG_HEADER_BYTES, payload, record->length);
}

static void end_bulk(struct ring *ring)
{
    emb_bulk_end(&ring->bulk);
    if (ring->unpublished)
        atomic_store_explicit(ring->unpublished, ring->unpublished_stamp, memory_order_release);
    ring->unpublished = NULL;
}

static void write_bulk(struct ring *ring, uint8_t *at, struct record *record,
                       const uint8_t *payload)
{
    if (!ring->bulk.bytes)
        emb_bulk_begin(&ring->bulk);
    if (ring->bulk.is_streamed)
        write_streamed(ring, at, record, payload);
    else
        write_cached(at, record, payload);
    ring->bulk.bytes += record->length;
    if (ring->bulk.bytes >= MAX_CHUNK_BYTES)
        end_bulk(ring);
}

static inline bool make_room_for(struct ring *ring, const struct record *record)
{
    uint32_t reserved = record->kind == RECORD_CLOSED ? 0 : LONG_HEADER_BYTES;
    return make_room(ring, record_bytes(record, LINE_BYTES) + reserved);
}

/* Gives the record its stamp and its place, and returns that place. */
static inline uint8_t *append(struct ring *ring, struct record *record)
{
    uint8_t *at = ring->out + ring->produced % RING_BYTES;
    record->consumed = ring->reported = ring->consumed;
    record->stamp = ring->out_stamp;
    ring->out_stamp = stamp_after(ring->out_stamp);
    ring->produced += record_bytes(record, LINE_BYTES);
    ring->wake_reasons |= WAKE_FOR_RECORD;
    return at;
}

bool emb_ring_put(struct ring *ring, struct record *record, const uint8_t *payload)
{
    if (!make_room_for(ring, record))
        return false;
    uint8_t *at = append(ring, record);
    if (record->length >= MIN_BULK_BYTES && (record->flags & RECORD_LONG))
        write_bulk(ring, at, record, payload);
    else
        write_cached(at, record, payload);
    return true;
}

uint8_t *emb_ring_claim(struct ring *ring, const struct record *record)
{
    if (!make_room_for(ring, record))
        return NULL;
    return ring->out + ring->produced % RING_BYTES + header_bytes(record);
}

void emb_ring_commit(struct ring *ring, struct record *record)
{
    write_header(append(ring, record), record);
}

void emb_ring_report(struct ring *ring, uint32_t executed)
{
    ring->reported = ring->consumed;
    atomic_store_explicit(&ring->ours->report, (uint64_t)executed << 32 | ring->consumed,
                          memory_order_release);
    ring->wake_reasons |= WAKE_FOR_REPORT;
}

/* This fence pairs with the sleeper's: it sees the new records and reports, or the writer sees that
 * it sleeps. */
bool emb_ring_flush(struct ring *ring)
{
    unsigned wake_reasons = ring->wake_reasons;
    ring->wake_reasons = 0;
    if (ring->bulk.bytes)
        end_bulk(ring);
    atomic_thread_fence(memory_order_seq_cst);
    return (PEEK(ring->theirs->asleep) & wake_reasons) && atomic_exchange(&ring->theirs->asleep, 0);
}

/* A doorbell too full to ring is ringing already. */
void emb_ring_doorbell(int socket)
{
    while (send(socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno == EINTR)
        continue;
}

void emb_ring_sleep(struct ring *ring, unsigned reasons)
{
    POKE(ring->ours->asleep, reasons);
    atomic_thread_fence(memory_order_seq_cst);
}
