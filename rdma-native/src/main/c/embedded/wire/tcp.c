#include "embedded/wire/tcp.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    IN_BYTES = 5 * MAX_CHUNK_BYTES,
    /* Each call ends with a short segment, which costs the kernel nearly as much as a full one. */
    OUT_BYTES = (MAX_BORROWED_PAYLOADS + 1) * MAX_CHUNK_BYTES,
    MAX_RECORD_BYTES = LONG_HEADER_BYTES + MAX_CHUNK_BYTES,
};

struct mapping {
    struct borrowed_payload borrowed[MAX_BORROWED_PAYLOADS];
    uint8_t in[IN_BYTES];
    _Alignas(LINE_BYTES) uint8_t out[OUT_BYTES];
};

int emb_tcp_init(struct tcp_wire *tcp, int fd, uint64_t first_stamp)
{
    /* A mapping, so that only the pages in use are resident, and padding shows no stale heap. */
    struct mapping *mapping =
        mmap(NULL, sizeof *mapping, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return -errno;
    *tcp = (struct tcp_wire){
        .fd = fd,
        .in.bytes = mapping->in,
        .out.bytes = mapping->out,
        .borrowed = mapping->borrowed,
        .in_stamp = first_stamp,
        .out_stamp = first_stamp,
    };
    return 0;
}

void emb_tcp_free(struct tcp_wire *tcp)
{
    munmap(tcp->borrowed, sizeof(struct mapping));
}

uint8_t *emb_tcp_claim(struct tcp_wire *tcp, const struct record *record)
{
    struct tcp_buffer *out = &tcp->out;
    uint32_t reserved = record->kind == RECORD_CLOSED ? 0 : LONG_HEADER_BYTES;
    tcp->was_full = out->end + record_bytes(record, TCP_WIRE_ALIGNMENT) + reserved > OUT_BYTES;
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
    if (record->length >= MIN_BORROWED_BYTES && tcp->borrowed_count < MAX_BORROWED_PAYLOADS)
        tcp->borrowed[tcp->borrowed_count++] =
            (struct borrowed_payload){payload, (uint32_t)(at - tcp->out.bytes), record->length};
    else if (record->length)
        memcpy(at, payload, record->length);
    emb_tcp_commit(tcp, record);
    return true;
}

static ssize_t send_output(const struct tcp_wire *tcp)
{
    const struct tcp_buffer *out = &tcp->out;
    if (!tcp->borrowed_count)
        return send(tcp->fd, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL);
    struct iovec parts[2 * MAX_BORROWED_PAYLOADS + 1];
    struct msghdr message = {.msg_iov = parts};
    uint32_t offset = out->start;
    for (unsigned i = 0; i < tcp->borrowed_count; i++) {
        const struct borrowed_payload *payload = &tcp->borrowed[i];
        parts[message.msg_iovlen++] = (struct iovec){out->bytes + offset, payload->offset - offset};
        parts[message.msg_iovlen++] = (struct iovec){(void *)payload->bytes, payload->length};
        offset = payload->offset + payload->length;
    }
    parts[message.msg_iovlen++] = (struct iovec){out->bytes + offset, out->end - offset};
    return sendmsg(tcp->fd, &message, MSG_NOSIGNAL);
}

static void copy_unsent_payloads(struct tcp_wire *tcp)
{
    for (unsigned i = 0; i < tcp->borrowed_count; i++) {
        const struct borrowed_payload *payload = &tcp->borrowed[i];
        uint32_t from = MAX(tcp->out.start, payload->offset);
        uint32_t end = payload->offset + payload->length;
        if (from < end)
            memcpy(tcp->out.bytes + from, payload->bytes + (from - payload->offset), end - from);
    }
    tcp->borrowed_count = 0;
}

void emb_tcp_flush(struct tcp_wire *tcp)
{
    struct tcp_buffer *out = &tcp->out;
    ssize_t sent = TEMP_FAILURE_RETRY(send_output(tcp));
    if (sent >= 0)
        out->start += (uint32_t)sent;
    else if (errno != EAGAIN)
        out->start = out->end; /* The socket is broken. The connection manager reports the end. */
    copy_unsent_payloads(tcp);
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
    if (in->start == in->end || IN_BYTES - in->start < MAX_RECORD_BYTES) {
        memmove(in->bytes, in->bytes + in->start, in->end - in->start);
        in->end -= in->start;
        in->start = 0;
    }
    ssize_t room = IN_BYTES - in->end;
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
