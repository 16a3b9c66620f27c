/*
 * An engine does the work of the queue pairs of one completion queue, under one lock.
 *
 * A queue pair is hot or cold. Each poll looks at the hot ones. A cold one costs nothing: its peer
 * rings a doorbell, and a sleeping poller or else the progress thread makes it hot. Queue pairs
 * cool when they fall idle and when the queue is armed, or a little later if many are hot. Among
 * many connections, an XRC initiator cools once its requests have completed, and asks for no
 * doorbell. While any queue pair is hot the progress thread ticks, and takes over if the polls have
 * stopped.
 */
#ifndef EMB_ENGINE_H
#define EMB_ENGINE_H

#include "embedded/base/list.h"
#include "embedded/base/lock.h"
#include "embedded/device/progress.h"

#include <infiniband/verbs.h>

/* How many polls a report to the peer may wait for a record to ride on. */
enum { REPORT_DELAY_POLLS = 8 };

struct qp;

struct engine {
    struct lock lock;
    /* The queue is armed, so nobody may be counted on to poll. */
    atomic_bool is_armed;
    /* The progress thread knows that some queue pair may be hot. */
    atomic_bool is_watched;
    /* Each poll resets this, and each tick lowers it. At 0 the progress thread takes over. */
    atomic_int ticks_to_takeover;
    atomic_uint hot_count;
    /* A poller that has woken keeps `traffic` from the progress thread for this many polls. */
    atomic_uint polls_to_return_traffic;
    /* When the last poll began that had many hot queue pairs. */
    uint64_t poll_ns;
    struct node hot;
    /* The hot ones that last posted long payloads, oldest first, until those have completed. */
    struct node awaited;
    unsigned awaited_count;
    uint32_t polls;
    /* During a poll, the part of the caller's array that completions may go straight to. */
    struct ibv_wc *out;
    int out_room;
    /* One-sided data has moved. It wakes no poller, so the progress thread stays for more. */
    bool moved_bulk;
    uint64_t linger_until_ns;
    /* How much longer the progress thread may spin on an armed queue with many connections. Each
     * visit that finds work adds to it. */
    uint64_t spin_budget_ns;
    /* 0 while it does not spin for that reason. */
    uint64_t spin_charged_until_ns;

    /* Under the device lock. */
    struct node node;
    struct node members;
    /* The group of its members' sockets. It is closed unless a poller has asked for it. */
    struct source traffic;
};

/* Under the engine's lock. */
/* Every poll counts, also one that waiting completions fill, or the takeover would never end. */
void emb_engine_note_poll(struct engine *engine);
void emb_engine_poll(struct engine *engine);
void emb_engine_arm(struct engine *engine);
/* Has the progress thread wait for the sockets again, if a poller that woke still keeps them. */
void emb_engine_return_traffic(struct engine *engine);
/* Makes sure that a poll or the progress thread advances a queue pair with new work. */
void emb_engine_schedule(struct qp *qp);
/* With more hot queue pairs than one poll visits, makes each poll visit this one first. */
void emb_engine_await(struct qp *qp);

/* Under the device lock. */
void emb_engine_open(struct engine *engine);
int emb_engine_open_traffic(struct engine *engine);
void emb_engine_close(struct engine *engine);
/* With NULL, the queue pair joins the engine that only the progress thread drives. If its socket
 * cannot follow, it returns -errno, and whoever watched that still does. */
int emb_engine_join(struct engine *engine, struct qp *qp);
void emb_engine_leave(struct qp *qp);
void emb_engine_on_doorbell(struct qp *qp);
/* Makes hot the queue pairs whose sockets are readable, and reads none of those. */
void emb_engine_heat_ready(struct engine *engine);
enum need emb_engines_progress(uint64_t now_ns, bool is_tick);
/* Returns when all work that was under way at the call has ended. */
void emb_engines_quiesce(void);

#endif
