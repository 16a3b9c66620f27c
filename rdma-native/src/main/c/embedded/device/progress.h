/*
 * The device's own thread. It sleeps until a socket, a timer or an unpolled engine needs it, and
 * holds the device lock while it works. Callers hold that lock too, except where it says otherwise.
 */
#ifndef EMB_PROGRESS_H
#define EMB_PROGRESS_H

#include "embedded/base/clock.h"
#include "embedded/base/list.h"

#include <stdint.h>
#include <sys/epoll.h>

/* A descriptor that the thread watches. A zeroed source is closed. `ready` may come for nothing. */
struct source {
    int fd;
    uint32_t number;
    void (*ready)(struct source *source);
    /* The epoll instance that it is in: the thread's own, or a group's. */
    int epoll_fd;
    uint32_t events;
};

/* A deadline that is kept to about a tenth of a second. */
struct timer {
    struct node node;
    uint64_t due_ns;
    void (*expired)(struct timer *timer);
};

/* What the engines want of the progress thread, from least to most. */
enum need { NEEDS_NOTHING, NEEDS_SLOW_TICKS, NEEDS_TICKS, NEEDS_SPINNING, NEEDS_WORK };

/* Does the work that no poller does. The thread calls it each time that it wakes. */
typedef enum need progress_task(uint64_t now_ns, bool is_tick);

/* Starts the thread, unless it runs. */
int emb_progress_start(progress_task *task);
/* Waits for the thread's end, with the device lock let go meanwhile, and closes its descriptors. */
void emb_progress_stop(void);

/* Makes the thread look at the engines. Any thread may call. */
void emb_progress_wake(void);
/* The same, after a slow tick. It costs the caller less, and takes no core from anyone now. */
void emb_progress_wake_later(void);

/* Takes the descriptor over, and closes it on failure. It reports nothing until it is told what. */
int emb_source_open(struct source *source, int fd, void (*ready)(struct source *source));

/* Replaces the epoll events to report; 0 means none. Any thread may call. */
void emb_source_expect(struct source *source, uint32_t events);
void emb_source_close(struct source *source);
/* Closes an open source but not its descriptor, which it returns. */
int emb_source_withdraw(struct source *source);

/* A group is a source that stands for other sources, so that another thread can wait for those. */
int emb_group_open(struct source *group);
/* Moves a source into the group, or with a closed group back to the thread itself. */
int emb_source_move(struct source *source, const struct source *group);
/* Calls `ready` for a batch of the group's sources. */
void emb_group_dispatch(struct source *group);
/* The same with another function. A source that it leaves readable is reported again. */
void emb_group_visit(struct source *group, void (*visit)(struct source *source));

void emb_timer_start(struct timer *timer, long delay_ms, void (*expired)(struct timer *timer));
void emb_timer_stop(struct timer *timer);

#endif
