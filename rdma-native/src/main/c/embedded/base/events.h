/*
 * The queue behind an event channel, a completion channel and async_fd. Its descriptor is readable
 * exactly while an event waits. Any thread may call.
 */
#ifndef EMB_EVENTS_H
#define EMB_EVENTS_H

#include "embedded/base/list.h"

struct event_queue {
    int fd;
    struct node pending;
};

/* Counts the events of one object that were taken and not yet acknowledged. */
struct unacked_events {
    unsigned count;
};

struct event {
    struct node node;
    struct unacked_events *unacked;
    /* An event that is raised again while it waits is delivered again. */
    unsigned repeats;
};

int emb_events_open(struct event_queue *queue);
void emb_events_close(struct event_queue *queue);
void emb_event_raise(struct event_queue *queue, struct event *event);
struct event *emb_event_take(struct event_queue *queue);
void emb_events_acknowledge(struct unacked_events *unacked, unsigned count);

/* Withdraws an event, if it still waits. */
void emb_event_cancel(struct event_queue *queue, struct event *event);

/* Moves the waiting events of one object to the list `into`. */
void emb_events_withdraw(struct event_queue *queue, struct unacked_events *unacked,
                         struct node *into);

/* Waits until all are acknowledged. Needs the device lock, and releases it meanwhile. */
void emb_events_await(struct unacked_events *unacked);

#endif
