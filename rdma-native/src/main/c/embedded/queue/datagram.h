/* UD queue pairs. Each is a UDP socket whose port is its number; an address handle is an IP
 * address. */
#ifndef EMB_DATAGRAM_H
#define EMB_DATAGRAM_H

#include "embedded/queue/qp.h"

enum { DATAGRAM_MAGIC = 0x31445556 };

struct datagram_header {
    uint32_t magic;
    uint32_t source_qp;
    uint32_t qkey;
    uint32_t immediate;
    uint32_t has_immediate;
};

/* Under the device lock. `source_qpn` counts only if the queue pair only sends. */
int emb_datagram_open(struct qp *qp, const struct sockaddr_storage *address, uint32_t source_qpn,
                      void (*on_ready)(struct source *source));
int emb_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr, struct ibv_ah **ah);
int emb_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port,
                          struct ibv_ah **ah);
int emb_destroy_ah(struct ibv_ah *ah);

/* Under the engine's lock. Sending executes the request that `wr` has just become. */
void emb_datagram_send(struct qp *qp, const struct ibv_send_wr *wr);
bool emb_datagram_receive(struct qp *qp);

#endif
