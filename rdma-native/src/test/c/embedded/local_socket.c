/* Processes other than the server, on the Unix socket where a client waits for its rings. */
#include "embedded/cm/cm.h"
#include "embedded/wire/ring.h"
#include "loops.h"

#include <sys/un.h>
#include <unistd.h>

/* Returns -1 if the backlog is full. */
static int connect_locally(const struct end *client)
{
    struct sockaddr_un name;
    socklen_t bytes = sizeof name;
    emb_lock(&emb_device_lock);
    int status = getsockname(id_of(client->id)->rendezvous, (struct sockaddr *)&name, &bytes);
    emb_unlock(&emb_device_lock);
    CHECK_OK(status);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&name, bytes) == 0)
        return fd;
    CHECK_EQ(errno, EAGAIN);
    close(fd);
    return -1;
}

/* Sends a wrong secret of the right length, with a descriptor. */
static void send_fd_message(int fd, int file)
{
    char secret[TICKET_BYTES] = {0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){secret, sizeof secret},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &file, sizeof file);
    CHECK_EQ(sendmsg(fd, &message, 0), sizeof secret);
}

static struct pair start_pair(void)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct pair pair = {.client = new_loop_client(&listener->route.addr.src_storage)};
    pair.server =
        new_loop_end(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    return pair;
}

static void expect_wire(struct pair *pair, enum vf_wire wire)
{
    establish_pair(pair, usual_param());
    CHECK_EQ(verbs->wire(pair->client.id), wire);
    CHECK_EQ(verbs->wire(pair->server.id), wire);
    expect_delivery(&pair->client, &pair->server);
}

TEST(silence_garbage_and_rings_without_the_secret_are_passed_over)
{
    struct pair pair = start_pair();
    void *mapping;
    int rings = emb_ring_create(&mapping), pipe_ends[2];
    CHECK_GE(rings, 0);
    CHECK_OK(pipe(pipe_ends));
    int silent = connect_locally(&pair.client);
    CHECK_EQ(write(connect_locally(&pair.client), "GET /\r\n", 7), 7);
    send_fd_message(connect_locally(&pair.client), rings);
    send_fd_message(connect_locally(&pair.client), pipe_ends[1]);
    close(pipe_ends[1]);

    expect_wire(&pair, VF_WIRE_SHARED_MEMORY);

    /* The client has kept neither the other's socket nor the descriptor that it was sent. */
    char byte;
    CHECK(readable_within(silent, PATIENCE_MS) && read(silent, &byte, 1) == 0);
    CHECK(readable_within(pipe_ends[0], PATIENCE_MS) && read(pipe_ends[0], &byte, 1) == 0);
    emb_ring_unmap(mapping);
}

TEST(a_full_backlog_on_the_local_socket_only_moves_that_connection_to_tcp)
{
    struct pair pair = start_pair();
    for (int connections = 0; connect_locally(&pair.client) >= 0; connections++)
        CHECK_LT(connections, 64);

    expect_wire(&pair, VF_WIRE_TCP);

    struct pair other = start_pair();
    expect_wire(&other, VF_WIRE_SHARED_MEMORY);
}
