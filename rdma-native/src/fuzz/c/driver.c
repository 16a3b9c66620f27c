#include "driver.h"

#include <poll.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static void *(*device_loop)(void *);
static jmp_buf round_end;
static bool has_waited;
static uint64_t now_ms = 1;

int driver_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*body)(void *),
                          void *argument)
{
    (void)attr, (void)argument;
    *thread = 0;
    device_loop = body;
    return 0;
}

/* The loop holds no lock while it waits, so that is where to leave it. */
int driver_epoll_wait(int fd, struct epoll_event *events, int max, int timeout_ms)
{
    (void)timeout_ms;
    if (has_waited)
        longjmp(round_end, 1);
    has_waited = true;
    return epoll_wait(fd, events, max, 0);
}

int driver_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){(time_t)(now_ms / 1000), (long)(now_ms % 1000 * 1000000)};
    return 0;
}

/* libFuzzer saves the input on an abort. */
void driver_exit(int status)
{
    (void)status;
    fflush(stdout);
    abort();
}

void driver_step(unsigned elapsed_ms)
{
    now_ms += elapsed_ms;
    has_waited = false;
    if (!setjmp(round_end))
        device_loop(NULL);
}

static void release_fd(void *fd)
{
    CHECK_OK(close((int)(intptr_t)fd));
}

int driver_own(int fd)
{
    CHECK_GE(fd, 0);
    test_defer(release_fd, (void *)(intptr_t)fd);
    return fd;
}

/* One bit for each of the lowest descriptors, which are the ones that get used. */
static uint64_t open_descriptors(void)
{
    enum { COUNT = 32 };
    struct pollfd watched[COUNT];
    for (int fd = 0; fd < COUNT; fd++)
        watched[fd] = (struct pollfd){.fd = fd};
    while (poll(watched, COUNT, 0) < 0)
        CHECK_EQ(errno, EINTR);
    uint64_t open = 0;
    for (int fd = 0; fd < COUNT; fd++)
        open |= (uint64_t) !(watched[fd].revents & POLLNVAL) << fd;
    return open;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    if (!verbs) {
        verbs = vf_embedded_verbs();
        parse_ip("127.0.0.1", &test_address);
        test_device();
    }
    uint64_t descriptors = open_descriptors();
    fuzz(&(struct input){bytes, count});
    test_release_all();
    long objects;
    CHECK_OK(vf_embedded_get("live_objects", &objects));
    CHECK_EQ(objects, 0);
    CHECK_EQ(open_descriptors(), descriptors);
    return 0;
}
