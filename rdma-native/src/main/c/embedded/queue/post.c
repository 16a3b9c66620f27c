#include "embedded/queue/datagram.h"
#include "embedded/queue/qp.h"

#include <stdlib.h>

static bool is_supported(const struct qp *qp, const struct ibv_send_wr *wr)
{
    bool is_connected = qp->verbs.qp_type != IBV_QPT_UD;
    bool is_inline = wr->send_flags & IBV_SEND_INLINE;
    switch (wr->opcode) {
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
        return is_connected || wr->wr.ud.ah;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
    case IBV_WR_LOCAL_INV:
        return is_connected;
    case IBV_WR_RDMA_READ:
        return is_connected && !is_inline;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return is_connected && !is_inline && qp->has_atomics;
    case IBV_WR_BIND_MW:
        return is_connected && wr->bind_mw.mw && wr->bind_mw.bind_info.mr;
    default:
        return false;
    }
}

static void describe(struct request *request, const struct ibv_send_wr *wr)
{
    const struct ibv_mw_bind_info *bind = &wr->bind_mw.bind_info;
    switch (wr->opcode) {
    case IBV_WR_SEND:
        break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        request->address = wr->wr.atomic.remote_addr;
        request->key = wr->wr.atomic.rkey;
        request->operand = wr->wr.atomic.compare_add;
        request->swap = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? wr->wr.atomic.swap : 0;
        if (request->length != sizeof(uint64_t))
            request->status = IBV_WC_LOC_LEN_ERR;
        break;
    case IBV_WR_LOCAL_INV:
        request->key = wr->invalidate_rkey;
        break;
    case IBV_WR_BIND_MW:
        /* The caller chooses only the tag. */
        request->binding = (struct binding){
            .mw_key = wr->bind_mw.mw->handle << KEY_TAG_BITS | (uint8_t)wr->bind_mw.rkey,
            .access = bind->mw_access_flags,
            .region = {bind->mr->lkey, bind->addr, bind->length},
        };
        break;
    case IBV_WR_SEND_WITH_IMM:
        request->immediate = wr->imm_data;
        break;
    default:
        request->address = wr->wr.rdma.remote_addr;
        request->key = wr->wr.rdma.rkey;
        request->immediate = wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? wr->imm_data : 0;
    }
}

/* Inline data may have to be sent again after the caller has reused its memory. */
static void keep_copy(struct scatter_list *local, uint8_t *copy)
{
    uint32_t length = 0;
    for (int i = 0; i < MAX_SGE; i++) {
        if (local->sge[i].length)
            memcpy(copy + length, (const void *)(uintptr_t)local->sge[i].addr,
                   local->sge[i].length);
        length += local->sge[i].length;
    }
    scatter_list_set(local, &(struct ibv_sge){.addr = (uintptr_t)copy, .length = length}, 1);
}

static uint8_t *inline_bytes_at(const struct qp *qp, uint32_t index)
{
    const struct requester *queue = &qp->requester;
    return queue->inline_bytes + (size_t)(index & queue->mask) * qp->cap.max_inline_data;
}

__attribute__((cold, noinline)) int emb_send_queue_resize(struct qp *qp, uint32_t capacity)
{
    struct requester *queue = &qp->requester;
    struct request *entries = malloc(capacity * (sizeof *entries + qp->cap.max_inline_data));
    if (!entries)
        return -ENOMEM;
    struct request *old_entries = queue->entries;
    uint32_t old_mask = queue->mask;
    queue->entries = entries;
    queue->inline_bytes = (uint8_t *)(entries + capacity);
    queue->mask = capacity - 1;
    for (uint32_t index = queue->retired; index != queue->posted; index++) {
        struct request *request = request_at(qp, index);
        *request = old_entries[index & old_mask];
        if (request->flags & IBV_SEND_INLINE) {
            struct ibv_sge *copy = &request->local.sge[0];
            memcpy(inline_bytes_at(qp, index), (const void *)(uintptr_t)copy->addr, copy->length);
            copy->addr = (uintptr_t)inline_bytes_at(qp, index);
        }
    }
    free(old_entries);
    return 0;
}

static bool is_local(const struct ibv_send_wr *wr)
{
    return wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV;
}

static uint64_t length_of(const struct ibv_send_wr *wr)
{
    if (is_local(wr) || wr->num_sge < 1)
        return 0;
    return (uint64_t)wr->sg_list[0].length + (wr->num_sge > 1 ? wr->sg_list[1].length : 0);
}
_Static_assert(MAX_SGE == 2, "length_of");

static int check(const struct qp *qp, const struct ibv_send_wr *wr)
{
    const struct requester *queue = &qp->requester;
    if (qp->state < IBV_QPS_RTS || (unsigned)wr->num_sge > qp->cap.max_send_sge ||
        !is_supported(qp, wr))
        return -EINVAL;
    if (queue->posted - atomic_load_explicit(&queue->released, memory_order_acquire) >=
        qp->cap.max_send_wr)
        return -ENOMEM;
    /* mlx5 expects IP over InfiniBand there, whose header has four bytes. */
    if (qp->only_sends && (wr->opcode != IBV_WR_SEND || length_of(wr) < 4))
        return -EINVAL;
    bool is_inline = wr->send_flags & IBV_SEND_INLINE;
    return is_inline && length_of(wr) > qp->cap.max_inline_data ? -EINVAL : 0;
}

static uint32_t srq_number_of(const struct qp *qp, const struct ibv_send_wr *wr)
{
    return qp->verbs.qp_type == IBV_QPT_XRC_SEND ? wr->qp_type.xrc.remote_srqn : 0;
}

/* Returns the length of its payload. */
static uint64_t enqueue(struct qp *qp, const struct ibv_send_wr *wr)
{
    struct requester *queue = &qp->requester;
    /* Field by field: zeroing it whole becomes a string instruction, which is slow to start. */
    struct request *request = request_at(qp, queue->posted);
    scatter_list_set(&request->local, wr->sg_list, is_local(wr) ? 0 : wr->num_sge);
    uint64_t length = scatter_list_length(&request->local);
    if (wr->send_flags & IBV_SEND_INLINE)
        keep_copy(&request->local, inline_bytes_at(qp, queue->posted));
    queue->posted++;
    request->wr_id = wr->wr_id;
    request->length = (uint32_t)length;
    request->address = request->operand = request->swap = 0;
    request->key = request->immediate = 0;
    request->srq_number = srq_number_of(qp, wr);
    request->sequence = queue->transmitted;
    request->opcode = (uint8_t)wr->opcode;
    request->flags = (uint8_t)wr->send_flags | (qp->signals_all ? IBV_SEND_SIGNALED : 0);
    request->status = length > qp->max_message_bytes ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS;
    request->is_done = false;
    describe(request, wr);
    return length;
}

/*
 * An inline SEND with nothing ahead of it goes into the ring before it is queued, as a card's
 * doorbell page takes it: the peer may be waiting. Returns whether it went.
 */
__attribute__((flatten)) static bool send_ahead(struct qp *qp, const struct ibv_send_wr *wr)
{
    const struct requester *queue = &qp->requester;
    bool is_plain = wr->opcode == IBV_WR_SEND && wr->num_sge == 1 &&
                    (wr->send_flags & (IBV_SEND_INLINE | IBV_SEND_FENCE)) == IBV_SEND_INLINE;
    if (!is_plain || qp->wire != BY_RING || qp->state != IBV_QPS_RTS ||
        queue->next != queue->posted || queue->must_resume || queue->peer_is_closed ||
        wr->sg_list->length > MIN(qp->max_message_bytes, MAX_SHORT_PAYLOAD_BYTES))
        return false;
    struct record record = {.length = (uint16_t)wr->sg_list->length,
                            .kind = RECORD_SEND,
                            .flags = RECORD_LAST,
                            .srq_number = srq_number_of(qp, wr)};
    return emb_qp_put(qp, &record, (const uint8_t *)(uintptr_t)wr->sg_list->addr);
}

int emb_post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    struct qp *qp = qp_of(verbs);
    int status = 0;
    if (qp->xrcd) {
        *bad = wr;
        return -EINVAL;
    }
    emb_lock(&qp->engine->lock);
    if (qp->wire == BY_RING)
        emb_ring_prepare(&qp->ring);
    bool has_bulk = false;
    for (; wr; wr = wr->next) {
        status = check(qp, wr);
        if (!status && qp->requester.posted - qp->requester.retired > qp->requester.mask)
            status = emb_send_queue_resize(qp, 2 * (qp->requester.mask + 1));
        if (status) {
            *bad = wr;
            break;
        }
        bool is_sent = send_ahead(qp, wr);
        has_bulk |= enqueue(qp, wr) >= MIN_BULK_BYTES;
        if (is_sent) {
            qp->requester.next++;
            qp->requester.transmitted++;
        } else if (qp->state == IBV_QPS_ERR) {
            emb_requester_flush(qp);
        } else if (qp->wire == BY_DATAGRAM) {
            emb_datagram_send(qp, wr);
        }
    }
    emb_qp_transmit(qp);
    emb_engine_schedule(qp);
    if (qp->wire == BY_RING && has_bulk)
        emb_engine_await(qp);
    emb_unlock(&qp->engine->lock);
    return status;
}

int emb_post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct qp *qp = qp_of(verbs);
    if (!qp->receives.entries) {
        *bad = wr;
        return -EINVAL;
    }
    emb_lock(&qp->engine->lock);
    /* Datagrams that came while there was no buffer are lost, and must not find this one. */
    if (qp->wire == BY_DATAGRAM && qp->receives.count == 0)
        emb_qp_work(qp);
    int status = emb_receive_queue_post(&qp->receives, wr, bad);
    if (qp->state == IBV_QPS_ERR)
        emb_responder_flush(qp);
    emb_unlock(&qp->engine->lock);
    return status;
}
