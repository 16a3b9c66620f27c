#include "embedded/base/events.h"

#include "embedded/base/lock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;

int emb_events_open(struct event_queue *queue)
{
    list_init(&queue->pending);
    queue->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue->fd < 0 ? -errno : 0;
}

void emb_events_close(struct event_queue *queue)
{
    close(queue->fd);
    queue->fd = -1;
}

void emb_event_raise(struct event_queue *queue, struct event *event)
{
    pthread_mutex_lock(&mutex);
    if (list_is_empty(&queue->pending))
        eventfd_write(queue->fd, 1);
    if (event->repeats++ == 0)
        list_append(&queue->pending, &event->node);
    pthread_mutex_unlock(&mutex);
}

static void dequeue(struct event_queue *queue, struct event *event)
{
    eventfd_t ignored;
    event->repeats = 0;
    list_remove(&event->node);
    if (list_is_empty(&queue->pending))
        eventfd_read(queue->fd, &ignored);
}

struct event *emb_event_take(struct event_queue *queue)
{
    struct event *event = NULL;
    pthread_mutex_lock(&mutex);
    if (!list_is_empty(&queue->pending)) {
        event = OWNER(queue->pending.next, struct event, node);
        event->unacked->count++;
        if (--event->repeats == 0)
            dequeue(queue, event);
    }
    pthread_mutex_unlock(&mutex);
    return event;
}

void emb_events_acknowledge(struct unacked_events *unacked, unsigned count)
{
    pthread_mutex_lock(&mutex);
    unacked->count -= count < unacked->count ? count : unacked->count;
    pthread_cond_broadcast(&acknowledged);
    pthread_mutex_unlock(&mutex);
}

void emb_event_cancel(struct event_queue *queue, struct event *event)
{
    pthread_mutex_lock(&mutex);
    if (event->repeats)
        dequeue(queue, event);
    pthread_mutex_unlock(&mutex);
}

void emb_events_withdraw(struct event_queue *queue, struct unacked_events *unacked,
                         struct node *into)
{
    pthread_mutex_lock(&mutex);
    LIST_EACH(item, &queue->pending)
    {
        struct event *event = OWNER(item, struct event, node);
        if (event->unacked == unacked) {
            dequeue(queue, event);
            list_append(into, item);
        }
    }
    pthread_mutex_unlock(&mutex);
}

void emb_events_await(struct unacked_events *unacked)
{
    emb_unlock(&emb_device_lock);
    pthread_mutex_lock(&mutex);
    while (unacked->count)
        pthread_cond_wait(&acknowledged, &mutex);
    pthread_mutex_unlock(&mutex);
    emb_lock(&emb_device_lock);
}
