/* A listener whose process has no descriptor left still answers each client. */
#include "embedded/cm/cm.h"
#include "loops.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 64, CLIENTS = 4 };

static void release_fd(void *fd)
{
    close((int)(intptr_t)fd);
}

static void take_all_descriptors(void)
{
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = LIMIT;
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
    for (int fd; (fd = dup(STDOUT_FILENO)) >= 0;)
        test_defer(release_fd, (void *)(intptr_t)fd);
}

/* The clients send nothing, and the listener ends while the last one holds its spare. */
TEST(each_request_names_the_shortage_and_can_only_be_rejected)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    int clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
    take_all_descriptors();
    for (int i = 0; i < CLIENTS; i++)
        CHECK_OK(connect(clients[i], &listener->route.addr.src_addr, sizeof(struct sockaddr_in)));

    for (int i = 0; i < CLIENTS; i++) {
        struct rdma_cm_event *event;
        struct pollfd ready = {.fd = listener->channel->fd, .events = POLLIN};
        CHECK_EQ(poll(&ready, 1, PATIENCE_MS), 1);
        CHECK_OK(verbs->get_cm_event(listener->channel, &event));
        struct rdma_cm_id *id = event->id;
        CHECK_EQ(event->event, RDMA_CM_EVENT_CONNECT_REQUEST);
        CHECK_EQ(event->status, -EMFILE);
        CHECK_OK(verbs->ack_cm_event(event));
        if (i == CLIENTS - 1)
            test_release(listener);
        CHECK_EQ(verbs->accept(id, NULL), -EMFILE);
        CHECK_OK(verbs->reject(id, "full", 4));
        CHECK_OK(verbs->destroy_id(id));

        struct handshake answer;
        CHECK_EQ(recv(clients[i], &answer, sizeof answer, MSG_WAITALL), sizeof answer);
        CHECK_EQ(answer.kind, HANDSHAKE_REJECT);
        CHECK_OK(memcmp(answer.private_data, "full", 4));
    }
}
