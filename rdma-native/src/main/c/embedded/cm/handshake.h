/*
 * The connection manager's one message, of 256 bytes. All fields are little-endian. Every version
 * starts with the magic and the version, and answers another version with a message of its own.
 */
#ifndef EMB_HANDSHAKE_H
#define EMB_HANDSHAKE_H

#include <stddef.h>
#include <stdint.h>

enum { HANDSHAKE_VERSION = 2, MAX_PRIVATE_BYTES = 196, TICKET_BYTES = 12 };

enum handshake_kind { HANDSHAKE_REQUEST = 1, HANDSHAKE_REPLY, HANDSHAKE_READY, HANDSHAKE_REJECT };

/* Where the client waits for the rings, and what proves that they come from its server. */
struct ticket {
    uint8_t name[TICKET_BYTES];
    uint8_t secret[TICKET_BYTES];
};

struct handshake {
    char magic[8];
    uint16_t version;
    uint8_t kind;
    uint8_t qp_type;
    /* As the sender passed them to connect or accept. */
    uint8_t initiator_depth;
    uint8_t responder_resources;
    uint8_t rnr_retry;
    uint8_t retry;
    uint64_t first_stamp;
    uint32_t qp_num;
    uint32_t qkey;
    struct ticket ticket;
    /* In turn: the client would like rings, the server has sent them, the client has them. */
    uint8_t shares_memory;
    uint8_t has_srq;
    uint8_t flow_control;
    uint8_t reject_reason;
    uint8_t private_data[MAX_PRIVATE_BYTES];
};

_Static_assert(sizeof(struct handshake) == 256, "no padding");

struct handshake emb_handshake_new(enum handshake_kind kind);
/* Judges the first `bytes` of a message: 0, -EAGAIN, -EPROTO or -EPROTONOSUPPORT. */
int emb_handshake_check(const struct handshake *message, size_t bytes);
int emb_handshake_send(int fd, const struct handshake *message);
/* The same before a close, which a request that is still unread would turn into a reset. */
void emb_handshake_send_last(int fd, const struct handshake *message);
/* Reads on from `*bytes`, and never past the message. Returns 0 once it is whole. */
int emb_handshake_read(int fd, struct handshake *message, size_t *bytes);

#endif
