#include "embedded/queue/datagram.h"
#include "embedded/queue/qp.h"

enum {
    /* One queue pair's share of a poll. */
    MAX_RECORDS_PER_VISIT = 16,
    MAX_BYTES_PER_VISIT = 4 * MAX_CHUNK_BYTES,
    /* Enough for all that a correct peer can have outstanding. */
    MAX_DRAIN_VISITS = 4096,
};

static void fail_fatally(struct qp *qp)
{
    emb_qp_raise(qp, IBV_EVENT_QP_FATAL);
    emb_qp_fail(qp);
}

/* Requests and replies take turns by the chunk, so that neither starves the other. */
static bool transmit_in_turns(struct qp *qp)
{
    bool moved = false;
    qp->requester.copied_bytes = 0;
    for (unsigned refused = 0; refused < 2 && qp->state == IBV_QPS_RTS;) {
        bool has_requests = qp->requester.next != qp->requester.posted;
        bool has_replies = emb_responder_has_output(qp);
        if (!has_requests && !has_replies)
            break;
        bool replies = has_replies && (qp->replies_go_first || !has_requests);
        bool stepped = replies ? emb_responder_step(qp) : emb_requester_step(qp);
        qp->replies_go_first = !replies;
        refused = stepped ? 0 : refused + 1;
        moved |= stepped;
    }
    emb_qp_return_payloads(qp);
    return moved;
}

static inline bool transmit(struct qp *qp)
{
    return (qp->requester.next != qp->requester.posted || emb_responder_has_output(qp)) &&
           transmit_in_turns(qp);
}

static inline void finish(struct qp *qp)
{
    if (qp->lost_completion)
        fail_fatally(qp);
    if (qp->wire != BY_RING || qp->ring.wake_reasons)
        emb_qp_flush_wire(qp);
    const struct requester *queue = &qp->requester;
    bool has_more_to_copy =
        queue->copied_bytes >= MAX_COPIED_BYTES_PER_VISIT && queue->next != queue->posted;
    qp->has_deferred_work = qp->owes_report || queue->retry_ns || has_more_to_copy;
}

void emb_qp_transmit(struct qp *qp)
{
    if (qp->wire == BY_RING || qp->wire == BY_TCP)
        transmit(qp);
    finish(qp);
}

static bool take_counters(struct qp *qp, uint32_t executed, uint32_t consumed)
{
    return (qp->wire != BY_RING || emb_ring_release(&qp->ring, consumed)) &&
           (executed == qp->requester.acknowledged || emb_requester_acknowledge(qp, executed));
}

static bool dispatch(struct qp *qp, const struct record *record, const uint8_t *payload)
{
    bool is_short = !(record->flags & RECORD_LONG);
    bool may_be_short = record->kind == RECORD_REPLY || record->kind == RECORD_REPORT ||
                        (record->kind == RECORD_SEND && !(record->flags & RECORD_IMMEDIATE));
    if (is_short && !may_be_short)
        return false;
    /* A message completes ahead of the sends that it reports on, so that its answer need not wait.
     */
    if (record->kind == RECORD_SEND) {
        emb_responder_handle(qp, record, payload);
        return take_counters(qp, record->executed, record->consumed);
    }
    if (!take_counters(qp, record->executed, record->consumed))
        return false;
    if (record->kind < RECORD_SEND || record->kind > RECORD_COMPARE_SWAP)
        return emb_requester_handle(qp, record, payload);
    if (qp->state == IBV_QPS_RTS)
        emb_responder_handle(qp, record, payload);
    return true;
}

/* A report waits a few polls, in case the application answers. After a WRITE it will not. An XRC
 * target carries no answer, so there only short records wait, to share a report. */
static void owe_report(struct qp *qp, const struct record *record)
{
    bool can_wait = (record->kind != RECORD_WRITE || !(record->flags & RECORD_LAST)) &&
                    (!qp->xrcd || record->length < MIN_BULK_BYTES);
    if (!qp->owes_report || !can_wait)
        qp->report_poll = qp->engine->polls + (can_wait ? REPORT_DELAY_POLLS : 0);
    qp->owes_report = true;
}

static void consume(struct qp *qp, const struct record *record)
{
    if (qp->wire == BY_TCP) {
        emb_tcp_consume(&qp->tcp, record);
        if (record->kind == RECORD_SEND || record->kind == RECORD_WRITE)
            owe_report(qp, record);
        return;
    }
    emb_ring_consume(&qp->ring, record);
    owe_report(qp, record);
    if (qp->ring.consumed - qp->ring.reported >= RING_REPORT_BYTES &&
        record->length > MAX_SHORT_PAYLOAD_BYTES)
        emb_qp_report(qp);
}

static bool receive(struct qp *qp)
{
    bool by_ring = qp->wire == BY_RING;
    unsigned count = 0;
    if (!by_ring)
        qp->tcp.was_drained = false;
    for (uint32_t bytes = 0;
         count < MAX_RECORDS_PER_VISIT && bytes < MAX_BYTES_PER_VISIT && qp->state == IBV_QPS_RTS;
         count++) {
        if (!(by_ring ? emb_ring_has_record(&qp->ring) : emb_tcp_has_record(&qp->tcp)))
            break;
        struct record record;
        const uint8_t *payload =
            by_ring ? emb_ring_take(&qp->ring, &record) : emb_tcp_take(&qp->tcp, &record);
        if (!payload || !dispatch(qp, &record, payload))
            fail_fatally(qp);
        if (qp->state != IBV_QPS_RTS)
            return true;
        consume(qp, &record);
        /* At once, so that a READ sees memory as it was before the requests behind it. */
        if (emb_responder_has_output(qp))
            transmit(qp);
        bytes += record.length;
        qp->burst.bytes += record.length;
    }
    return count > 0;
}

static bool read_report(struct qp *qp)
{
    if (qp->wire != BY_RING || !emb_ring_has_report(&qp->ring))
        return false;
    uint64_t word = atomic_load_explicit(&qp->ring.theirs->report, memory_order_acquire);
    qp->ring.last_report = word;
    if (!take_counters(qp, (uint32_t)(word >> 32), (uint32_t)word))
        fail_fatally(qp);
    return true;
}

bool emb_qp_work(struct qp *qp)
{
    if (qp->state != IBV_QPS_RTS || qp->wire == NO_WIRE)
        return false;
    bool moved;
    if (qp->wire == BY_DATAGRAM) {
        moved = emb_datagram_receive(qp);
    } else {
        moved = receive(qp);
        moved |= read_report(qp);
        if (qp->requester.retry_ns)
            emb_requester_check_timer(qp);
        if (qp->wire == BY_TCP && emb_tcp_has_output(&qp->tcp))
            emb_qp_flush_wire(qp);
        moved |= transmit(qp);
        if (qp->owes_report && (int32_t)(qp->engine->polls - qp->report_poll) >= 0)
            emb_qp_report(qp);
    }
    finish(qp);
    return moved;
}

void emb_qp_wake(struct qp *qp)
{
    if (qp->wire == BY_RING)
        POKE(qp->ring.ours->asleep, 0);
}

enum sleep_result emb_qp_try_sleep(struct qp *qp)
{
    if (qp->state != IBV_QPS_RTS || qp->wire == NO_WIRE)
        return ASLEEP;
    if (qp->wire == BY_RING) {
        bool is_waiting =
            qp->requester.retired != qp->requester.posted || emb_responder_has_output(qp);
        emb_ring_sleep(&qp->ring, WAKE_FOR_RECORD | (is_waiting ? WAKE_FOR_REPORT : 0));
    }
    qp->report_poll = qp->engine->polls;
    bool moved = emb_qp_work(qp);
    if (moved || qp->requester.retry_ns) {
        emb_qp_wake(qp);
        return moved ? BUSY : AWAITS_TIMER;
    }
    if (qp->wire == BY_DATAGRAM) {
        emb_source_expect(&qp->source, EPOLLIN | EPOLLONESHOT);
    } else if (qp->wire == BY_TCP && !qp->tcp.has_ended) {
        /* What waited for room in the buffer must be tried again once the socket takes more. */
        bool is_full = emb_tcp_has_output(&qp->tcp) || qp->tcp.was_full || qp->owes_report ||
                       emb_responder_has_output(qp);
        emb_source_expect(&qp->source, EPOLLIN | EPOLLONESHOT | (is_full ? EPOLLOUT : 0));
    }
    return ASLEEP;
}

void emb_qp_stop(struct qp *qp, bool drains)
{
    emb_lock(&qp->engine->lock);
    for (unsigned visits = 0; drains && visits < MAX_DRAIN_VISITS && emb_qp_work(qp); visits++)
        continue;
    /* What the peer has executed succeeded, even if nobody has polled since. */
    if (qp->state == IBV_QPS_RTS)
        read_report(qp);
    emb_qp_fail(qp);
    emb_unlock(&qp->engine->lock);
}
