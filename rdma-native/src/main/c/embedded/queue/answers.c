#include "embedded/queue/requester.h"

enum { RETRY_FOR_EVER = 7 };

/* Fetches the next answer from the peer's core while one lands. */
static void prefetch_answer(const uint8_t *payload, uint32_t length)
{
    for (uint32_t at = 0; at < length; at += 2 * LINE_BYTES) {
        __builtin_prefetch(payload + at);
        __builtin_prefetch(payload + at + LINE_BYTES);
    }
}

/* Lands whole answers for the oldest READs, as long as those follow one another in the queue.
 * Returns how many bytes it took. */
static uint32_t take_further_answers(struct qp *qp, const uint8_t *payload, uint32_t bytes)
{
    struct requester *queue = &qp->requester;
    uint32_t taken = 0;
    while (queue->retired != queue->next) {
        struct request *read = request_at(qp, queue->retired);
        uint32_t length = read->length;
        if (read->opcode != IBV_WR_RDMA_READ || read->is_done || !length || length > bytes - taken)
            break;
        prefetch_answer(payload + taken + length, MIN(length, bytes - taken - length));
        if (!write_fetched(qp, read, 0, payload + taken, length)) {
            fail_oldest(qp, IBV_WC_LOC_PROT_ERR);
            break;
        }
        taken += length;
        queue->reads_in_flight--;
        emb_requester_complete_oldest(qp, IBV_WC_SUCCESS);
    }
    emb_requester_retire(qp);
    return taken;
}

__attribute__((flatten)) static bool take_reply(struct qp *qp, const struct record *record,
                                                const uint8_t *payload)
{
    struct requester *queue = &qp->requester;
    if (queue->retired == queue->next)
        return false;
    struct request *request = request_at(qp, queue->retired);
    uint32_t left = request->length - queue->replied_bytes;
    uint32_t taken = MIN(left, record->length);
    bool is_last = record->flags & RECORD_LAST;
    if (!wants_reply(request) || is_last != (taken == left))
        return false;
    if (!write_fetched(qp, request, queue->replied_bytes, payload, taken)) {
        fail_oldest(qp, IBV_WC_LOC_PROT_ERR);
        return true;
    }
    queue->replied_bytes = is_last ? 0 : queue->replied_bytes + taken;
    qp->engine->moved_bulk |= !is_last;
    if (is_last) {
        request->is_done = true;
        queue->reads_in_flight--;
        emb_requester_retire(qp);
    }
    while (taken < record->length && qp->state == IBV_QPS_RTS) {
        uint32_t more = take_further_answers(qp, payload + taken, record->length - taken);
        if (!more)
            return qp->state != IBV_QPS_RTS;
        taken += more;
    }
    return true;
}

/* InfiniBand's encoding: 1 is 10 us, the delay doubles every two steps, and 0 stands for 32. */
static uint64_t rnr_delay_ns(uint32_t code)
{
    code = code % 32 ? code % 32 : 32;
    return code == 1 ? 10000 : (code % 2 ? UINT64_C(15000) : UINT64_C(10000)) << code / 2;
}

static bool go_back(struct qp *qp, const struct record *record)
{
    struct requester *queue = &qp->requester;
    if (queue->retired == queue->posted ||
        request_at(qp, queue->retired)->sequence != queue->acknowledged || queue->replied_bytes)
        return false;
    if (qp->rnr_retry != RETRY_FOR_EVER && queue->rnr_retries++ >= qp->rnr_retry) {
        fail_oldest(qp, IBV_WC_RNR_RETRY_EXC_ERR);
        return true;
    }
    queue->next = queue->retired;
    queue->transmitted = queue->acknowledged;
    queue->sent_bytes = 0;
    queue->reads_in_flight = 0;
    queue->must_resume = true;
    queue->retry_ns = emb_now_ns() + rnr_delay_ns(record->status);
    return true;
}

static bool take_closure(struct qp *qp, const struct record *record)
{
    struct requester *queue = &qp->requester;
    bool is_refusal = record->status == IBV_WC_REM_INV_REQ_ERR ||
                      record->status == IBV_WC_REM_ACCESS_ERR ||
                      record->status == IBV_WC_REM_OP_ERR;
    queue->peer_is_closed = true;
    if (queue->retired == queue->posted)
        return true;
    if (is_refusal && request_at(qp, queue->retired)->sequence == record->operand)
        fail_oldest(qp, record->status);
    else
        queue->retry_ns = emb_now_ns() + GIVE_UP_MS * NS_PER_MS;
    return true;
}

bool emb_requester_handle(struct qp *qp, const struct record *record, const uint8_t *payload)
{
    switch (record->kind) {
    case RECORD_REPLY:
        return take_reply(qp, record, payload);
    case RECORD_NOT_READY:
        return go_back(qp, record);
    case RECORD_CLOSED:
        return take_closure(qp, record);
    default:
        return record->kind == RECORD_REPORT;
    }
}
