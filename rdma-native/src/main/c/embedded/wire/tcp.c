#include "embedded/wire/tcp.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    BUFFER_BYTES = 5 * MAX_CHUNK_BYTES,
    MAX_RECORD_BYTES = LONG_HEADER_BYTES + MAX_CHUNK_BYTES,
};

int emb_tcp_init(struct tcp_wire *tcp, int fd, uint64_t first_stamp)
{
    /* A mapping, so that only the pages in use are resident, and padding shows no stale heap. */
    uint8_t *bytes =
        mmap(NULL, 2 * BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    *tcp = (struct tcp_wire){
        .fd = fd,
        .in.bytes = bytes,
        .out.bytes = bytes + BUFFER_BYTES,
        .in_stamp = first_stamp,
        .out_stamp = first_stamp,
    };
    return 0;
}

void emb_tcp_free(struct tcp_wire *tcp)
{
    munmap(tcp->in.bytes, 2 * BUFFER_BYTES);
}

uint8_t *emb_tcp_claim(struct tcp_wire *tcp, const struct record *record)
{
    struct tcp_buffer *out = &tcp->out;
    uint32_t reserved = record->kind == RECORD_CLOSED ? 0 : LONG_HEADER_BYTES;
    tcp->was_full = out->end + record_bytes(record, TCP_WIRE_ALIGNMENT) + reserved > BUFFER_BYTES;
    return tcp->was_full ? NULL : out->bytes + out->end + header_bytes(record);
}

void emb_tcp_commit(struct tcp_wire *tcp, struct record *record)
{
    struct tcp_buffer *out = &tcp->out;
    record->stamp = tcp->out_stamp;
    tcp->out_stamp = stamp_after(tcp->out_stamp);
    memcpy(out->bytes + out->end, record, header_bytes(record));
    out->end += record_bytes(record, TCP_WIRE_ALIGNMENT);
}

bool emb_tcp_put(struct tcp_wire *tcp, struct record *record, const uint8_t *payload)
{
    uint8_t *at = emb_tcp_claim(tcp, record);
    if (!at)
        return false;
    if (record->length)
        memcpy(at, payload, record->length);
    emb_tcp_commit(tcp, record);
    return true;
}

void emb_tcp_flush(struct tcp_wire *tcp)
{
    struct tcp_buffer *out = &tcp->out;
    ssize_t sent;
    do
        sent = send(tcp->fd, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0 && errno == EAGAIN)
        return;
    /* On a broken socket the output is dropped. The connection manager reports the end. */
    out->start = sent < 0 ? out->end : out->start + (uint32_t)sent;
    if (out->start == out->end)
        out->start = out->end = 0;
}

static bool is_valid(const struct tcp_wire *tcp, const struct record *record)
{
    return record->stamp == tcp->in_stamp && record->length <= MAX_CHUNK_BYTES;
}

/* Whether a whole record is in, or enough of a bad one to tell. */
static bool is_buffered(const struct tcp_wire *tcp)
{
    struct record record;
    uint32_t available = tcp->in.end - tcp->in.start;
    if (available < SHORT_HEADER_BYTES)
        return false;
    memcpy(&record, tcp->in.bytes + tcp->in.start, SHORT_HEADER_BYTES);
    return !is_valid(tcp, &record) || available >= record_bytes(&record, TCP_WIRE_ALIGNMENT);
}

static void fill(struct tcp_wire *tcp)
{
    struct tcp_buffer *in = &tcp->in;
    if (in->start == in->end || BUFFER_BYTES - in->start < MAX_RECORD_BYTES) {
        memmove(in->bytes, in->bytes + in->start, in->end - in->start);
        in->end -= in->start;
        in->start = 0;
    }
    ssize_t room = BUFFER_BYTES - in->end;
    ssize_t got;
    do
        got = recv(tcp->fd, in->bytes + in->end, (size_t)room, 0);
    while (got < 0 && errno == EINTR);
    if (got > 0)
        in->end += (uint32_t)got;
    else if (got == 0 || errno != EAGAIN)
        tcp->has_ended = true;
    tcp->was_drained = got > 0 && got < room;
}

bool emb_tcp_has_record(struct tcp_wire *tcp)
{
    if (is_buffered(tcp))
        return true;
    if (tcp->was_drained || tcp->has_ended)
        return false;
    fill(tcp);
    return is_buffered(tcp);
}

const uint8_t *emb_tcp_take(struct tcp_wire *tcp, struct record *record)
{
    const uint8_t *at = tcp->in.bytes + tcp->in.start;
    memcpy(record, at, SHORT_HEADER_BYTES);
    if (!is_valid(tcp, record))
        return NULL;
    memcpy(record, at, header_bytes(record));
    return at + header_bytes(record);
}

void emb_tcp_consume(struct tcp_wire *tcp, const struct record *record)
{
    tcp->in.start += record_bytes(record, TCP_WIRE_ALIGNMENT);
    tcp->in_stamp = stamp_after(tcp->in_stamp);
}
