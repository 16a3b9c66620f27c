#include "embedded/device/settings.h"
#include "embedded/queue/qp.h"

#include <stdlib.h>

enum { MAX_RNR_TIMER = 31 };

/* The initiator keeps its depth, as it would with a newer driver than the responder's. */
static uint8_t served_depth(uint8_t depth)
{
    return depth && emb_setting(ROUNDS_DEPTH_DOWN) ? 1 << (31 - __builtin_clz(depth)) : depth;
}

int emb_qp_make_ready(struct qp *qp, const struct negotiated_params *negotiated)
{
    uint32_t capacity = 1;
    while (capacity < negotiated->responder_resources)
        capacity *= 2;
    struct reply *replies = calloc(capacity, sizeof *replies);
    if (!replies)
        return -ENOMEM;
    emb_lock(&qp->engine->lock);
    bool is_new = qp->state == IBV_QPS_INIT;
    if (is_new) {
        qp->responder.replies = replies;
        qp->responder.reply_mask = capacity - 1;
        qp->initiator_depth = negotiated->initiator_depth;
        qp->responder_resources = served_depth(negotiated->responder_resources);
        qp->rnr_retry = negotiated->rnr_retry & 7;
        qp->peer_qp_num = negotiated->peer_qp_num;
        qp->verbs.state = qp->state = IBV_QPS_RTS;
    }
    emb_unlock(&qp->engine->lock);
    if (!is_new)
        free(replies);
    return is_new ? 0 : -EINVAL;
}

/* The kernel drops what concerns the half that an XRC queue pair lacks, and does not refuse it. */
static int ignored_attributes(enum ibv_qp_type type)
{
    if (type == IBV_QPT_XRC_SEND)
        return IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    if (type == IBV_QPT_XRC_RECV)
        return IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
    return 0;
}

/* As on mlx5, one that sends under another's number takes no attribute but its state. */
static int advance_state(struct qp *qp, enum ibv_qp_state next, int mask)
{
    emb_lock(&qp->engine->lock);
    bool is_valid = mask == IBV_QP_STATE && next == qp->state + 1 && next <= IBV_QPS_RTS;
    if (is_valid)
        qp->verbs.state = qp->state = next;
    emb_unlock(&qp->engine->lock);
    return is_valid ? 0 : -EINVAL;
}

/* The connection manager makes the other transitions. */
int emb_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
    struct qp *qp = qp_of(verbs);
    if (mask == IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR) {
        emb_qp_stop(qp, false);
        verbs->state = IBV_QPS_ERR;
        return 0;
    }
    if (qp->only_sends)
        return advance_state(qp, attr->qp_state, mask);
    /* The card would go back to the TCP state of the handshake. */
    if ((mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_RTS &&
        emb_setting(SECOND_RTS_IS_FATAL)) {
        emb_qp_stop(qp, false);
        return 0;
    }
    int allowed =
        IBV_QP_STATE | (verbs->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_MIN_RNR_TIMER);
    mask &= ~ignored_attributes(verbs->qp_type);
    if ((mask & ~allowed) || ((mask & IBV_QP_STATE) && attr->qp_state != IBV_QPS_RTS) ||
        ((mask & IBV_QP_MIN_RNR_TIMER) && attr->min_rnr_timer > MAX_RNR_TIMER))
        return -EINVAL;
    emb_lock(&qp->engine->lock);
    bool is_ready = qp->state == IBV_QPS_RTS;
    if (is_ready && (mask & IBV_QP_MIN_RNR_TIMER))
        qp->min_rnr_timer = attr->min_rnr_timer;
    if (is_ready && (mask & IBV_QP_QKEY))
        qp->qkey = attr->qkey;
    emb_unlock(&qp->engine->lock);
    return is_ready ? 0 : -EINVAL;
}

int emb_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask,
                 struct ibv_qp_init_attr *init)
{
    (void)mask;
    struct qp *qp = qp_of(verbs);
    emb_lock(&qp->engine->lock);
    *attr = (struct ibv_qp_attr){
        .qp_state = qp->state,
        .cur_qp_state = qp->state,
        .path_mtu = IBV_MTU_4096,
        .qkey = qp->qkey,
        .dest_qp_num = qp->peer_qp_num,
        .cap = qp->cap,
        .max_rd_atomic = qp->initiator_depth,
        .max_dest_rd_atomic = qp->responder_resources,
        .min_rnr_timer = qp->min_rnr_timer,
        .port_num = PORT_NUMBER,
        .rnr_retry = qp->rnr_retry,
    };
    emb_unlock(&qp->engine->lock);
    verbs->state = attr->qp_state;
    *init = (struct ibv_qp_init_attr){
        .qp_context = verbs->qp_context,
        .send_cq = verbs->send_cq,
        .recv_cq = verbs->recv_cq,
        .srq = verbs->srq,
        .cap = qp->cap,
        .qp_type = verbs->qp_type,
        .sq_sig_all = qp->signals_all,
    };
    return 0;
}
