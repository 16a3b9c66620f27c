/*
 * A queue pair. Its engine's lock guards all that changes. Each file calls only those below it:
 *
 *   qp.c         creation and destruction
 *   attributes.c states and attributes
 *   post.c       checks and queues the caller's requests
 *   attach.c     gives it a wire, and answers the doorbell
 *   engine.c     chooses which queue pairs to visit
 *   link.c       one visit: moves records between the wire and the two roles; sleep
 *   datagram.c   sends and receives for UD
 *   answers.c    takes what the peer says of requests: replies, retries and refusals
 *   requester.c  sends requests, or copies from a mapped window, and finds which are done
 *   responder.c  executes the peer's requests
 *   complete.c   completes requests and receives; the error state, which completes them all
 *   output.c     writes records to either wire
 */
#ifndef EMB_QP_H
#define EMB_QP_H

#include "embedded/device/progress.h"
#include "embedded/queue/burst.h"
#include "embedded/queue/receive_queue.h"
#include "embedded/wire/memory_windows.h"
#include "embedded/wire/ring.h"
#include "embedded/wire/tcp.h"

#include <netinet/in.h>

struct request {
    uint64_t wr_id;
    /* With IBV_SEND_INLINE, one entry for the queue's own copy. */
    struct scatter_list local;
    uint32_t length;
    union {
        struct {
            uint64_t address;
            uint64_t operand;
            uint64_t swap;
            uint32_t key;
            uint32_t immediate;
            uint32_t srq_number;
        };
        struct binding binding;
    };
    /* How many requests went to the peer before this one. Valid once its turn has come. */
    uint32_t sequence;
    uint8_t opcode;
    uint8_t flags;
    uint8_t status;
    /* It needs no more from the peer. */
    bool is_done;
};

/* The send queue. Its counters wrap, and released <= retired <= next <= posted. */
struct requester {
    uint32_t posted;
    uint32_t next;
    uint32_t retired;
    atomic_uint released;
    struct request *entries;
    uint32_t mask;
    /* In the same allocation as the entries. */
    uint8_t *inline_bytes;
    /* Sequence numbers: wholly sent, and executed by the peer. */
    uint32_t transmitted;
    uint32_t acknowledged;
    /* Progress within request `next`, and within the reply to request `retired`. */
    uint32_t sent_bytes;
    uint32_t replied_bytes;
    uint32_t reads_in_flight;
    /* What READs have copied from mapped windows in this visit. */
    uint32_t copied_bytes;
    uint32_t rnr_retries;
    bool must_resume;
    bool peer_is_closed;
    /* When to try again, or to give up on a closed peer. 0 is never. */
    uint64_t retry_ns;
    /* With blames_oldest: the first request that has retired since the last completion. */
    uint64_t unreported_wr_id;
    bool has_unreported;
};

/* The unsent part of an answer to a READ or an atomic. */
struct reply {
    struct span span;
    uint64_t atomic_result;
    uint32_t sequence;
    uint32_t srq_number;
    bool is_atomic;
};

struct responder {
    uint32_t executed;
    uint32_t reply_head;
    uint32_t reply_count;
    uint32_t reply_mask;
    struct reply *replies;
    /* The buffer of the message that is arriving. */
    struct receive receive;
    bool has_receive;
    /* With a receive: what kind of request took it. */
    uint8_t kind;
    bool has_immediate;
    uint32_t received_bytes;
    uint32_t srq_number;
    /* These two go out after the replies. Meanwhile requests are dropped. */
    bool owes_not_ready;
    uint8_t refusal;
    bool awaits_resume;
    /* The refusal has no failed receive to tell the application of it. */
    bool refusal_needs_event;
};

/* Looking at a socket takes as long as looking at this many rings. */
enum { SOCKET_VISIT_COST = 32 };

enum { MAX_COPIED_BYTES_PER_VISIT = 8 * MAX_CHUNK_BYTES };

enum qp_wire { NO_WIRE, BY_RING, BY_TCP, BY_DATAGRAM };

struct qp {
    struct ibv_qp verbs;
    struct engine *engine;
    struct node hot;
    uint32_t idle_visits;
    uint32_t visit_cost;
    struct burst burst;
    enum qp_wire wire;
    /* The state as the engine knows it. verbs.state changes only in the caller's own calls. */
    enum ibv_qp_state state;
    /* Something is left to do that no record will prompt. */
    bool has_deferred_work;
    bool owes_report;
    bool replies_go_first;
    bool lost_completion;
    bool blames_oldest;
    uint32_t report_poll;
    union {
        struct ring ring;
        struct tcp_wire tcp;
    };
    struct requester requester;
    struct responder responder;
    struct receive_queue receives;

    /* The doorbell of a ring, or the socket of the TCP wire or of datagrams. */
    struct source source;
    void *mapping;
    struct memory_windows memory_windows;
    struct node member;
    struct node awaited;
    /* Never reused, unlike qp_num. */
    uint64_t serial;
    struct xrcd *xrcd;
    struct ibv_qp_cap cap;
    bool signals_all;
    bool is_iwarp;
    bool has_atomics;
    bool sends_last_wqe_event;
    bool only_sends;
    bool read_needs_remote_write;
    uint8_t buffers_lost_in_flush;
    uint8_t initiator_depth;
    uint8_t responder_resources;
    uint8_t rnr_retry;
    uint8_t min_rnr_timer;
    uint32_t peer_qp_num;
    uint32_t max_message_bytes;
    uint32_t qkey;
    /* One more than emb_default_pd_frees at its creation, if it was given that domain. */
    uint64_t default_pd_life;
    struct sockaddr_storage address;
    struct unacked_events unacked;
    struct async_event error_event;
    struct async_event last_wqe_event;
};

/* What the connection manager agreed on. */
struct negotiated_params {
    uint8_t initiator_depth;
    uint8_t responder_resources;
    uint8_t rnr_retry;
    uint32_t peer_qp_num;
};

enum sleep_result { ASLEEP, BUSY, AWAITS_TIMER };

enum put { NO_ROOM, PUT, PAGE_GONE };

static inline struct qp *qp_of(struct ibv_qp *qp)
{
    return (struct qp *)qp;
}

static inline struct request *request_at(struct qp *qp, uint32_t index)
{
    return &qp->requester.entries[index & qp->requester.mask];
}

static inline bool request_reach(const struct qp *qp, const struct request *request,
                                 unsigned access, struct place places[MAX_SGE])
{
    if (!(request->flags & IBV_SEND_INLINE))
        return scatter_list_reach(&request->local, qp->verbs.pd, access, places);
    places[0] = (struct place){.bytes = (uint8_t *)(uintptr_t)request->local.sge[0].addr};
    places[1] = (struct place){0};
    return true;
}

/* Under the device lock. */
int emb_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr);
void emb_destroy_qp(struct rdma_cm_id *id);
int emb_create_detached_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr,
                           struct ibv_qp **qp);
int emb_detach_qp(struct rdma_cm_id *id);
int emb_destroy_detached_qp(struct ibv_qp *qp);
int emb_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int emb_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
                 struct ibv_qp_init_attr *init);
/* By verbs.handle. Returns NULL for none. */
struct qp *emb_qp_find(uint32_t handle);
int emb_qp_make_ready(struct qp *qp, const struct negotiated_params *negotiated);
/* Takes over `fd` and `mapping`. Without a mapping, `fd` carries the records itself. */
int emb_qp_attach(struct qp *qp, int fd, void *mapping, bool is_connector, uint64_t first_stamp);
void emb_qp_detach(struct qp *qp);
/* What the progress thread calls for its socket. */
void emb_qp_on_ready(struct source *source);
/* Moves it to the error state, after delivering what the peer had published if `drains`. */
void emb_qp_stop(struct qp *qp, bool drains);

/* These take the engine's lock. */
int emb_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int emb_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* All the rest is under the engine's lock. Those that return bool say whether they did anything. */
bool emb_qp_work(struct qp *qp);
void emb_qp_transmit(struct qp *qp);
enum sleep_result emb_qp_try_sleep(struct qp *qp);
void emb_qp_wake(struct qp *qp);
bool emb_qp_put(struct qp *qp, struct record *record, const uint8_t *payload);
/* The same in two steps: the caller writes the payload where the claim says, or gives up. */
uint8_t *emb_qp_claim(struct qp *qp, struct record *record);
void emb_qp_commit(struct qp *qp, struct record *record);
enum put emb_qp_put_on_demand(struct qp *qp, struct record *record, const uint8_t *payload);
/* Sends the peer the counters alone. */
void emb_qp_report(struct qp *qp);
void emb_qp_say_closed(struct qp *qp, uint32_t sequence, enum ibv_wc_status status);
void emb_qp_flush_wire(struct qp *qp);
void emb_qp_fail(struct qp *qp);
/* Fails it, and tells the peer that its request `sequence` ended with `status`. */
void emb_qp_fail_request(struct qp *qp, uint32_t sequence, enum ibv_wc_status status);
void emb_qp_raise(struct qp *qp, enum ibv_event_type type);

static inline enum put emb_qp_put_from(struct qp *qp, struct record *record, struct place payload)
{
    if (__builtin_expect(payload.is_on_demand, 0))
        return emb_qp_put_on_demand(qp, record, payload.bytes);
    return emb_qp_put(qp, record, payload.bytes) ? PUT : NO_ROOM;
}

/* After this, the wire reads no registered memory for the records that were put. */
static inline void emb_qp_return_payloads(struct qp *qp)
{
    if (qp->wire == BY_TCP && qp->tcp.borrowed_count)
        emb_tcp_flush(&qp->tcp);
}

static inline bool emb_qp_advance(struct qp *qp)
{
    if (qp->wire == BY_RING && !emb_ring_has_record(&qp->ring) && !qp->has_deferred_work &&
        !emb_ring_has_report(&qp->ring))
        return false;
    return emb_qp_work(qp);
}

/* Moves the requests that are not retired to a queue of that many entries, a power of two. */
int emb_send_queue_resize(struct qp *qp, uint32_t capacity);

bool emb_requester_step(struct qp *qp);
void emb_requester_retire(struct qp *qp);
void emb_requester_complete_oldest(struct qp *qp, enum ibv_wc_status status);
void emb_requester_flush(struct qp *qp);
void emb_requester_check_timer(struct qp *qp);
/* These two return false if the peer broke the protocol. */
bool emb_requester_acknowledge(struct qp *qp, uint32_t executed);
bool emb_requester_handle(struct qp *qp, const struct record *record, const uint8_t *payload);

bool emb_responder_step(struct qp *qp);
void emb_responder_handle(struct qp *qp, const struct record *record, const uint8_t *payload);
void emb_responder_flush(struct qp *qp);
bool emb_responder_take_receive(struct qp *qp, struct srq *srq);
/* Completes the receive that was taken. The caller fills in what describes the message. */
void emb_responder_complete(struct qp *qp, struct ibv_wc *wc);

static inline bool emb_responder_has_output(const struct qp *qp)
{
    return qp->responder.reply_count || qp->responder.owes_not_ready || qp->responder.refusal;
}

#endif
