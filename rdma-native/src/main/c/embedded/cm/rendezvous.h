/*
 * Hands the rings from server to client over an abstract Unix socket, which then stays as their
 * doorbell. It works just where both share a network namespace. Nothing here blocks.
 */
#ifndef EMB_RENDEZVOUS_H
#define EMB_RENDEZVOUS_H

#include "embedded/cm/handshake.h"

/* Without a mapping it holds nothing. */
struct shared_rings {
    void *mapping;
    int doorbell;
};

/* The client: makes up a ticket and listens under its name. Returns the socket or -errno. */
int emb_rendezvous_open(struct ticket *ticket);
/* The server. On failure `rings` stays empty. */
void emb_rendezvous_offer(const struct ticket *ticket, struct shared_rings *rings);
/* The client, once the server has said that it made an offer. On failure `rings` stays empty. */
void emb_rendezvous_collect(int listener, const struct ticket *ticket, struct shared_rings *rings);
void emb_rendezvous_drop(struct shared_rings *rings);

#endif
