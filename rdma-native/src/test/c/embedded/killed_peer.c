/* What a process published before it was killed arrives ahead of the disconnect. */
#include "loops.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MESSAGES = 32, MESSAGE_BYTES = 1000, MAX_DESCRIPTORS = 256 };

static bool holds_tcp_output(int fd)
{
    struct sockaddr_storage own;
    socklen_t length = sizeof own;
    int bytes = 0;
    return getsockname(fd, (struct sockaddr *)&own, &length) == 0 && own.ss_family != AF_UNIX &&
           ioctl(fd, TIOCOUTQ, &bytes) == 0 && bytes > 0;
}

/* On TCP, published means that it has left this socket. A process that dies with unread input
 * resets its connections, and the kernel drops what it had yet to send. */
static void await_publication(void)
{
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
        while (holds_tcp_output(fd))
            usleep(100);
}

static void send_and_die(int from_receiver, bool stops_first)
{
    struct sockaddr_storage target;
    CHECK_EQ(read(from_receiver, &target, sizeof target), sizeof target);
    struct end end = new_loop_client(&target);
    expect_cm_event(end.id->channel, RDMA_CM_EVENT_ESTABLISHED);
    fill_pattern(end.mr->addr, MESSAGE_BYTES, 9);
    if (stops_first)
        raise(SIGSTOP);
    for (uint64_t i = 0; i < MESSAGES; i++)
        submit_send(&end, i, part_of(end.mr, 0, MESSAGE_BYTES));
    await_publication();
    raise(SIGKILL);
}

static void receive_all_and_exit(int to_sender)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    CHECK_EQ(write(to_sender, &listener->route.addr.src_storage, sizeof test_address),
             sizeof test_address);
    struct end end =
        new_loop_end(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    for (uint64_t i = 0; i <= MESSAGES; i++)
        submit_receive(&end, i, part_of(end.mr, 0, MESSAGE_BYTES));
    CHECK_OK(verbs->accept(end.id, NULL));
    expect_cm_event(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    expect_cm_event(listener->channel, RDMA_CM_EVENT_DISCONNECTED);
    for (uint64_t i = 0; i < MESSAGES; i++)
        EXPECT_COMPLETION(end.recv_cq, i, IBV_WC_SUCCESS);
    EXPECT_COMPLETION(end.recv_cq, MESSAGES, IBV_WC_WR_FLUSH_ERR);
    CHECK(has_pattern(end.mr->addr, MESSAGE_BYTES, 9));
    test_release_all();
    exit(EXIT_SUCCESS);
}

/* The child ends with the test, even if it is stopped. */
static pid_t fork_child(void)
{
    pid_t child = fork();
    CHECK_GE(child, 0);
    if (child == 0)
        CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    return child;
}

/* Returns the status once the child has stopped or ended. */
static int await_change(pid_t child)
{
    int status;
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    return status;
}

static void expect_all_before_the_disconnect(bool freezes_receiver)
{
    int ends[2];
    CHECK_OK(pipe(ends));
    pid_t sender = fork_child();
    if (sender == 0)
        send_and_die(ends[0], freezes_receiver);
    pid_t receiver = fork_child();
    if (receiver == 0)
        receive_all_and_exit(ends[1]);
    if (freezes_receiver) {
        CHECK(WIFSTOPPED(await_change(sender)));
        CHECK_OK(kill(receiver, SIGSTOP));
        CHECK(WIFSTOPPED(await_change(receiver)));
        CHECK_OK(kill(sender, SIGCONT));
    }
    CHECK(WIFSIGNALED(await_change(sender)));
    /* SIGCONT would cancel the SIGSTOP with which LeakSanitizer stops a process that exits. */
    if (freezes_receiver)
        CHECK_OK(kill(receiver, SIGCONT));
    CHECK_EQ(await_change(receiver), 0);
}

TEST_ON_BOTH_WIRES(a_running_receiver_gets_all_before_the_disconnect)
{
    expect_all_before_the_disconnect(false);
}

TEST_ON_BOTH_WIRES(a_receiver_that_finds_all_at_once_gets_it_before_the_disconnect)
{
    expect_all_before_the_disconnect(true);
}
