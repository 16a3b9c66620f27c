/*
 * The TCP wire: records on a socket, each starting at a multiple of 8 bytes.
 *
 * A long payload is borrowed: the output buffer only keeps room for it, and the next flush sends it
 * from where it is. What the socket does not take is copied then.
 */
#ifndef EMB_TCP_H
#define EMB_TCP_H

#include "embedded/wire/record.h"

#include <stdbool.h>

enum { TCP_WIRE_ALIGNMENT = 8, MAX_BORROWED_PAYLOADS = 8, MIN_BORROWED_BYTES = 8192 };

struct tcp_buffer {
    uint8_t *bytes;
    uint32_t start;
    uint32_t end;
};

struct borrowed_payload {
    const uint8_t *bytes;
    /* Its place in the output buffer. */
    uint32_t offset;
    uint32_t length;
};

struct tcp_wire {
    int fd;
    struct tcp_buffer in;
    struct tcp_buffer out;
    uint64_t in_stamp;
    uint64_t out_stamp;
    /* The last read emptied the socket, so there is no other until the caller clears this. */
    bool was_drained;
    bool has_ended;
    /* The last record did not fit. */
    bool was_full;
    unsigned borrowed_count;
    struct borrowed_payload *borrowed;
};

int emb_tcp_init(struct tcp_wire *tcp, int fd, uint64_t first_stamp);
void emb_tcp_free(struct tcp_wire *tcp);

/* Returns false if there is no room. There is always room for one RECORD_CLOSED. The payload must
 * stay as it is until the next flush. */
bool emb_tcp_put(struct tcp_wire *tcp, struct record *record, const uint8_t *payload);
/* The same in two steps: the caller writes the payload where the claim says, or gives up. */
uint8_t *emb_tcp_claim(struct tcp_wire *tcp, const struct record *record);
void emb_tcp_commit(struct tcp_wire *tcp, struct record *record);
void emb_tcp_flush(struct tcp_wire *tcp);
bool emb_tcp_has_record(struct tcp_wire *tcp);
/* Copies the header that emb_tcp_has_record found. Returns the payload, or NULL if it is bad. */
const uint8_t *emb_tcp_take(struct tcp_wire *tcp, struct record *record);
void emb_tcp_consume(struct tcp_wire *tcp, const struct record *record);

static inline bool emb_tcp_has_output(const struct tcp_wire *tcp)
{
    return tcp->out.end > tcp->out.start;
}

#endif
