#include "embedded/queue/cq.h"

#include "embedded/device/settings.h"

#include <stdlib.h>
#include <string.h>

/* The poll that finds what woke the poller, and the one that follows its answer. */
enum { POLLS_TO_FINISH_WAKING = 2 };

static void read_doorbells(struct cq *cq)
{
    if (atomic_exchange(&cq->has_unread_doorbells, false)) {
        emb_lock(&emb_device_lock);
        emb_group_dispatch(&cq->engine.traffic);
        emb_unlock(&emb_device_lock);
    }
}

/* These system calls take a tenth of a round trip, so they wait until the poller has answered. */
__attribute__((noinline)) static void finish_waking_if_due(struct cq *cq, unsigned polls)
{
    struct engine *engine = &cq->engine;
    if (polls > 1) {
        atomic_compare_exchange_strong(&engine->polls_to_return_traffic, &polls, polls - 1);
        return;
    }
    read_doorbells(cq);
    emb_lock(&engine->lock);
    emb_engine_return_traffic(engine);
    emb_unlock(&engine->lock);
}

static inline int poll_engine(struct cq *cq, int max, struct ibv_wc *wc)
{
    struct engine *engine = &cq->engine;
    emb_lock(&engine->lock);
    emb_engine_note_poll(engine);
    int count = PEEK(cq->count) ? emb_cq_dequeue(cq, max, wc) : 0;
    if (count < max) {
        /* An armed queue owes a notification, which only the longer way gives. */
        engine->out = wc + count;
        engine->out_room = PEEK(engine->is_armed) || PEEK(cq->has_overrun) ? 0 : max - count;
        emb_engine_poll(engine);
        engine->out_room = 0;
        count = (int)(engine->out - wc);
        if (count < max && PEEK(cq->count))
            count += emb_cq_dequeue(cq, max - count, wc + count);
    }
    emb_unlock(&engine->lock);
    return count;
}

/* As the drivers for Ethernet do, leaves in the caller's array what only InfiniBand has. */
__attribute__((cold, noinline)) static int poll_partly(struct cq *cq, int max, struct ibv_wc *wc)
{
    struct ibv_wc whole[64];
    int count = poll_engine(cq, MIN(max, (int)(sizeof whole / sizeof *whole)), whole);
    for (int i = 0; i < count; i++)
        memcpy(&wc[i], &whole[i], offsetof(struct ibv_wc, slid));
    return count;
}

int emb_poll_cq(struct ibv_cq *verbs, int max, struct ibv_wc *wc)
{
    struct cq *cq = cq_of(verbs);
    if (max < 0)
        return -EINVAL;
    unsigned polls = PEEK(cq->engine.polls_to_return_traffic);
    if (polls)
        finish_waking_if_due(cq, polls);
    return cq->leaves_fields_unwritten ? poll_partly(cq, max, wc) : poll_engine(cq, max, wc);
}

int emb_req_notify_cq(struct ibv_cq *verbs)
{
    struct cq *cq = cq_of(verbs);
    emb_lock(&cq->engine.lock);
    emb_lock(&cq->lock);
    POKE(cq->engine.is_armed, true);
    emb_unlock(&cq->lock);
    emb_engine_arm(&cq->engine);
    emb_unlock(&cq->engine.lock);
    return 0;
}

int emb_traffic_fd(struct ibv_cq *cq)
{
    struct engine *engine = &cq_of(cq)->engine;
    int status = engine->traffic.number ? 0 : emb_engine_open_traffic(engine);
    return status ? status : engine->traffic.fd;
}

void emb_begin_sleep(struct ibv_cq *verbs)
{
    struct cq *cq = cq_of(verbs);
    read_doorbells(cq);
    emb_lock(&cq->engine.lock);
    POKE(cq->engine.polls_to_return_traffic, 0);
    emb_unlock(&cq->engine.lock);
    emb_source_expect(&cq->engine.traffic, 0);
}

void emb_end_sleep(struct ibv_cq *verbs, bool has_traffic)
{
    struct cq *cq = cq_of(verbs);
    struct engine *engine = &cq->engine;
    emb_lock(&engine->lock);
    emb_lock(&cq->lock);
    POKE(engine->is_armed, false);
    emb_unlock(&cq->lock);
    emb_engine_note_poll(engine);
    emb_unlock(&engine->lock);

    if (has_traffic) {
        emb_lock(&emb_device_lock);
        emb_engine_heat_ready(engine);
        emb_unlock(&emb_device_lock);
        POKE(cq->has_unread_doorbells, true);
    }

    /* Should the poller stall, the progress thread takes the sockets back, if it is ticking. */
    emb_lock(&engine->lock);
    POKE(engine->polls_to_return_traffic, POLLS_TO_FINISH_WAKING);
    if (!PEEK(engine->is_watched))
        emb_engine_return_traffic(engine);
    emb_unlock(&engine->lock);
}

int emb_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq)
{
    struct event *event = emb_event_take(events_of(channel));
    if (!event)
        return -EAGAIN;
    *cq = &OWNER(event, struct cq, notification)->verbs;
    return 0;
}

void emb_ack_cq_events(struct ibv_cq *cq, unsigned count)
{
    emb_events_acknowledge(&cq_of(cq)->unacked_notifications, count);
}

int emb_create_comp_channel(struct ibv_context *context, struct ibv_comp_channel **channel)
{
    struct comp_channel *created = emb_object_new(sizeof *created);
    if (!created)
        return -ENOMEM;
    int status = emb_events_open(&created->events);
    if (status) {
        emb_object_free(created);
        return status;
    }
    created->verbs = (struct ibv_comp_channel){.context = context, .fd = created->events.fd};
    *channel = &created->verbs;
    return 0;
}

int emb_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    if (channel->refcnt)
        return -EBUSY;
    emb_events_close(events_of(channel));
    emb_object_free(channel);
    return 0;
}

int emb_create_cq(struct ibv_context *context, int entries, void *cq_context,
                  struct ibv_comp_channel *channel, int vector, struct ibv_cq **cq)
{
    static uint32_t handles;
    if (entries < 1 || entries > MAX_CQ_ENTRIES || vector < 0 ||
        vector >= context->num_comp_vectors)
        return -EINVAL;
    struct completion *storage = calloc((size_t)entries, sizeof *storage);
    struct cq *created = storage ? emb_object_new(sizeof *created) : NULL;
    if (!created) {
        free(storage);
        return -ENOMEM;
    }
    created->verbs = (struct ibv_cq){
        .context = context,
        .channel = channel,
        .cq_context = cq_context,
        .handle = ++handles,
        .cqe = entries,
    };
    created->entries = storage;
    created->leaves_fields_unwritten = emb_setting(LEAVES_FIELDS_UNWRITTEN);
    created->notification.unacked = &created->unacked_notifications;
    created->overrun = (struct async_event){
        .event.unacked = &created->unacked_async,
        .body = {.element.cq = &created->verbs, .event_type = IBV_EVENT_CQ_ERR},
    };
    emb_engine_open(&created->engine);
    if (channel)
        channel->refcnt++;
    *cq = &created->verbs;
    return 0;
}

int emb_destroy_cq(struct ibv_cq *verbs)
{
    struct cq *cq = cq_of(verbs);
    if (cq->users)
        return -EBUSY;
    emb_engine_close(&cq->engine);
    emb_event_cancel(&emb_async_events, &cq->overrun.event);
    if (verbs->channel)
        emb_event_cancel(events_of(verbs->channel), &cq->notification);
    emb_events_await(&cq->unacked_async);
    emb_events_await(&cq->unacked_notifications);
    /* libibverbs keeps this count when the destruction has failed. */
    if (verbs->channel && !emb_is_removed)
        verbs->channel->refcnt--;
    free(cq->entries);
    emb_object_free(cq);
    return 0;
}
