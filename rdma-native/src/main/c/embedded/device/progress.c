#include "embedded/device/progress.h"

#include "embedded/base/lock.h"
#include "embedded/base/numbers.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A tick may take the core of a poller that spins, so ticks are slow while pollers do the work. */
enum { TICK_MS = 2, SLOW_TICK_MS = 8, TIMER_SCAN_MS = 100, EVENT_BATCH = 64, SLICE_NS = 100000 };

static int epoll_fd = -1;
static pthread_t thread;
static progress_task *thread_task;
static bool is_stopping;
static struct source waker = {.fd = -1};
static struct source alarm_clock = {.fd = -1};
static struct numbers sources;
static struct node timers = {&timers, &timers};

static int control(struct source *source, int operation, uint32_t events)
{
    /* epoll always reports a hang-up. One shot keeps that from repeating. */
    struct epoll_event event = {.events = events ? events : EPOLLONESHOT,
                                .data.u32 = source->number};
    return epoll_ctl(source->epoll_fd, operation, source->fd, &event) < 0 ? -errno : 0;
}

int emb_source_open(struct source *source, int fd, void (*ready)(struct source *source))
{
    *source = (struct source){
        .fd = fd, .number = emb_number_take(&sources), .ready = ready, .epoll_fd = epoll_fd};
    if (!source->number) {
        close(fd);
        return -ENOMEM;
    }
    emb_number_set(&sources, source->number, source);
    int status = control(source, EPOLL_CTL_ADD, 0);
    if (status)
        emb_source_close(source);
    return status;
}

void emb_source_expect(struct source *source, uint32_t events)
{
    if (source->number)
        control(source, EPOLL_CTL_MOD, source->events = events);
}

int emb_source_withdraw(struct source *source)
{
    int fd = source->fd;
    control(source, EPOLL_CTL_DEL, 0);
    emb_number_release(&sources, source->number);
    *source = (struct source){.fd = -1};
    return fd;
}

void emb_source_close(struct source *source)
{
    if (source->number)
        close(emb_source_withdraw(source));
}

static void call_ready(struct source *source)
{
    source->ready(source);
}

static void visit_all(const struct epoll_event *events, int count, void (*visit)(struct source *))
{
    for (int i = 0; i < count; i++) {
        struct source *source = emb_number_find(&sources, events[i].data.u32);
        if (source)
            visit(source);
    }
}

void emb_group_visit(struct source *group, void (*visit)(struct source *source))
{
    struct epoll_event events[EVENT_BATCH];
    visit_all(events, epoll_wait(group->fd, events, EVENT_BATCH, 0), visit);
}

void emb_group_dispatch(struct source *group)
{
    emb_group_visit(group, call_ready);
}

/* Opens a source that is reported whenever it is readable. `fd` may be a call's failure. */
static int open_readable(struct source *source, int fd, void (*ready)(struct source *source))
{
    int status = fd < 0 ? -errno : emb_source_open(source, fd, ready);
    emb_source_expect(source, EPOLLIN);
    return status;
}

int emb_group_open(struct source *group)
{
    return open_readable(group, epoll_create1(EPOLL_CLOEXEC), emb_group_dispatch);
}

int emb_source_move(struct source *source, const struct source *group)
{
    struct source moved = *source;
    moved.epoll_fd = group->number ? group->fd : epoll_fd;
    if (!source->number || moved.epoll_fd == source->epoll_fd)
        return 0;
    int status = control(&moved, EPOLL_CTL_ADD, moved.events);
    if (!status) {
        control(source, EPOLL_CTL_DEL, 0);
        source->epoll_fd = moved.epoll_fd;
    }
    return status;
}

void emb_timer_start(struct timer *timer, long delay_ms, void (*expired)(struct timer *timer))
{
    if (list_is_empty(&timers))
        emb_progress_wake();
    list_remove(&timer->node);
    timer->due_ns = emb_now_ns() + (uint64_t)delay_ms * NS_PER_MS;
    timer->expired = expired;
    list_append(&timers, &timer->node);
}

void emb_timer_stop(struct timer *timer)
{
    list_remove(&timer->node);
}

static void expire_timers(uint64_t now_ns)
{
    struct node due;
    list_init(&due);
    LIST_EACH(item, &timers)
    {
        if (OWNER(item, struct timer, node)->due_ns <= now_ns) {
            list_remove(item);
            list_append(&due, item);
        }
    }
    while (!list_is_empty(&due)) {
        struct timer *timer = OWNER(due.next, struct timer, node);
        emb_timer_stop(timer);
        timer->expired(timer);
    }
}

/*
 * From Linux 6.12 on, a short slice lets a waking thread in ahead of one that spins. It gives no
 * greater share of the processor, and older kernels ignore it.
 */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) == 0 && attr.policy == SCHED_OTHER) {
        attr.runtime_ns = SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static bool is_due(uint64_t *due_ns, uint64_t now_ns, unsigned period_ms)
{
    if (now_ns < *due_ns)
        return false;
    *due_ns = now_ns + period_ms * NS_PER_MS;
    return true;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "verbflux-device");
    ask_for_short_slices();
    uint64_t tick_ns = 0;
    uint64_t scan_ns = 0;
    for (int timeout_ms = -1;;) {
        struct epoll_event events[EVENT_BATCH];
        int count = epoll_wait(epoll_fd, events, EVENT_BATCH, timeout_ms);
        emb_lock(&emb_device_lock);
        visit_all(events, count, call_ready);
        uint64_t now_ns = emb_now_ns();
        if (is_due(&scan_ns, now_ns, TIMER_SCAN_MS))
            expire_timers(now_ns);
        enum need need = thread_task(now_ns, is_due(&tick_ns, now_ns, SLOW_TICK_MS));
        if (need == NEEDS_NOTHING)
            timeout_ms = list_is_empty(&timers) ? -1 : TIMER_SCAN_MS;
        else if (need == NEEDS_SLOW_TICKS)
            timeout_ms = SLOW_TICK_MS;
        else
            timeout_ms = need == NEEDS_TICKS ? TICK_MS : 0;
        bool is_last_round = is_stopping;
        emb_unlock(&emb_device_lock);
        if (is_last_round)
            return unused;
        if (need == NEEDS_SPINNING)
            sched_yield();
    }
}

/* A timerfd is read as an eventfd is. */
static void on_wake(struct source *source)
{
    eventfd_t ignored;
    eventfd_read(source->fd, &ignored);
}

void emb_progress_wake(void)
{
    eventfd_write(waker.fd, 1);
}

void emb_progress_wake_later(void)
{
    struct itimerspec once = {.it_value.tv_nsec = SLOW_TICK_MS * NS_PER_MS};
    timerfd_settime(alarm_clock.fd, 0, &once, NULL);
}

/* The thread inherits a full mask, so that no signal meant for the application lands on it. */
static int spawn(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}

static void close_descriptors(void)
{
    emb_source_close(&waker);
    emb_source_close(&alarm_clock);
    close(epoll_fd);
    epoll_fd = -1;
}

int emb_progress_start(progress_task *task)
{
    if (epoll_fd >= 0)
        return 0;
    thread_task = task;
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0)
        return -errno;
    int status = open_readable(&waker, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), on_wake);
    if (!status)
        status = open_readable(
            &alarm_clock, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), on_wake);
    if (!status)
        status = spawn();
    if (status)
        close_descriptors();
    return status;
}

void emb_progress_stop(void)
{
    if (epoll_fd < 0)
        return;
    is_stopping = true;
    emb_progress_wake();
    emb_unlock(&emb_device_lock);
    pthread_join(thread, NULL);
    emb_lock(&emb_device_lock);
    is_stopping = false;
    close_descriptors();
}
