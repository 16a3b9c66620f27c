#include "embedded/base/fd_passing.h"
#include "embedded/queue/datagram.h"
#include "embedded/queue/qp.h"

#include <unistd.h>

enum {
    /* One queue pair's share of a poll. */
    MAX_RECORDS_PER_VISIT = 16,
    MAX_BYTES_PER_VISIT = 4 * MAX_CHUNK_BYTES,
    /* Enough for all that a correct peer can have outstanding. */
    MAX_DRAIN_VISITS = 4096,
};

static inline void complete_header(const struct qp *qp, struct record *record)
{
    record->executed = qp->responder.executed;
    if (record->length > MAX_SHORT_PAYLOAD_BYTES)
        record->flags |= RECORD_LONG;
}

bool emb_qp_put(struct qp *qp, struct record *record, const uint8_t *payload)
{
    complete_header(qp, record);
    if (!(qp->wire == BY_RING ? emb_ring_put(&qp->ring, record, payload)
                              : emb_tcp_put(&qp->tcp, record, payload)))
        return false;
    qp->owes_report = false;
    return true;
}

enum put emb_qp_put_on_demand(struct qp *qp, struct record *record, const uint8_t *payload)
{
    bool by_ring = qp->wire == BY_RING;
    complete_header(qp, record);
    uint8_t *at = by_ring ? emb_ring_claim(&qp->ring, record) : emb_tcp_claim(&qp->tcp, record);
    if (!at)
        return NO_ROOM;
    if (!emb_on_demand_read(at, payload, record->length))
        return PAGE_GONE;
    if (by_ring)
        emb_ring_commit(&qp->ring, record);
    else
        emb_tcp_commit(&qp->tcp, record);
    qp->owes_report = false;
    return PUT;
}

static void flush(struct qp *qp)
{
    if (qp->wire == BY_RING && qp->ring.wake_reasons && emb_ring_flush(&qp->ring))
        emb_ring_doorbell(qp->source.fd);
    else if (qp->wire == BY_TCP && emb_tcp_has_output(&qp->tcp))
        emb_tcp_flush(&qp->tcp);
}

static void report(struct qp *qp)
{
    if (qp->wire == BY_RING) {
        emb_ring_report(&qp->ring, qp->responder.executed);
        qp->owes_report = false;
    } else {
        emb_qp_put(qp, &(struct record){.kind = RECORD_REPORT}, NULL);
    }
}

void emb_qp_raise(struct qp *qp, enum ibv_event_type type)
{
    if (qp->state == IBV_QPS_ERR)
        return;
    qp->error_event.body.event_type = type;
    emb_event_raise(&emb_async_events, &qp->error_event.event);
}

static void say_closed(struct qp *qp, uint32_t sequence, enum ibv_wc_status status)
{
    struct record closed = {
        .kind = RECORD_CLOSED, .flags = RECORD_LONG, .operand = sequence, .status = status};
    if (qp->wire == BY_RING || qp->wire == BY_TCP) {
        emb_qp_put(qp, &closed, NULL);
        flush(qp);
    }
}

void emb_qp_fail_request(struct qp *qp, uint32_t sequence, enum ibv_wc_status status)
{
    if (qp->state == IBV_QPS_ERR)
        return;
    qp->state = IBV_QPS_ERR;
    qp->owes_report = false;
    emb_windows_withdraw_all(&qp->windows, qp->source.fd);
    emb_requester_flush(qp);
    emb_responder_flush(qp);
    say_closed(qp, sequence, status);
    if (qp->sends_last_wqe_event)
        emb_event_raise(&emb_async_events, &qp->last_wqe_event.event);
}

void emb_qp_fail(struct qp *qp)
{
    emb_qp_fail_request(qp, 0, IBV_WC_SUCCESS);
}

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
        flush(qp);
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
        report(qp);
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
            flush(qp);
        moved |= transmit(qp);
        if (qp->owes_report && (int32_t)(qp->engine->polls - qp->report_poll) >= 0)
            report(qp);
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

/* The peer also rings when it offers a memory window, with its file, and when it withdraws one. */
static void read_doorbell(struct qp *qp)
{
    char rings[64];
    int file;
    ssize_t got = emb_receive_with_file(qp->source.fd, rings, sizeof rings, &file);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        emb_source_expect(&qp->source, 0);
        emb_windows_unmap_all(&qp->windows, &qp->engine->lock);
    }
    emb_windows_unmap_withdrawn(&qp->windows, &qp->engine->lock);
    if (file >= 0) {
        emb_windows_map(&qp->windows, &qp->engine->lock, file);
        close(file);
    }
}

static void on_ready(struct source *source)
{
    struct qp *qp = OWNER(source, struct qp, source);
    if (qp->mapping)
        read_doorbell(qp);
    emb_engine_on_doorbell(qp);
}

int emb_qp_attach(struct qp *qp, int fd, void *mapping, bool is_connector, uint64_t first_stamp)
{
    qp->mapping = mapping;
    int status = emb_source_open(&qp->source, fd, on_ready);
    if (status)
        return status;
    emb_lock(&qp->engine->lock);
    if (mapping) {
        emb_ring_init(&qp->ring, mapping, is_connector, first_stamp);
        emb_windows_init(&qp->windows, mapping, is_connector);
        emb_source_expect(&qp->source, EPOLLIN);
    } else {
        status = emb_tcp_init(&qp->tcp, fd, first_stamp);
    }
    if (!status) {
        qp->wire = mapping ? BY_RING : BY_TCP;
        qp->visit_cost = mapping ? 1 : SOCKET_VISIT_COST;
        if (qp->state == IBV_QPS_ERR)
            say_closed(qp, 0, IBV_WC_SUCCESS);
        emb_qp_transmit(qp);
        emb_engine_schedule(qp);
    }
    emb_unlock(&qp->engine->lock);
    return status;
}

void emb_qp_detach(struct qp *qp)
{
    emb_source_close(&qp->source);
    emb_windows_unmap_all(&qp->windows, &qp->engine->lock);
    if (qp->mapping)
        emb_ring_unmap(qp->mapping);
    if (qp->wire == BY_TCP)
        emb_tcp_free(&qp->tcp);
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
