/*
 * Records and shared words from a peer that keeps to no rule, on a ring or TCP, against a
 * queue pair with receives, regions, a memory window and requests of its own. Also its datagrams.
 *
 * No byte changes unless it is granted at that time, and no secret byte is sent. Each request
 * completes once and in order, and what it says has arrived has arrived.
 */
#include "application.h"

enum { MAX_ACTIONS = 200, MAX_ACTIONS_IN_ERROR = 4, MAX_LISTED_READS = 9 };

static uint32_t executed;

/* Keys and addresses differ from run to run, so the input gives them relative to a region. */
static void aim(struct record *record, const struct application *app, struct input *input)
{
    enum { SHIFTED = 16, TOO_LONG, OTHER_REGION, WRONG_KEY, WILD, UNDERSTATED, CHOICES = 32 };
    unsigned flaw = choose(input, CHOICES);
    enum region region = record->kind == RECORD_WRITE  ? WRITABLE
                         : record->kind == RECORD_READ ? READABLE
                                                       : ATOMIC;
    if (flaw == OTHER_REGION)
        region = choose(input, REGIONS);
    else if (region == WRITABLE && app->has_bound && choose(input, 2))
        region = BEHIND_MW;
    const struct ibv_mr *mr = arena_region(region);
    uint32_t size = region == BEHIND_MW ? MW_BYTES : (uint32_t)mr->length;
    record->key = region == BEHIND_MW ? app->mw->rkey : mr->rkey;
    record->address = (uintptr_t)mr->addr + (region == BEHIND_MW ? MW_OFFSET : 0);
    uint32_t total = (uint32_t)take_length(input) << choose(input, 2);
    record->total = record->kind > RECORD_READ ? sizeof(uint64_t) : MIN(total, size);
    /* This flaw takes no branch of its own in the device, so coverage would never lead to it. */
    if (flaw >= UNDERSTATED)
        record->length = (uint16_t)MIN(record->total + 1, MAX_CHUNK_BYTES);
    else
        record->length = (uint16_t)MIN(record->length, record->total);
    if (choose(input, 2))
        record->address += size - record->total;
    if (flaw == SHIFTED) {
        record->address += (uint64_t)choose(input, 17) - 8;
    } else if (flaw == TOO_LONG) {
        record->total += 1 + choose(input, 8);
    } else if (flaw == WRONG_KEY) {
        record->key ^= 1u << choose(input, 32);
    } else if (flaw == WILD) {
        record->address += take(input, 8);
        record->total = (uint32_t)take(input, 4);
    }
}

static void take_counters(const struct application *app, struct input *input, struct record *record)
{
    executed += choose(input, 2) && executed < qp_of(app->qp)->requester.transmitted;
    record->executed = executed;
    record->consumed = app->peer->ring.consumed;
    if (is_rare(input)) {
        record->executed += (uint32_t)take(input, 4);
        record->consumed += (uint32_t)take(input, 4);
    }
}

/* It looks at what the queue pair waits for, as an answer to nothing ends the connection. */
static struct record take_likely_record(struct qp *qp, struct input *input)
{
    static const uint8_t KINDS[] = {RECORD_SEND,      RECORD_SEND,         RECORD_SEND,
                                    RECORD_WRITE,     RECORD_WRITE,        RECORD_READ,
                                    RECORD_FETCH_ADD, RECORD_COMPARE_SWAP, RECORD_REPLY,
                                    RECORD_REPLY,     RECORD_REPORT,       RECORD_NOT_READY};
    struct record record = {.kind = KINDS[choose(input, sizeof KINDS)]};
    record.flags = (uint8_t)(take(input, 1) ^ RECORD_LAST);
    record.length = take_length(input);
    if (is_rare(input)) {
        record.kind = (uint8_t)(1 + choose(input, RECORD_CLOSED));
        return record;
    }
    record.length = MIN(record.length, MAX_CHUNK_BYTES);
    const struct requester *queue = &qp->requester;
    const struct request *oldest =
        queue->retired == queue->next ? NULL : request_at(qp, queue->retired);
    if (record.kind == RECORD_SEND && choose(input, 8) != 7) {
        record.length %= 24;
    } else if (record.kind == RECORD_REPLY && oldest && gets_answer(oldest->opcode)) {
        uint32_t left = oldest->length - queue->replied_bytes;
        record.length =
            (uint16_t)MIN(left, record.flags & RECORD_LAST ? MAX_CHUNK_BYTES : record.length);
        record.flags = record.length == left ? RECORD_LAST : 0;
        for (uint32_t index = queue->retired + 1; index != queue->next && choose(input, 2); index++)
            record.length =
                (uint16_t)MIN(record.length + request_at(qp, index)->length, MAX_CHUNK_BYTES);
    } else if (record.kind == RECORD_REPLY || (record.kind == RECORD_NOT_READY && !oldest)) {
        record.kind = RECORD_REPORT;
    }
    return record;
}

/* Mostly whole entries, each aimed like a READ of its own. */
static void list_reads(struct record *record, struct further_read *list,
                       const struct application *app, struct input *input)
{
    unsigned count = choose(input, MAX_LISTED_READS + 1);
    for (unsigned i = 0; i < count; i++) {
        struct record read = {.kind = RECORD_READ};
        aim(&read, app, input);
        list[i] = (struct further_read){read.address, read.key, read.total};
    }
    record->length = (uint16_t)(count * sizeof *list - (count && is_rare(input)));
}

static void put_record(struct application *app, struct input *input)
{
    struct record record = take_likely_record(qp_of(app->qp), input);
    record.srq_number = app->srq_number;
    if (is_rare(input)) {
        record.kind = (uint8_t)take(input, 1);
        record.srq_number ^= (uint32_t)take(input, 1) << 24;
    } else if (record.kind != RECORD_REPLY &&
               (record.kind != RECORD_SEND || (record.flags & RECORD_IMMEDIATE))) {
        record.flags |= RECORD_LONG;
    }
    take_counters(app, input, &record);
    if (record.kind >= RECORD_WRITE && record.kind <= RECORD_COMPARE_SWAP)
        aim(&record, app, input);
    struct further_read list[MAX_LISTED_READS];
    bool has_list = record.kind == RECORD_READ && !is_rare(input);
    if (has_list)
        list_reads(&record, list, app, input);
    if (record.kind >= RECORD_FETCH_ADD) {
        record.operand = executed + choose(input, 3);
        record.swap = record.status = choose(input, 40);
    }
    /* Copies fill the ring, the TCP wire's buffer and the queue of replies. */
    bool rewinds = is_rare(input);
    for (unsigned copies = is_rare(input) ? 9 : 1; copies; copies--)
        peer_put(app->peer, record, has_list ? list : NULL, rewinds && copies == 1);
}

static void act(struct application *app, struct input *input)
{
    struct record counters;
    switch (choose(input, 20)) {
    case 0 ... 5:
        put_record(app, input);
        break;
    case 6 ... 7:
        post_receive(app, input);
        break;
    case 8 ... 10:
        post_request(app, input);
        break;
    case 11 ... 13:
        peer_flush(app->peer, UINT32_MAX);
        poll_completions(app);
        break;
    case 14:
        peer_flush(app->peer, take_length(input));
        driver_step(choose(input, 64) * 16);
        break;
    case 15:
        peer_read(app->peer);
        break;
    case 16:
        take_counters(app, input, &counters);
        peer_report(app->peer, counters.executed, counters.consumed);
        break;
    case 17:
        if (choose(input, 4) == 3)
            peer_scribble(app->peer, input);
        break;
    case 18:
        if (choose(input, 4) == 3)
            arena_revoke(choose(input, REGIONS));
        break;
    default:
        if (is_rare(input))
            shutdown(app->peer->fd, (int)choose(input, 3));
        else
            CHECK_OK(verbs->req_notify_cq(app->cq));
    }
}

static void act_on_datagrams(struct application *app, struct input *input)
{
    unsigned choice = choose(input, 16);
    if (choice < 6)
        post_receive(app, input);
    else if (choice < 12)
        peer_send_datagram(app->peer, input);
    else if (choice < 15)
        poll_completions(app);
    else
        arena_revoke(choose(input, REGIONS));
}

void fuzz(struct input *input)
{
    executed = 0;
    struct application *app = new_application(input);
    bool drains = !is_rare(input);
    bool is_connected = app->qp->qp_type != IBV_QPT_UD;
    for (int left = MAX_ACTIONS; left && input->left; left--) {
        (is_connected ? act : act_on_datagrams)(app, input);
        if (qp_of(app->qp)->state == IBV_QPS_ERR)
            left = MIN(left, MAX_ACTIONS_IN_ERROR);
    }
    peer_flush(app->peer, UINT32_MAX);
    stop_application(app, drains);
    if (is_connected)
        peer_read(app->peer);
}
