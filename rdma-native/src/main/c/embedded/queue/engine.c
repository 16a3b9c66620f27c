#include "embedded/queue/engine.h"

#include "embedded/queue/qp.h"

enum {
    TAKEOVER_TICKS = 2,
    /* With many connections a poller is often late, and a takeover costs a doorbell for each. */
    TAKEOVER_TICKS_FOR_MANY = 6,
    MAX_VISITS_PER_POLL = 64,
    MANY_CONNECTIONS = 16,
    MAX_AWAITED = 64,
    /* What is left for the others, in a poll in which an awaited queue pair moved. */
    MIN_VISITS_PER_POLL = 8,
    LINGER_NS = 100000,
    /* What a doorbell costs its two ends. */
    DOORBELL_NS = 4000,
    /* About as many empty visits as cost one doorbell. */
    MIN_IDLE_VISITS = 2048,
    /* For a lone queue pair, which holds up no other. It falls with the square of their count. */
    MAX_IDLE_VISITS = 1 << 24,
    /* Beyond this, idle ones delay the others so much that each cools as soon as its burst ends. */
    CROWDED_CONNECTIONS = 2 * MANY_CONNECTIONS,
};

static struct node engines = {&engines, &engines};

/* For queue pairs with no single completion queue. It is always armed and never polled. */
static struct engine background;

static void heat(struct engine *engine, struct qp *qp)
{
    if (is_listed(&qp->hot))
        return;
    list_append(&engine->hot, &qp->hot);
    POKE(engine->hot_count, PEEK(engine->hot_count) + 1);
    qp->idle_visits = 0;
    qp->burst = (struct burst){0};
    emb_qp_wake(qp);
}

static void stop_awaiting(struct engine *engine, struct qp *qp)
{
    engine->awaited_count -= is_listed(&qp->awaited);
    list_remove(&qp->awaited);
}

static void unlist(struct engine *engine, struct qp *qp)
{
    stop_awaiting(engine, qp);
    list_remove(&qp->hot);
    POKE(engine->hot_count, PEEK(engine->hot_count) - 1);
}

/* Returns whether work turned up instead. */
static bool cool(struct engine *engine, struct qp *qp)
{
    enum sleep_result result = emb_qp_try_sleep(qp);
    if (result == ASLEEP)
        unlist(engine, qp);
    qp->idle_visits = 0;
    return result == BUSY;
}

static bool cool_all(struct engine *engine)
{
    bool is_busy = false;
    LIST_EACH(item, &engine->hot)
    {
        is_busy |= cool(engine, OWNER(item, struct qp, hot));
    }
    return is_busy;
}

/* Many queue pairs do not fit the cache. So fetch the next one's shared words, and the queue pair
 * behind it. */
static void fetch_ahead(const struct engine *engine)
{
    const struct qp *next = OWNER(engine->hot.next, struct qp, hot);
    const struct qp *later = OWNER(next->hot.next, struct qp, hot);
    for (size_t at = 0; at < offsetof(struct qp, receives); at += LINE_BYTES)
        __builtin_prefetch((const char *)later + at);
    if (next->wire == BY_RING)
        emb_ring_fetch(&next->ring);
}

/* An XRC initiator gets only answers. Once it has them all, nothing concerns it before its next
 * post, so it can cool without asking for a doorbell. */
static bool expects_nothing(const struct qp *qp)
{
    return qp->verbs.qp_type == IBV_QPT_XRC_SEND && qp->wire == BY_RING &&
           qp->requester.retired == qp->requester.posted && !qp->has_deferred_work;
}

static inline bool visit(struct engine *engine, struct qp *qp)
{
    if (!emb_qp_advance(qp))
        return false;
    qp->idle_visits = 0;
    emb_burst_note_work(&qp->burst, engine->poll_ns);
    engine->spin_budget_ns += DOORBELL_NS;
    if (PEEK(engine->hot_count) > MAX_VISITS_PER_POLL && expects_nothing(qp))
        unlist(engine, qp);
    return true;
}

/* Visits the queue pair whose turn it is. */
static inline bool visit_next(struct engine *engine, uint64_t hot_count)
{
    struct qp *qp = OWNER(engine->hot.next, struct qp, hot);
    if (hot_count > 1) {
        list_remove(&qp->hot);
        list_append(&engine->hot, &qp->hot);
    }
    if (PEEK(engine->hot_count) >= MANY_CONNECTIONS)
        fetch_ahead(engine);
    if (visit(engine, qp))
        return true;
    qp->idle_visits += qp->visit_cost;
    if ((hot_count > CROWDED_CONNECTIONS && emb_burst_take_end(&qp->burst, engine->poll_ns)) ||
        (qp->idle_visits >= MIN_IDLE_VISITS &&
         qp->idle_visits * hot_count * hot_count >= MAX_IDLE_VISITS))
        cool(engine, qp);
    return false;
}

void emb_engine_note_poll(struct engine *engine)
{
    engine->polls++;
    int full =
        PEEK(engine->hot_count) >= MANY_CONNECTIONS ? TAKEOVER_TICKS_FOR_MANY : TAKEOVER_TICKS;
    if (PEEK(engine->ticks_to_takeover) != full && !PEEK(engine->is_armed)) {
        POKE(engine->ticks_to_takeover, full);
        /* A tick has passed, which is long enough for any report to have waited. */
        engine->polls += REPORT_DELAY_POLLS;
    }
}

void emb_engine_await(struct qp *qp)
{
    struct engine *engine = qp->engine;
    if (PEEK(engine->hot_count) <= MAX_VISITS_PER_POLL || !is_listed(&qp->hot) ||
        is_listed(&qp->awaited))
        return;
    list_append(&engine->awaited, &qp->awaited);
    if (++engine->awaited_count > MAX_AWAITED)
        stop_awaiting(engine, OWNER(engine->awaited.next, struct qp, awaited));
}

static bool visit_awaited(struct engine *engine)
{
    bool moved = false;
    LIST_EACH(item, &engine->awaited)
    {
        struct qp *qp = OWNER(item, struct qp, awaited);
        moved |= visit(engine, qp);
        if (qp->requester.retired == qp->requester.posted)
            stop_awaiting(engine, qp);
    }
    return moved;
}

void emb_engine_poll(struct engine *engine)
{
    if (PEEK(engine->hot_count) >= MANY_CONNECTIONS)
        engine->poll_ns = emb_now_ns();
    bool has_moved = engine->awaited_count && visit_awaited(engine);
    unsigned visits = has_moved ? MIN_VISITS_PER_POLL : MAX_VISITS_PER_POLL;
    unsigned hot_count = PEEK(engine->hot_count);
    for (unsigned left = MIN(hot_count, visits); left; left--) {
        bool had_room = engine->out_room > 0;
        visit_next(engine, hot_count);
        if (had_room && engine->out_room == 0)
            break;
    }
}

static void watch(struct engine *engine, bool is_urgent)
{
    if (PEEK(engine->is_watched) && !is_urgent)
        return;
    engine->is_watched = true;
    if (is_urgent)
        emb_progress_wake();
    else
        emb_progress_wake_later();
}

static uint64_t usable_budget_ns(const struct engine *engine)
{
    return MIN(engine->spin_budget_ns, PEEK(engine->hot_count) * (uint64_t)DOORBELL_NS);
}

/* With many connections a poller often sleeps only briefly, so the progress thread spins on them
 * before they cool. It spins no longer than doorbells would take: one for each hot queue pair, or
 * one for each visit that found work, whichever is less. */
void emb_engine_arm(struct engine *engine)
{
    engine->spin_budget_ns = usable_budget_ns(engine);
    if (PEEK(engine->hot_count) >= MANY_CONNECTIONS && engine->spin_budget_ns) {
        engine->spin_charged_until_ns = emb_now_ns();
        watch(engine, true);
    } else if (cool_all(engine) && PEEK(engine->is_armed)) {
        watch(engine, true);
    }
}

/* Returns whether any budget is left to spin on an armed queue. */
static bool charge_spin_budget(struct engine *engine, uint64_t now_ns)
{
    if (!engine->spin_charged_until_ns)
        return false;
    uint64_t due_ns = now_ns - MIN(now_ns, engine->spin_charged_until_ns);
    uint64_t budget_ns = usable_budget_ns(engine);
    engine->spin_budget_ns = budget_ns - MIN(budget_ns, due_ns);
    engine->spin_charged_until_ns =
        engine->spin_budget_ns ? engine->spin_charged_until_ns + due_ns : 0;
    return engine->spin_budget_ns > 0;
}

void emb_engine_schedule(struct qp *qp)
{
    struct engine *engine = qp->engine;
    heat(engine, qp);
    bool is_urgent = PEEK(engine->is_armed) && cool(engine, qp) && PEEK(engine->is_armed);
    if (is_listed(&qp->hot))
        watch(engine, is_urgent);
}

void emb_engine_open(struct engine *engine)
{
    list_init(&engine->hot);
    list_init(&engine->awaited);
    list_init(&engine->members);
    list_append(&engines, &engine->node);
}

/* A socket that cannot move stays with the progress thread. */
int emb_engine_open_traffic(struct engine *engine)
{
    int status = emb_progress_start(emb_engines_progress);
    if (!status)
        status = emb_group_open(&engine->traffic);
    if (status)
        return status;
    emb_lock(&engine->lock);
    LIST_EACH(item, &engine->members)
    {
        emb_source_move(&OWNER(item, struct qp, member)->source, &engine->traffic);
    }
    emb_unlock(&engine->lock);
    return 0;
}

int emb_engine_join(struct engine *engine, struct qp *qp)
{
    if (!engine && !is_listed(&background.node)) {
        emb_engine_open(&background);
        background.is_armed = true;
    }
    qp->engine = engine ? engine : &background;
    list_append(&qp->engine->members, &qp->member);
    return emb_source_move(&qp->source, &qp->engine->traffic);
}

void emb_engine_leave(struct qp *qp)
{
    emb_lock(&qp->engine->lock);
    if (is_listed(&qp->hot))
        unlist(qp->engine, qp);
    emb_unlock(&qp->engine->lock);
    list_remove(&qp->member);
}

/* Only an XRC target moves. Nobody posts to it, so the device lock keeps its engine still. */
static void move(struct qp *qp, struct engine *engine)
{
    emb_engine_leave(qp);
    int status = emb_engine_join(engine, qp);
    emb_lock(&qp->engine->lock);
    if (status)
        emb_qp_fail(qp);
    heat(qp->engine, qp);
    watch(qp->engine, true);
    emb_unlock(&qp->engine->lock);
}

void emb_engine_close(struct engine *engine)
{
    LIST_EACH(item, &engine->members)
    {
        move(OWNER(item, struct qp, member), NULL);
    }
    emb_source_close(&engine->traffic);
    list_remove(&engine->node);
}

static bool is_polled(struct engine *engine)
{
    return PEEK(engine->ticks_to_takeover) > 0 && !PEEK(engine->is_armed);
}

void emb_engine_on_doorbell(struct qp *qp)
{
    struct engine *engine = qp->engine;
    emb_lock(&engine->lock);
    heat(engine, qp);
    watch(engine, false);
    if (!is_polled(engine))
        emb_qp_advance(qp);
    emb_unlock(&engine->lock);

    /* An XRC target has no completion queue of its own. It joins that of the queue it feeds. */
    if (engine == &background && qp->verbs.qp_type == IBV_QPT_XRC_RECV) {
        struct srq *srq = emb_xrc_find(qp->xrcd, qp->responder.srq_number);
        if (srq)
            move(qp, &srq->cq->engine);
    }
}

static void heat_source(struct source *source)
{
    emb_engine_on_doorbell(OWNER(source, struct qp, source));
}

void emb_engine_heat_ready(struct engine *engine)
{
    emb_group_visit(&engine->traffic, heat_source);
}

void emb_engine_return_traffic(struct engine *engine)
{
    if (atomic_exchange(&engine->polls_to_return_traffic, 0))
        emb_source_expect(&engine->traffic, EPOLLIN);
}

/* Does the work of an engine that nobody polls. */
static enum need serve(struct engine *engine, uint64_t now_ns)
{
    bool moved = false;
    engine->polls += REPORT_DELAY_POLLS;
    unsigned hot_count = PEEK(engine->hot_count);
    for (unsigned left = hot_count; left; left--)
        moved |= visit_next(engine, hot_count);
    if (engine->moved_bulk)
        engine->linger_until_ns = emb_now_ns() + LINGER_NS;
    engine->moved_bulk = false;
    bool may_spin = charge_spin_budget(engine, now_ns);
    if (is_polled(engine))
        return NEEDS_SLOW_TICKS;
    if (may_spin || now_ns < engine->linger_until_ns)
        return moved ? NEEDS_WORK : NEEDS_SPINNING;
    return cool_all(engine) ? NEEDS_WORK : NEEDS_TICKS;
}

static enum need progress(struct engine *engine, uint64_t now_ns, bool is_tick)
{
    if (!engine->is_watched)
        return NEEDS_NOTHING;
    if (is_tick && PEEK(engine->ticks_to_takeover) > 0)
        engine->ticks_to_takeover--;
    /* The lock stays untouched while a poller is at work. */
    if (is_polled(engine) && PEEK(engine->hot_count) > 0)
        return NEEDS_SLOW_TICKS;
    emb_lock(&engine->lock);
    emb_engine_return_traffic(engine);
    enum need need = serve(engine, now_ns);
    if (PEEK(engine->hot_count) == 0) {
        engine->is_watched = false;
        need = NEEDS_NOTHING;
    }
    emb_unlock(&engine->lock);
    return need;
}

enum need emb_engines_progress(uint64_t now_ns, bool is_tick)
{
    enum need most = NEEDS_NOTHING;
    LIST_EACH(item, &engines)
    {
        enum need need = progress(OWNER(item, struct engine, node), now_ns, is_tick);
        most = MAX(most, need);
    }
    return most;
}

void emb_engines_quiesce(void)
{
    LIST_EACH(item, &engines)
    {
        struct lock *lock = &OWNER(item, struct engine, node)->lock;
        emb_lock(lock);
        emb_unlock(lock);
    }
}
