/*
 * The device's own thread. It sleeps until a socket, a timer or an unattended engine needs it, and
 * holds the device lock while it works. Callers hold that lock too, except where it says otherwise.
 */
#ifndef EMB_PROGRESS_H
#define EMB_PROGRESS_H

#include "embedded/base/list.h"

#include <stdint.h>
#include <sys/epoll.h>

#define NS_PER_MS UINT64_C(1000000)

/* A descriptor that the thread watches. A zeroed source is closed. `ready` may come for nothing. */
struct source {
    int fd;
    uint32_t number;
    void (*ready)(struct source *source);
};

/* A deadline that is kept to about a tenth of a second. */
struct timer {
    struct node node;
    uint64_t due_ns;
    void (*expired)(struct timer *timer);
};

/* Starts the thread, unless it runs. */
int emb_progress_start(void);
/* Waits for the thread's end, with the device lock let go meanwhile, and closes its descriptors. */
void emb_progress_stop(void);

/* Makes the thread look at the engines. Any thread may call. */
void emb_progress_wake(void);

uint64_t emb_now_ns(void);

/* Takes the descriptor over, and closes it on failure. It reports nothing until it is told what. */
int emb_source_open(struct source *source, int fd, void (*ready)(struct source *source));

/* Replaces the epoll events to report; 0 means none. Any thread may call. */
void emb_source_expect(struct source *source, uint32_t events);
void emb_source_close(struct source *source);
/* Closes an open source but not its descriptor, which it returns. */
int emb_source_withdraw(struct source *source);

void emb_timer_start(struct timer *timer, long delay_ms, void (*expired)(struct timer *timer));
void emb_timer_stop(struct timer *timer);

#endif
