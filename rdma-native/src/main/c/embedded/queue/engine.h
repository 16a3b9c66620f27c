/*
 * An engine does the work of the queue pairs of one completion queue, under one lock.
 *
 * A queue pair is hot or cold. Each poll looks at the hot ones. A cold one costs nothing: its peer
 * rings a doorbell, and the progress thread makes it hot. Queue pairs cool when they fall idle and
 * when the queue is armed, a crowd of them a little later. A crowd's XRC initiator cools once it is
 * answered, and asks for no doorbell. While any is hot the progress thread ticks, and takes over if
 * the polls have stopped.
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
    /* Each poll fills this, and each tick lowers it. At 0 the engine is unattended. */
    atomic_int attention;
    atomic_uint hot_count;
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
    /* How long an armed crowd may yet be watched. Each visit that finds work adds to it. */
    uint64_t watch_credit_ns;
    /* 0 while no crowd is being watched. */
    uint64_t watch_paid_until_ns;

    /* Under the device lock. */
    struct node node;
    struct node members;
};

/* Under the engine's lock. */
/* Every poll counts, also one that waiting completions fill, or the takeover would never end. */
void emb_engine_note_poll(struct engine *engine);
void emb_engine_poll(struct engine *engine);
void emb_engine_arm(struct engine *engine);
/* Sees to it that a queue pair with new work is advanced. */
void emb_engine_attend(struct qp *qp);
/* In a crowd that one poll cannot cover, has each poll look first for this one's answer. */
void emb_engine_await(struct qp *qp);

/* Under the device lock. */
void emb_engine_open(struct engine *engine);
void emb_engine_close(struct engine *engine);
/* With NULL, the queue pair joins the engine that only the progress thread drives. */
void emb_engine_join(struct engine *engine, struct qp *qp);
void emb_engine_leave(struct qp *qp);
void emb_engine_ring(struct qp *qp);
enum need emb_engines_tend(uint64_t now_ns, bool is_tick);
/* Returns when all work that was under way at the call has ended. */
void emb_engines_quiesce(void);

#endif
