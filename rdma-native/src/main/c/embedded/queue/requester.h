/* What requester.c and answers.c share. */
#ifndef EMB_REQUESTER_H
#define EMB_REQUESTER_H

#include "embedded/device/settings.h"
#include "embedded/queue/qp.h"

/* Stands for a card's retries. It lets a disconnect that is on its way arrive first. */
enum { GIVE_UP_MS = 250 };

static inline bool wants_reply(const struct request *request)
{
    return request->opcode == IBV_WR_RDMA_READ || request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
           request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static inline void fail_oldest(struct qp *qp, enum ibv_wc_status status)
{
    emb_requester_complete_oldest(qp, status);
    emb_qp_fail(qp);
}

/* An iWARP card takes the answer to a READ as it would a WRITE, and into one scatter entry. */
static inline struct place remote_target(const struct qp *qp, const struct request *request)
{
    const struct ibv_sge *sge = request->local.sge;
    emb_read_target_key = sge->lkey;
    struct span span = {sge->lkey, sge->addr, request->length};
    return emb_reach(qp->verbs.pd, qp->serial, span, IBV_ACCESS_REMOTE_WRITE);
}

/* Stores a part of what a READ or an atomic has fetched. */
static inline bool write_fetched(const struct qp *qp, const struct request *request,
                                 uint32_t offset, const uint8_t *from, uint32_t length)
{
    if (!qp->read_needs_remote_write || !length)
        return scatter_list_write(&request->local, qp->verbs.pd, offset, from, length);
    struct place target = remote_target(qp, request);
    return target.bytes && place_write(target, offset, from, length);
}

#endif
