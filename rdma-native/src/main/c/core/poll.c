#include "core/poll.h"

#include "core/post.h"
#include "core/ring.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_COMMANDS = 256, RING_BYTES = 16384, RING_TRAILER_BYTES = 768 };
enum { MAX_QUEUES = 256, POLL_BATCH = 64, ACK_BATCH = 64, MAX_EVENTS = 16 };
enum { AWAKE, WOKEN, SLEEPING };

/* TurnDescriptor has the same layout. */
struct area {
    _Atomic int32_t state;
    char own_cache_lines[124];
    struct vf_command receives[MAX_COMMANDS];
    struct vf_command sends[MAX_COMMANDS];
    char ring[RING_BYTES + RING_TRAILER_BYTES];
};

struct watched {
    struct ibv_cq *cq;
    const struct vf_verbs *verbs;
    unsigned unacknowledged;
    /* -1 for a card. */
    int traffic_fd;
    bool has_traffic;
};

struct loop {
    struct area *area;
    struct vf_ring ring;
    int epoll_fd;
    int wake_fd;
    int queue_count;
    int first_queue;
    /* A driver leaves alone the fields that its network lacks, so between polls those are zero. */
    struct ibv_wc polled[POLL_BATCH];
    struct watched queues[MAX_QUEUES];
};

static inline void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Each write to the loop's own eventfd is an event, so that it need not be read. */
static int watch_fd(struct loop *loop, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | (fd == loop->wake_fd ? EPOLLET : 0),
                                .data.fd = fd};
    return epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static void unwatch_fds(struct loop *loop, const struct watched *queue)
{
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, queue->cq->channel->fd, NULL);
    if (queue->traffic_fd >= 0)
        epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, queue->traffic_fd, NULL);
}

static void free_loop(struct loop *loop)
{
    if (loop->epoll_fd >= 0)
        close(loop->epoll_fd);
    if (loop->wake_fd >= 0)
        close(loop->wake_fd);
    free(loop);
}

vf_handle vf_loop_create(void *area, size_t area_bytes)
{
    if (!area || area_bytes != sizeof(struct area))
        return -EINVAL;
    VF_RESERVE(handle, VF_LOOP, NULL);
    struct loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return vf_handle_settle(handle, -ENOMEM, NULL);
    loop->area = area;
    loop->ring = (struct vf_ring){loop->area->ring, RING_BYTES};
    loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    loop->wake_fd = loop->epoll_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = loop->wake_fd < 0 ? -errno : watch_fd(loop, loop->wake_fd);
    if (result) {
        free_loop(loop);
        loop = NULL;
    }
    return vf_handle_settle(handle, result, loop);
}

int vf_loop_destroy(vf_handle handle)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    free_loop(slot->object);
    return vf_handle_retire(handle, 0);
}

int vf_loop_watch(vf_handle handle, vf_handle cq_handle)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    VF_RESOLVE(cq_slot, cq_handle, VF_CQ);
    struct loop *loop = slot->object;
    struct ibv_cq *cq = cq_slot->object;
    if (loop->queue_count == MAX_QUEUES)
        return -ENOSPC;
    const struct vf_verbs *verbs = cq_slot->verbs;
    struct watched queue = {.cq = cq, .verbs = verbs, .traffic_fd = -1};
    if (verbs->traffic_fd && (queue.traffic_fd = verbs->traffic_fd(cq)) < 0)
        return queue.traffic_fd;
    int result = watch_fd(loop, cq->channel->fd);
    if (result)
        return result;
    if (verbs->traffic_fd && (result = watch_fd(loop, queue.traffic_fd)))
        unwatch_fds(loop, &queue);
    else
        loop->queues[loop->queue_count++] = queue;
    return result;
}

static struct watched *find_queue(struct loop *loop, const struct ibv_cq *cq)
{
    for (int i = 0; i < loop->queue_count; i++)
        if (loop->queues[i].cq == cq)
            return &loop->queues[i];
    return NULL;
}

static void acknowledge(struct watched *queue)
{
    if (queue->unacknowledged)
        queue->verbs->ack_cq_events(queue->cq, queue->unacknowledged);
    queue->unacknowledged = 0;
}

int vf_loop_unwatch(vf_handle handle, vf_handle cq_handle)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    VF_RESOLVE(cq_slot, cq_handle, VF_CQ);
    struct loop *loop = slot->object;
    struct watched *queue = find_queue(loop, cq_slot->object);
    if (!queue)
        return -ENOENT;
    acknowledge(queue); /* or destroying the queue would block */
    unwatch_fds(loop, queue);
    *queue = loop->queues[--loop->queue_count];
    loop->first_queue = 0;
    return 0;
}

/* Polls each queue once, for no more than the ring has room for. */
static int poll_queues(struct loop *loop)
{
    struct ibv_wc *wc = loop->polled;
    int result = VF_TURN_DRAINED;
    int room = vf_ring_room(&loop->ring);
    for (int n = 0, i = loop->first_queue; n < loop->queue_count; n++) {
        if (!room) {
            loop->first_queue = i; /* it goes first next time */
            return result & ~VF_TURN_DRAINED;
        }
        int max = room < POLL_BATCH ? room : POLL_BATCH;
        /* A queue that fails to poll is reported by an asynchronous event. */
        int count = loop->queues[i].verbs->poll_cq(loop->queues[i].cq, max, wc);
        if (count > 0) {
            vf_ring_write(&loop->ring, wc, count);
            room -= count;
            result = VF_TURN_COMPLETIONS | (count < max ? result : 0);
        }
        i = i + 1 < loop->queue_count ? i + 1 : 0;
    }
    return result;
}

static void consume_event(struct loop *loop, int fd)
{
    struct ibv_cq *cq;
    for (struct watched *queue = loop->queues; queue < loop->queues + loop->queue_count; queue++) {
        if (fd == queue->traffic_fd)
            queue->has_traffic = true;
        else if (fd == queue->cq->channel->fd &&
                 !queue->verbs->get_cq_event(queue->cq->channel, &cq) &&
                 ++queue->unacknowledged == ACK_BATCH)
            acknowledge(queue);
    }
}

static void await_events(struct loop *loop, int timeout_ms)
{
    int32_t expected = AWAKE;
    if (!atomic_compare_exchange_strong(&loop->area->state, &expected, SLEEPING))
        return;
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(loop->epoll_fd, events, MAX_EVENTS, timeout_ms);
    expected = SLEEPING;
    atomic_compare_exchange_strong(&loop->area->state, &expected, AWAKE);
    for (int i = 0; i < count; i++)
        consume_event(loop, events[i].data.fd);
}

static int sleep_until_event(struct loop *loop, int timeout_ms)
{
    struct watched *end = loop->queues + loop->queue_count;
    for (struct watched *queue = loop->queues; queue < end; queue++) {
        if (queue->traffic_fd >= 0)
            queue->verbs->begin_sleep(queue->cq);
        if (queue->verbs->req_notify_cq(queue->cq))
            timeout_ms = 1; /* no event will come from this queue, so look again soon */
    }
    int result = poll_queues(loop);
    if (result == VF_TURN_DRAINED)
        await_events(loop, timeout_ms);
    for (struct watched *queue = loop->queues; queue < end; queue++) {
        if (queue->traffic_fd >= 0)
            queue->verbs->end_sleep(queue->cq, queue->has_traffic);
        queue->has_traffic = false;
    }
    return result == VF_TURN_DRAINED ? poll_queues(loop) : result;
}

/* Receives go first: a frame may report on a buffer only after it was posted again. */
static int post_commands(struct loop *loop, int receives, int sends)
{
    if ((unsigned)receives > MAX_COMMANDS || (unsigned)sends > MAX_COMMANDS)
        return -EINVAL;
    bool posted = !receives || vf_post_receives(loop->area->receives, receives);
    posted &= !sends || vf_post_sends(loop->area->sends, sends);
    return posted ? 0 : VF_TURN_POST_FAILED;
}

int vf_loop_post(vf_handle handle, int receives, int sends)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    return post_commands(slot->object, receives, sends);
}

int vf_loop_turn(vf_handle handle, int receives, int sends, int spins, int timeout_ms)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    struct loop *loop = slot->object;
    int result = post_commands(loop, receives, sends);
    if (result)
        return result;
    while ((result = poll_queues(loop)) == VF_TURN_DRAINED) {
        if (atomic_load_explicit(&loop->area->state, memory_order_relaxed) == WOKEN)
            break;
        if (spins-- <= 0)
            return timeout_ms ? sleep_until_event(loop, timeout_ms) : result;
        relax();
    }
    return result;
}

int vf_loop_wake(vf_handle handle)
{
    VF_RESOLVE(slot, handle, VF_LOOP);
    struct loop *loop = slot->object;
    return eventfd_write(loop->wake_fd, 1) && errno != EAGAIN ? -errno : 0;
}
