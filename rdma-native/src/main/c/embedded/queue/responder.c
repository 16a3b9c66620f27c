#include "embedded/device/settings.h"
#include "embedded/queue/qp.h"

enum { MAX_SHORT_READ_BYTES = MAX_CHUNK_BYTES / MAX_READS_PER_RECORD };

/* Where a request lands. On XRC the request names the queue, and the queue gives the domain. */
struct target {
    const struct ibv_pd *pd;
    struct srq *srq;
};

static struct target find_target(const struct qp *qp, uint32_t srq_number)
{
    if (!qp->xrcd)
        return (struct target){qp->verbs.qp_type == IBV_QPT_XRC_SEND ? NULL : qp->verbs.pd,
                               srq_of(qp->verbs.srq)};
    struct srq *srq = emb_xrc_find(qp->xrcd, srq_number);
    return (struct target){srq ? srq->verbs.pd : NULL, srq};
}

static void refuse(struct qp *qp, enum ibv_wc_status status)
{
    qp->responder.refusal = status;
    qp->responder.refusal_needs_event = true;
}

static void fail_receive(struct qp *qp, enum ibv_wc_status local, enum ibv_wc_status remote)
{
    emb_responder_complete(qp, &(struct ibv_wc){.status = local});
    qp->responder.refusal = remote;
}

static bool secure_receive(struct qp *qp, struct target target)
{
    struct responder *state = &qp->responder;
    if (state->has_receive || emb_responder_take_receive(qp, target.srq))
        return true;
    emb_rnr_events++;
    if (qp->is_iwarp)
        refuse(qp, IBV_WC_REM_OP_ERR);
    else
        state->owes_not_ready = state->awaits_resume = true;
    return false;
}

static void end_chunk(struct qp *qp, const struct record *record, enum ibv_wc_opcode opcode)
{
    struct responder *state = &qp->responder;
    if (state->has_receive)
        state->received_bytes += record->length;
    if (!(record->flags & RECORD_LAST)) {
        qp->engine->moved_bulk = true;
        return;
    }
    state->executed++;
    if (!state->has_receive)
        return;
    struct ibv_wc wc = {.opcode = opcode, .byte_len = state->received_bytes};
    if (record->flags & RECORD_IMMEDIATE) {
        wc.imm_data = record->immediate;
        wc.wc_flags = IBV_WC_WITH_IMM;
    }
    emb_responder_complete(qp, &wc);
}

__attribute__((flatten)) static void execute_send(struct qp *qp, struct target target,
                                                  const struct record *record,
                                                  const uint8_t *payload)
{
    struct responder *state = &qp->responder;
    if (!secure_receive(qp, target))
        return;
    if ((uint64_t)state->received_bytes + record->length >
        scatter_list_length(&state->receive.local)) {
        fail_receive(qp, IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
        return;
    }
    const struct ibv_pd *pd = target.srq ? target.srq->verbs.pd : target.pd;
    if (!scatter_list_write(&state->receive.local, pd, state->received_bytes, payload,
                            record->length)) {
        fail_receive(qp, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
        return;
    }
    end_chunk(qp, record, IBV_WC_RECV);
}

/* All that is left of the request is checked with each chunk, so a bad one moves no byte. */
static void execute_write(struct qp *qp, struct target target, const struct record *record,
                          const uint8_t *payload)
{
    struct span span = {record->key, record->address, MAX(record->total, record->length)};
    struct place place = span.length
                             ? emb_reach(target.pd, qp->serial, span, IBV_ACCESS_REMOTE_WRITE)
                             : (struct place){0};
    if (span.length && !place.bytes) {
        refuse(qp, IBV_WC_REM_ACCESS_ERR);
        return;
    }
    if ((record->flags & RECORD_IMMEDIATE) && !secure_receive(qp, target))
        return;
    if (record->length && !place_write(place, 0, payload, record->length)) {
        refuse(qp, IBV_WC_REM_ACCESS_ERR);
        return;
    }
    qp->engine->moved_bulk |= record->length > 0;
    end_chunk(qp, record, IBV_WC_RECV_RDMA_WITH_IMM);
}

/* Returns false if the word's page has gone. */
static bool apply_atomic(struct place place, const struct record *record, uint64_t *old)
{
    if (place.is_on_demand)
        return emb_on_demand_atomic(place.bytes, record, old);
    _Atomic uint64_t *word = (_Atomic uint64_t *)place.bytes;
    *old = record->operand;
    if (record->kind == RECORD_FETCH_ADD)
        *old = atomic_fetch_add(word, record->operand);
    else
        atomic_compare_exchange_strong(word, old, record->swap);
    return true;
}

static struct reply *reply_at(struct responder *state, uint32_t index)
{
    return &state->replies[(state->reply_head + index) & state->reply_mask];
}

static void queue_reply(struct qp *qp, struct target target, const struct record *record)
{
    struct responder *state = &qp->responder;
    bool is_atomic = record->kind != RECORD_READ;
    struct reply reply = {
        .span = {record->key, record->address, is_atomic ? sizeof(uint64_t) : record->total},
        .sequence = state->executed,
        .srq_number = record->srq_number,
        .is_atomic = is_atomic,
    };
    if (state->reply_count >= qp->responder_resources ||
        (is_atomic && (!qp->has_atomics || record->address % sizeof(uint64_t)))) {
        refuse(qp, IBV_WC_REM_INV_REQ_ERR);
        return;
    }
    if (is_atomic) {
        struct place word = emb_reach(target.pd, qp->serial, reply.span, IBV_ACCESS_REMOTE_ATOMIC);
        if (!word.bytes || (uintptr_t)word.bytes % sizeof(uint64_t) ||
            !apply_atomic(word, record, &reply.atomic_result)) {
            refuse(qp, IBV_WC_REM_ACCESS_ERR);
            return;
        }
    }
    *reply_at(state, state->reply_count++) = reply;
    state->executed++;
}

static void queue_further_reads(struct qp *qp, const struct record *record, const uint8_t *payload)
{
    struct responder *state = &qp->responder;
    struct further_read read;
    for (uint32_t at = 0; at < record->length && !state->refusal; at += sizeof read) {
        if (record->length - at < sizeof read || state->reply_count >= qp->responder_resources) {
            refuse(qp, IBV_WC_REM_INV_REQ_ERR);
            return;
        }
        memcpy(&read, payload + at, sizeof read);
        *reply_at(state, state->reply_count++) = (struct reply){
            .span = {read.key, read.address, read.total},
            .sequence = state->executed++,
            .srq_number = record->srq_number,
        };
    }
}

/* Any other request would add to the message's length, and not to its buffer. */
static bool continues_message(const struct responder *state, const struct record *record)
{
    return record->kind == state->kind && record->srq_number == state->srq_number &&
           !!(record->flags & RECORD_IMMEDIATE) == state->has_immediate;
}

void emb_responder_handle(struct qp *qp, const struct record *record, const uint8_t *payload)
{
    struct responder *state = &qp->responder;
    if (state->refusal || state->owes_not_ready ||
        (state->awaits_resume && !(record->flags & RECORD_RESUME)))
        return;
    state->awaits_resume = false;
    struct target target = find_target(qp, record->srq_number);
    if (!target.pd || (state->has_receive && !continues_message(state, record))) {
        refuse(qp, IBV_WC_REM_INV_REQ_ERR);
        return;
    }
    state->srq_number = record->srq_number;
    state->kind = record->kind;
    state->has_immediate = record->flags & RECORD_IMMEDIATE;
    if (record->kind == RECORD_SEND)
        execute_send(qp, target, record, payload);
    else if (record->kind == RECORD_WRITE)
        execute_write(qp, target, record, payload);
    else
        queue_reply(qp, target, record);
    if (record->kind == RECORD_READ)
        queue_further_reads(qp, record, payload);
}

static void fail_with(struct qp *qp, uint32_t sequence, enum ibv_wc_status status, bool raises)
{
    if (raises)
        emb_qp_raise(qp, status == IBV_WC_REM_ACCESS_ERR    ? IBV_EVENT_QP_ACCESS_ERR
                         : status == IBV_WC_REM_INV_REQ_ERR ? IBV_EVENT_QP_REQ_ERR
                                                            : IBV_EVENT_QP_FATAL);
    emb_qp_fail_request(qp, sequence, status);
}

static struct place source_of(const struct qp *qp, const struct reply *reply)
{
    return emb_reach(find_target(qp, reply->srq_number).pd, qp->serial, reply->span,
                     IBV_ACCESS_REMOTE_READ);
}

static void drop_replies(struct responder *state, uint32_t count)
{
    state->reply_head = (state->reply_head + count) & state->reply_mask;
    state->reply_count -= count;
}

/* Answers the oldest READs in one record, if several are short. Returns whether it did. */
static bool send_short_replies(struct qp *qp)
{
    struct responder *state = &qp->responder;
    const uint8_t *sources[MAX_READS_PER_RECORD];
    struct record record = {.kind = RECORD_REPLY, .flags = RECORD_LAST};
    uint32_t count = 0;
    for (; count < MIN(state->reply_count, MAX_READS_PER_RECORD); count++) {
        const struct reply *reply = reply_at(state, count);
        if (reply->is_atomic || !reply->span.length || reply->span.length > MAX_SHORT_READ_BYTES)
            break;
        struct place source = source_of(qp, reply);
        if (!source.bytes || source.is_on_demand)
            break;
        sources[count] = source.bytes;
        record.length += (uint16_t)reply->span.length;
        for (uint32_t at = 0; at < reply->span.length; at += LINE_BYTES)
            __builtin_prefetch(source.bytes + at, 0, 2);
    }
    uint8_t *to = count > 1 ? emb_qp_claim(qp, &record) : NULL;
    if (!to)
        return false;
    for (uint32_t i = 0; i < count; i++)
        to = mempcpy(to, sources[i], reply_at(state, i)->span.length);
    emb_qp_commit(qp, &record);
    drop_replies(state, count);
    qp->engine->moved_bulk = true;
    return true;
}

static bool send_reply_chunk(struct qp *qp)
{
    struct responder *state = &qp->responder;
    struct reply *reply = reply_at(state, 0);
    struct place source = {.bytes = (uint8_t *)&reply->atomic_result};
    if (!reply->is_atomic && reply->span.length)
        source = source_of(qp, reply);
    uint16_t length = (uint16_t)MIN(reply->span.length, MAX_CHUNK_BYTES);
    bool is_last = length == reply->span.length;
    struct record record = {
        .length = length, .kind = RECORD_REPLY, .flags = is_last ? RECORD_LAST : 0};
    enum put put = source.bytes ? emb_qp_put_from(qp, &record, source) : PAGE_GONE;
    if (put == NO_ROOM)
        return false;
    if (put == PAGE_GONE) {
        fail_with(qp, reply->sequence, IBV_WC_REM_ACCESS_ERR, true);
        return true;
    }
    reply->span.address += length;
    reply->span.length -= length;
    drop_replies(state, is_last);
    qp->engine->moved_bulk = true;
    return true;
}

bool emb_responder_step(struct qp *qp)
{
    struct responder *state = &qp->responder;
    if (state->reply_count)
        return (state->reply_count > 1 && send_short_replies(qp)) || send_reply_chunk(qp);
    if (state->refusal) {
        fail_with(qp, state->executed, state->refusal, state->refusal_needs_event);
        return true;
    }
    struct record record = {
        .kind = RECORD_NOT_READY, .flags = RECORD_LONG, .status = qp->min_rnr_timer};
    state->owes_not_ready = !emb_qp_put(qp, &record, NULL);
    return !state->owes_not_ready;
}
