/* The other end of a queue pair's wire, which keeps to no rule. */
#ifndef VF_FUZZ_PEER_H
#define VF_FUZZ_PEER_H

#include "arena.h"
#include "embedded/queue/qp.h"

struct peer {
    int fd;
    /* NULL on TCP. */
    uint8_t *mapping;
    /* These only read. The peer writes by itself, so that it can write anything. */
    struct ring ring;
    struct tcp_wire tcp;
    uint64_t stamp;
    uint32_t offset;
    uint32_t last_offset;
    /* What the TCP socket has not taken yet. */
    uint8_t *unsent;
    uint32_t unsent_bytes;
    uint32_t last_bytes;
    /* Records no longer carry only PEER_BYTE. */
    bool has_scribbled;
};

/* Connects the queue pair to a new peer. */
struct peer *new_peer(struct qp *qp, bool shares_memory,
                      const struct negotiated_params *negotiated);

struct peer *new_datagram_peer(const struct qp *qp);
void peer_send_datagram(struct peer *peer, struct input *input);

/* Stamps and writes a record, whose payload is PEER_BYTE unless one is given. On a ring it
 * `rewinds` to the start first, if asked to. */
void peer_put(struct peer *peer, struct record record, const void *payload, bool rewinds);
/* Changes the latest record, if it is still within reach, or any word of the shared memory. */
void peer_scribble(struct peer *peer, struct input *input);
void peer_report(struct peer *peer, uint32_t executed, uint32_t consumed);
/* Sends up to this many bytes on TCP, or rings the doorbell. */
void peer_flush(struct peer *peer, uint32_t bytes);
/* Reads what the queue pair has sent, and checks that it is valid and gives no secret away. */
void peer_read(struct peer *peer);

#endif
