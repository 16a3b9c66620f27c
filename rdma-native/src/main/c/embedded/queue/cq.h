/* Completion queues and their channels. cq_entries.c holds the completions that wait for a poll. */
#ifndef EMB_CQ_H
#define EMB_CQ_H

#include "embedded/device/device.h"
#include "embedded/queue/engine.h"

/* The send-queue slots that come free when a completion is polled: all before `until`. */
struct slot_release {
    atomic_uint *released;
    uint32_t until;
};

struct completion {
    struct ibv_wc wc;
    struct slot_release release;
};

struct comp_channel {
    struct ibv_comp_channel verbs;
    struct event_queue events;
};

static inline struct event_queue *events_of(struct ibv_comp_channel *channel)
{
    return &((struct comp_channel *)channel)->events;
}

struct cq {
    struct ibv_cq verbs;
    struct engine engine;

    /* Completions that could not go straight to a poller. Any engine may add one. */
    struct lock lock;
    struct completion *entries;
    uint32_t head;
    atomic_uint count;
    atomic_bool has_overrun;
    bool leaves_fields_unwritten;
    /* The sleeping poller's: the doorbells that woke it are not read yet. */
    atomic_bool has_unread_doorbells;

    unsigned users;
    struct event notification;
    struct unacked_events unacked_notifications;
    struct async_event overrun;
    struct unacked_events unacked_async;
};

static inline struct cq *cq_of(struct ibv_cq *cq)
{
    return (struct cq *)cq;
}

bool emb_cq_enqueue(struct cq *cq, const struct ibv_wc *wc, struct slot_release release);
int emb_cq_dequeue(struct cq *cq, int max, struct ibv_wc *wc);

/* Adds a completion, under the lock of `engine`. Returns false if the queue has overrun. */
static inline bool emb_cq_add(struct cq *cq, struct engine *engine, const struct ibv_wc *wc,
                              struct slot_release release)
{
    if (engine != &cq->engine || engine->out_room == 0)
        return emb_cq_enqueue(cq, wc, release);
    /* Field by field: a wide load would stall until the caller's narrow stores had landed. */
    *engine->out++ = (struct ibv_wc){.wr_id = wc->wr_id,
                                     .status = wc->status,
                                     .opcode = wc->opcode,
                                     .byte_len = wc->byte_len,
                                     .imm_data = wc->imm_data,
                                     .qp_num = wc->qp_num,
                                     .src_qp = wc->src_qp,
                                     .wc_flags = wc->wc_flags};
    engine->out_room--;
    if (release.released)
        atomic_store_explicit(release.released, release.until, memory_order_release);
    return true;
}

/* Cuts the waiting completions loose from a send queue that is going away. */
void emb_cq_forget(struct cq *cq, const atomic_uint *released);

int emb_poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *wc);
int emb_req_notify_cq(struct ibv_cq *cq);
int emb_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq);
void emb_ack_cq_events(struct ibv_cq *cq, unsigned count);
int emb_traffic_fd(struct ibv_cq *cq);
void emb_begin_sleep(struct ibv_cq *cq);
void emb_end_sleep(struct ibv_cq *cq, bool has_traffic);
int emb_create_comp_channel(struct ibv_context *context, struct ibv_comp_channel **channel);
int emb_destroy_comp_channel(struct ibv_comp_channel *channel);
int emb_create_cq(struct ibv_context *context, int entries, void *cq_context,
                  struct ibv_comp_channel *channel, int vector, struct ibv_cq **cq);
int emb_resize_cq(struct ibv_cq *cq, int entries);
int emb_destroy_cq(struct ibv_cq *cq);

#endif
