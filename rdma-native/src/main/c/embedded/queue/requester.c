#include "embedded/queue/requester.h"
#include "embedded/device/settings.h"
#include "embedded/memory/registration.h"
#include "embedded/memory/shareable.h"

#include <unistd.h>

static const struct {
    uint8_t kind;
    uint8_t flags;
} OPERATIONS[] = {
    [IBV_WR_SEND] = {RECORD_SEND, 0},
    [IBV_WR_SEND_WITH_IMM] = {RECORD_SEND, RECORD_LONG | RECORD_IMMEDIATE},
    [IBV_WR_RDMA_WRITE] = {RECORD_WRITE, RECORD_LONG},
    [IBV_WR_RDMA_WRITE_WITH_IMM] = {RECORD_WRITE, RECORD_LONG | RECORD_IMMEDIATE},
    [IBV_WR_RDMA_READ] = {RECORD_READ, RECORD_LONG},
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = {RECORD_FETCH_ADD, RECORD_LONG},
    [IBV_WR_ATOMIC_CMP_AND_SWP] = {RECORD_COMPARE_SWAP, RECORD_LONG},
    [IBV_WR_LOCAL_INV] = {0, 0},
    [IBV_WR_BIND_MW] = {0, 0},
};

static bool is_local(const struct request *request)
{
    return OPERATIONS[request->opcode].kind == 0;
}

void emb_requester_retire(struct qp *qp)
{
    struct requester *queue = &qp->requester;
    while (queue->retired != queue->posted) {
        const struct request *request = request_at(qp, queue->retired);
        if (request->status != IBV_WC_SUCCESS) {
            fail_oldest(qp, request->status);
            return;
        }
        bool is_executed = (int32_t)(queue->acknowledged - request->sequence) > 0;
        if (queue->retired == queue->next ||
            !(request->is_done || (is_executed && !wants_reply(request))))
            return;
        emb_requester_complete_oldest(qp, IBV_WC_SUCCESS);
    }
}

bool emb_requester_acknowledge(struct qp *qp, uint32_t executed)
{
    struct requester *queue = &qp->requester;
    if ((int32_t)(executed - queue->acknowledged) <= 0)
        return true;
    if (executed - queue->acknowledged > queue->transmitted - queue->acknowledged)
        return false;
    queue->acknowledged = executed;
    queue->rnr_retries = 0;
    emb_requester_retire(qp);
    return true;
}

/* A request that failed here stops the queue, and completes when those before it have. */
static bool stop_at(struct qp *qp, struct request *request, enum ibv_wc_status status)
{
    request->status = status;
    emb_requester_retire(qp);
    return false;
}

/* Lets the peer map a memory window that was just bound, if it may read all of the file behind it.
 * The file is closed on any wire, as nobody else may have it now. */
static void offer_to_peer(struct qp *qp, const struct binding *binding)
{
    struct grant *grant = grant_of(binding->mw_key);
    if (!grant || (grant->access & ~IBV_ACCESS_ON_DEMAND) != IBV_ACCESS_REMOTE_READ)
        return;
    int file = emb_shareable_take_file(grant->bytes, grant->length);
    if (file < 0)
        return;
    if (qp->verbs.qp_type == IBV_QPT_RC && qp->responder_resources) {
        OWNER(grant, struct memory_window, grant)->offered_by = qp->verbs.handle;
        emb_memory_windows_offer(&qp->memory_windows, qp->source.fd, file, grant->key,
                                 grant->start);
    }
    close(file);
}

static bool execute_locally(struct qp *qp, struct request *request)
{
    if (request->opcode == IBV_WR_BIND_MW) {
        if (!emb_mw_bind(qp->verbs.pd, qp->serial, &request->binding))
            return stop_at(qp, request, IBV_WC_MW_BIND_ERR);
        offer_to_peer(qp, &request->binding);
    } else {
        emb_qp_return_payloads(qp);
        if (!emb_mw_invalidate(qp->serial, request->key))
            return stop_at(qp, request, IBV_WC_LOC_QP_OP_ERR);
        emb_memory_windows_withdraw(&qp->memory_windows, qp->source.fd, request->key);
    }
    request->is_done = true;
    return true;
}

/* Whether an earlier request may yet change what a READ finds, or where it lands. SENDs do not
 * count: each READ would otherwise wait for the peer to report the SEND that freed its last one. */
static bool follows_transfer(struct qp *qp)
{
    const struct requester *queue = &qp->requester;
    for (uint32_t index = queue->retired; index != queue->next; index++) {
        const struct request *request = request_at(qp, index);
        if (OPERATIONS[request->opcode].kind == RECORD_WRITE && request->length)
            return true;
    }
    return queue->reads_in_flight > 0;
}

/* Does a part of a READ without the peer. */
static bool copy_chunk(struct qp *qp, struct request *request, const struct mapped_window *window)
{
    struct requester *queue = &qp->requester;
    if (queue->copied_bytes >= MAX_COPIED_BYTES_PER_VISIT || follows_transfer(qp))
        return false;
    uint32_t length = MIN(request->length - queue->sent_bytes, MAX_COPIED_BYTES_PER_VISIT);
    const uint8_t *from = window->bytes + (request->address - window->start) + queue->sent_bytes;
    if (!write_fetched(qp, request, queue->sent_bytes, from, length))
        return stop_at(qp, request, IBV_WC_LOC_PROT_ERR);
    queue->copied_bytes += length;
    /* If not, the next step asks the peer, which refuses. */
    if (!emb_memory_windows_is_offered(&qp->memory_windows, window))
        return true;
    queue->sent_bytes += length;
    if (queue->sent_bytes == request->length) {
        atomic_fetch_add_explicit(&emb_mapped_reads, 1, memory_order_relaxed);
        request->is_done = true;
        queue->sent_bytes = 0;
        queue->next++;
        emb_requester_retire(qp);
    }
    return true;
}

static const struct mapped_window *window_of(const struct qp *qp, const struct request *read)
{
    if (!read->length || !qp->initiator_depth)
        return NULL;
    return emb_memory_windows_find(&qp->memory_windows, read->key, read->address, read->length);
}

/* Lists the READs that can go in the record of the next request, a READ. Returns how many. Their
 * local keys are checked as the answers land. */
static uint32_t list_further_reads(struct qp *qp, struct further_read *list)
{
    struct requester *queue = &qp->requester;
    uint32_t srq_number = request_at(qp, queue->next)->srq_number;
    uint32_t depth = MAX(qp->initiator_depth, 1u) - queue->reads_in_flight;
    uint32_t most = MIN(MIN(depth, queue->posted - queue->next), MAX_READS_PER_RECORD) - 1;
    bool has_windows = emb_memory_windows_any(&qp->memory_windows);
    uint32_t count = 0;
    for (; count < most; count++) {
        struct request *read = request_at(qp, queue->next + 1 + count);
        if (read->opcode != IBV_WR_RDMA_READ || read->status != IBV_WC_SUCCESS || read->is_done ||
            (read->flags & IBV_SEND_FENCE) || read->srq_number != srq_number ||
            (has_windows && window_of(qp, read)))
            break;
        read->sequence = queue->transmitted + 1 + count;
        list[count] = (struct further_read){read->address, read->key, read->length};
    }
    return count;
}

static bool send_chunk(struct qp *qp, struct request *request)
{
    struct requester *queue = &qp->requester;
    bool is_read = wants_reply(request);
    /* At depth 0 a card still sends one, for the peer to refuse. */
    if (is_read && queue->reads_in_flight >= MAX(qp->initiator_depth, 1u))
        return false;
    struct place places[MAX_SGE] = {0};
    if (!(is_read && qp->read_needs_remote_write) &&
        !request_reach(qp, request, is_read ? IBV_ACCESS_LOCAL_WRITE : 0, places))
        return stop_at(qp, request, IBV_WC_LOC_PROT_ERR);
    /* A chunk comes from one scatter entry. */
    uint32_t first_length = request->local.sge[0].length;
    bool is_in_first = queue->sent_bytes < first_length;
    uint32_t left = request->length - queue->sent_bytes;
    uint32_t length =
        is_read ? 0 : MIN(is_in_first ? first_length - queue->sent_bytes : left, MAX_CHUNK_BYTES);
    struct place payload = {0};
    if (length) {
        payload = is_in_first ? places[0] : places[1];
        payload.bytes += queue->sent_bytes - (is_in_first ? 0 : first_length);
    }
    bool is_last = is_read || length == left;
    struct further_read further[MAX_READS_PER_RECORD - 1];
    _Static_assert(sizeof further < MIN_BORROWED_BYTES, "the wire must copy the list");
    uint32_t requests = is_last;
    if (request->opcode == IBV_WR_RDMA_READ) {
        requests += list_further_reads(qp, further);
        length = (requests - 1) * sizeof *further;
        payload.bytes = (uint8_t *)further;
    }
    struct record record = {
        .length = (uint16_t)length,
        .kind = OPERATIONS[request->opcode].kind,
        .flags = OPERATIONS[request->opcode].flags | (is_last ? RECORD_LAST : 0) |
                 (queue->must_resume ? RECORD_RESUME : 0),
        .srq_number = request->srq_number,
        .address = request->address + queue->sent_bytes,
        .operand = request->operand,
        .swap = request->swap,
        .key = request->key,
        .total = left,
        .immediate = request->immediate,
    };
    enum put put = emb_qp_put_from(qp, &record, payload);
    if (put != PUT)
        return put == PAGE_GONE && stop_at(qp, request, IBV_WC_LOC_PROT_ERR);
    queue->must_resume = false;
    queue->sent_bytes = is_last ? 0 : queue->sent_bytes + length;
    queue->reads_in_flight += is_read ? requests : 0;
    queue->transmitted += requests;
    queue->next += requests;
    qp->engine->moved_bulk |= !is_last;
    return true;
}

static bool step_read(struct qp *qp, struct request *request)
{
    const struct mapped_window *window = window_of(qp, request);
    if (window)
        return copy_chunk(qp, request, window);
    /* The window may have gone after a part was copied. */
    qp->requester.sent_bytes = 0;
    return send_chunk(qp, request);
}

bool emb_requester_step(struct qp *qp)
{
    struct requester *queue = &qp->requester;
    struct request *request = request_at(qp, queue->next);
    request->sequence = queue->transmitted;
    if (request->status != IBV_WC_SUCCESS)
        return stop_at(qp, request, request->status);
    if (!request->is_done) {
        if (queue->retry_ns || ((request->flags & IBV_SEND_FENCE) && queue->reads_in_flight))
            return false;
        if (!is_local(request) && queue->peer_is_closed) {
            queue->retry_ns = emb_now_ns() + GIVE_UP_MS * NS_PER_MS;
            return false;
        }
        if (request->opcode == IBV_WR_RDMA_READ)
            return step_read(qp, request);
        if (!is_local(request))
            return send_chunk(qp, request);
        if (!execute_locally(qp, request))
            return false;
    }
    queue->next++;
    emb_requester_retire(qp);
    return true;
}

void emb_requester_check_timer(struct qp *qp)
{
    struct requester *queue = &qp->requester;
    if (emb_now_ns() < queue->retry_ns)
        return;
    queue->retry_ns = 0;
    if (queue->peer_is_closed && queue->retired != queue->posted)
        fail_oldest(qp, IBV_WC_RETRY_EXC_ERR);
}
