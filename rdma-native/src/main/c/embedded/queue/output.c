#include "embedded/queue/qp.h"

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
    qp->burst.bytes += record->length;
    qp->owes_report = false;
    return true;
}

uint8_t *emb_qp_claim(struct qp *qp, struct record *record)
{
    complete_header(qp, record);
    return qp->wire == BY_RING ? emb_ring_claim(&qp->ring, record)
                               : emb_tcp_claim(&qp->tcp, record);
}

void emb_qp_commit(struct qp *qp, struct record *record)
{
    if (qp->wire == BY_RING)
        emb_ring_commit(&qp->ring, record);
    else
        emb_tcp_commit(&qp->tcp, record);
    qp->owes_report = false;
}

enum put emb_qp_put_on_demand(struct qp *qp, struct record *record, const uint8_t *payload)
{
    uint8_t *at = emb_qp_claim(qp, record);
    if (!at)
        return NO_ROOM;
    if (!emb_on_demand_read(at, payload, record->length))
        return PAGE_GONE;
    emb_qp_commit(qp, record);
    return PUT;
}

void emb_qp_flush_wire(struct qp *qp)
{
    if (qp->wire == BY_RING && qp->ring.wake_reasons && emb_ring_flush(&qp->ring))
        emb_ring_doorbell(qp->source.fd);
    else if (qp->wire == BY_TCP && emb_tcp_has_output(&qp->tcp))
        emb_tcp_flush(&qp->tcp);
}

void emb_qp_report(struct qp *qp)
{
    if (qp->wire == BY_RING) {
        emb_ring_report(&qp->ring, qp->responder.executed);
        qp->owes_report = false;
    } else {
        emb_qp_put(qp, &(struct record){.kind = RECORD_REPORT}, NULL);
    }
}

void emb_qp_say_closed(struct qp *qp, uint32_t sequence, enum ibv_wc_status status)
{
    struct record closed = {
        .kind = RECORD_CLOSED, .flags = RECORD_LONG, .operand = sequence, .status = status};
    if (qp->wire == BY_RING || qp->wire == BY_TCP) {
        emb_qp_put(qp, &closed, NULL);
        emb_qp_flush_wire(qp);
    }
}
