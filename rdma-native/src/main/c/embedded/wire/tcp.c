#include "embedded/wire/tcp.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    BUFFER_BYTES = 5 * MAX_CHUNK_BYTES,
    MAX_RECORD_BYTES = LONG_HEADER_BYTES + MAX_CHUNK_BYTES,
};

int emb_stream_init(struct stream *stream, int fd, uint64_t first_stamp)
{
    /* A mapping, so that only the pages in use are resident, and padding shows no stale heap. */
    uint8_t *bytes =
        mmap(NULL, 2 * BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    *stream = (struct stream){
        .fd = fd,
        .in.bytes = bytes,
        .out.bytes = bytes + BUFFER_BYTES,
        .in_stamp = first_stamp,
        .out_stamp = first_stamp,
    };
    return 0;
}

void emb_stream_free(struct stream *stream)
{
    munmap(stream->in.bytes, 2 * BUFFER_BYTES);
}

uint8_t *emb_stream_claim(struct stream *stream, const struct record *record)
{
    struct stream_buffer *out = &stream->out;
    uint32_t reserved = record->kind == RECORD_CLOSED ? 0 : LONG_HEADER_BYTES;
    stream->was_full = out->end + record_bytes(record, STREAM_ALIGNMENT) + reserved > BUFFER_BYTES;
    return stream->was_full ? NULL : out->bytes + out->end + header_bytes(record);
}

void emb_stream_commit(struct stream *stream, struct record *record)
{
    struct stream_buffer *out = &stream->out;
    record->stamp = stream->out_stamp;
    stream->out_stamp = stamp_after(stream->out_stamp);
    memcpy(out->bytes + out->end, record, header_bytes(record));
    out->end += record_bytes(record, STREAM_ALIGNMENT);
}

bool emb_stream_put(struct stream *stream, struct record *record, const uint8_t *payload)
{
    uint8_t *at = emb_stream_claim(stream, record);
    if (!at)
        return false;
    if (record->length)
        memcpy(at, payload, record->length);
    emb_stream_commit(stream, record);
    return true;
}

void emb_stream_flush(struct stream *stream)
{
    struct stream_buffer *out = &stream->out;
    ssize_t sent;
    do
        sent = send(stream->fd, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0 && errno == EAGAIN)
        return;
    /* On a broken socket the output is dropped. The connection manager reports the end. */
    out->start = sent < 0 ? out->end : out->start + (uint32_t)sent;
    if (out->start == out->end)
        out->start = out->end = 0;
}

static bool is_valid(const struct stream *stream, const struct record *record)
{
    return record->stamp == stream->in_stamp && record->length <= MAX_CHUNK_BYTES;
}

/* Whether a whole record is in, or enough of a bad one to tell. */
static bool is_buffered(const struct stream *stream)
{
    struct record record;
    uint32_t available = stream->in.end - stream->in.start;
    if (available < SHORT_HEADER_BYTES)
        return false;
    memcpy(&record, stream->in.bytes + stream->in.start, SHORT_HEADER_BYTES);
    return !is_valid(stream, &record) || available >= record_bytes(&record, STREAM_ALIGNMENT);
}

static void fill(struct stream *stream)
{
    struct stream_buffer *in = &stream->in;
    if (in->start == in->end || BUFFER_BYTES - in->start < MAX_RECORD_BYTES) {
        memmove(in->bytes, in->bytes + in->start, in->end - in->start);
        in->end -= in->start;
        in->start = 0;
    }
    ssize_t room = BUFFER_BYTES - in->end;
    ssize_t got;
    do
        got = recv(stream->fd, in->bytes + in->end, (size_t)room, 0);
    while (got < 0 && errno == EINTR);
    if (got > 0)
        in->end += (uint32_t)got;
    else if (got == 0 || errno != EAGAIN)
        stream->has_ended = true;
    stream->was_drained = got > 0 && got < room;
}

bool emb_stream_has_record(struct stream *stream)
{
    if (is_buffered(stream))
        return true;
    if (stream->was_drained || stream->has_ended)
        return false;
    fill(stream);
    return is_buffered(stream);
}

const uint8_t *emb_stream_take(struct stream *stream, struct record *record)
{
    const uint8_t *at = stream->in.bytes + stream->in.start;
    memcpy(record, at, SHORT_HEADER_BYTES);
    if (!is_valid(stream, record))
        return NULL;
    memcpy(record, at, header_bytes(record));
    return at + header_bytes(record);
}

void emb_stream_consume(struct stream *stream, const struct record *record)
{
    stream->in.start += record_bytes(record, STREAM_ALIGNMENT);
    stream->in_stamp = stamp_after(stream->in_stamp);
}
