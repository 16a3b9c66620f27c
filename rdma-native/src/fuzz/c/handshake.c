/*
 * The connection manager's messages, to a listener or a client of this process over loopback: on
 * TCP for a connection, and on UDP for the lookup of a datagram queue pair.
 *
 * An event that reports a message needs a whole and valid one of the right kind, and carries its
 * private data. Only valid rings are mapped. Whatever comes, a client learns the outcome, and
 * nothing is left behind.
 */
#include "driver.h"
#include "embedded/cm/cm.h"
#include "embedded/queue/qp.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_MESSAGES = 4, LONGEST_TIMEOUT_MS = 3600000, MAX_ROUNDS = 1000 };

struct fixture {
    struct input *input;
    enum rdma_port_space space;
    struct rdma_event_channel *events;
    /* The socket of the peer, which is this program. */
    int fd;
    bool is_client;
    /* The name is always one that this program holds. */
    struct ticket ticket;
    struct handshake sent[MAX_MESSAGES];
    unsigned sent_whole;
    unsigned outcomes;
    bool has_offered_sound_rings;
};

static const struct handshake *find_sent(const struct fixture *fixture, enum handshake_kind kind,
                                         const struct rdma_conn_param *param)
{
    struct handshake valid = emb_handshake_new(kind);
    for (unsigned i = 0; i < fixture->sent_whole; i++) {
        const struct handshake *sent = &fixture->sent[i];
        if (memcmp(sent, &valid, offsetof(struct handshake, qp_type)) == 0 &&
            (!param->private_data ||
             memcmp(sent->private_data, param->private_data, param->private_data_len) == 0))
            return sent;
    }
    return NULL;
}

static void release_id(void *id)
{
    CHECK_OK(verbs->destroy_id(id));
}

static void answer(struct fixture *fixture, struct rdma_cm_id *id)
{
    test_defer(release_id, id);
    struct rdma_conn_param param = usual_param();
    unsigned choice = choose(fixture->input, 8);
    if (choice < 6) {
        if (choice < 5)
            new_end(id, (struct end_options){.queue_depth = 1});
        int status = verbs->accept(id, choice % 2 ? &param : NULL);
        CHECK(status == 0 || status == -EINVAL || status == -ECONNREFUSED);
    } else if (choice == 6) {
        verbs->reject(id, "no", 2);
    }
}

static void react(struct fixture *fixture, unsigned elapsed_ms)
{
    driver_step(elapsed_ms);
    for (struct rdma_cm_event *event; verbs->get_cm_event(fixture->events, &event) == 0;) {
        struct rdma_cm_event copy = *event;
        const struct rdma_conn_param *param = &event->param.conn;
        CHECK_GE(MAX_PRIVATE_BYTES, param->private_data_len);
        if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST)
            CHECK(find_sent(fixture, HANDSHAKE_REQUEST, param));
        else if (copy.event == RDMA_CM_EVENT_ESTABLISHED)
            CHECK(
                find_sent(fixture, fixture->is_client ? HANDSHAKE_REPLY : HANDSHAKE_READY, param));
        else if (param->private_data)
            CHECK(find_sent(fixture, HANDSHAKE_REJECT, param));
        fixture->outcomes += copy.event != RDMA_CM_EVENT_DISCONNECTED;
        CHECK_OK(verbs->ack_cm_event(event));
        if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST)
            answer(fixture, copy.id);
    }
}

/* A valid message of the kind that is due, with any of its bytes changed. */
static struct handshake take_message(struct fixture *fixture, enum handshake_kind due)
{
    struct handshake message = emb_handshake_new(due);
    message.qp_type = IBV_QPT_RC;
    message.ticket = fixture->ticket;
    message.shares_memory = (uint8_t)choose(fixture->input, 2);
    for (unsigned changes = choose(fixture->input, 16); changes; changes--) {
        unsigned offset = choose(fixture->input, sizeof message);
        ((uint8_t *)&message)[offset] ^= (uint8_t)take(fixture->input, 1);
    }
    memcpy(message.ticket.name, fixture->ticket.name, TICKET_BYTES);
    return message;
}

static void exchange_messages(struct fixture *fixture)
{
    for (unsigned i = 0; i < MAX_MESSAGES && fixture->input->left; i++) {
        bool is_first = i == 0 || fixture->space == RDMA_PS_UDP;
        struct handshake message = take_message(fixture, fixture->is_client ? HANDSHAKE_REPLY
                                                         : is_first         ? HANDSHAKE_REQUEST
                                                                            : HANDSHAKE_READY);
        size_t head = choose(fixture->input, 4) == 3 ? choose(fixture->input, sizeof message) : 0;
        if (head) {
            send(fixture->fd, &message, head, MSG_NOSIGNAL);
            react(fixture, 0);
            if (is_rare(fixture->input))
                return;
        }
        /* On UDP the rest is a message of its own, and too short. */
        if (!head || fixture->space == RDMA_PS_TCP)
            fixture->sent[fixture->sent_whole++] = message;
        send(fixture->fd, (char *)&message + head, sizeof message - head, MSG_NOSIGNAL);
        react(fixture, 0);
        react(fixture, is_rare(fixture->input) ? LONGEST_TIMEOUT_MS : 0);
    }
}

static int new_socket(const struct fixture *fixture)
{
    bool is_tcp = fixture->space == RDMA_PS_TCP;
    int fd = driver_own(socket(AF_INET, is_tcp ? SOCK_STREAM : SOCK_DGRAM, 0));
    if (is_tcp) {
        /* A reset at the end leaves no port in TIME_WAIT, of which there would soon be none. */
        CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                            sizeof(struct linger)));
        CHECK_OK(emb_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1));
    }
    return fd;
}

static void call_listener(struct fixture *fixture)
{
    struct rdma_cm_id *listener = new_listener(fixture->space, &test_address);
    fixture->events = listener->channel;
    int rendezvous = driver_own(emb_rendezvous_open(&fixture->ticket));
    if (is_rare(fixture->input))
        CHECK_OK(shutdown(rendezvous, SHUT_RDWR));
    fixture->fd = new_socket(fixture);
    CHECK_OK(connect(fixture->fd, &listener->route.addr.src_addr, sizeof(struct sockaddr_in)));
    exchange_messages(fixture);
}

enum flaw { NO_FLAW, WRONG_SECRET, SHORT_SECRET, SHORT_FILE, UNSEALED, NO_FILE, TWO_FILES, FLAWS };

static void offer_rings(struct fixture *fixture, const struct id *client, enum flaw flaw)
{
    int file = driver_own(memfd_create("fuzz", MFD_ALLOW_SEALING));
    CHECK_OK(ftruncate(file, flaw == SHORT_FILE ? RING_CONTROL_BYTES : RING_FILE_BYTES));
    CHECK_OK(fcntl(file, F_ADD_SEALS,
                   F_SEAL_SEAL | F_SEAL_GROW | (flaw == UNSEALED ? 0 : F_SEAL_SHRINK)));
    struct ticket ticket = client->request.ticket;
    ticket.secret[0] ^= flaw == WRONG_SECRET;
    int files[] = {file, file};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof files)] = {0};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    rights->cmsg_len = CMSG_LEN(flaw == TWO_FILES ? sizeof files : sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), files, sizeof files);
    struct msghdr fd_message = {
        .msg_iov = &(struct iovec){ticket.secret, TICKET_BYTES - (flaw == SHORT_SECRET)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = flaw == NO_FILE ? 0 : sizeof control,
    };
    struct sockaddr_un name;
    socklen_t length = sizeof name;
    int fd = driver_own(socket(AF_UNIX, SOCK_STREAM, 0));
    CHECK_OK(getsockname(client->rendezvous, (struct sockaddr *)&name, &length));
    CHECK_OK(connect(fd, (struct sockaddr *)&name, length));
    CHECK_LT(0, sendmsg(fd, &fd_message, 0));
    fixture->has_offered_sound_rings |= flaw == NO_FLAW;
}

static void answer_client(struct fixture *fixture)
{
    struct sockaddr_storage address = test_address;
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof(struct sockaddr_in);
    bool is_tcp = fixture->space == RDMA_PS_TCP;
    fixture->fd = new_socket(fixture);
    CHECK_OK(bind(fixture->fd, name, length));
    CHECK_OK(getsockname(fixture->fd, name, &length));
    CHECK(!is_tcp || listen(fixture->fd, 1) == 0);
    struct end client =
        new_client(fixture->space, &address, (struct end_options){.queue_depth = 1});
    fixture->events = client.id->channel;
    struct rdma_conn_param param = usual_param();
    CHECK_OK(verbs->connect(client.id, &param));
    if (is_tcp) {
        fixture->fd = driver_own(accept(fixture->fd, NULL, NULL));
        for (unsigned n = choose(fixture->input, 4); n && id_of(client.id)->rendezvous >= 0; n--)
            offer_rings(fixture, id_of(client.id), choose(fixture->input, FLAWS));
    } else {
        CHECK_OK(recvfrom(fixture->fd, NULL, 0, 0, name, &length));
        CHECK_OK(connect(fixture->fd, name, length));
    }
    exchange_messages(fixture);
    for (int round = 0; round < MAX_ROUNDS && !fixture->outcomes; round++)
        react(fixture, LONGEST_TIMEOUT_MS);
    CHECK_EQ(fixture->outcomes, 1);
    CHECK(fixture->has_offered_sound_rings || !qp_of(client.id->qp)->mapping);
}

void fuzz(struct input *input)
{
    struct fixture fixture = {.input = input, .is_client = choose(input, 2)};
    fixture.space = choose(input, 4) == 3 ? RDMA_PS_UDP : RDMA_PS_TCP;
    CHECK_OK(vf_embedded_set("wire_tcp", is_rare(input)));
    CHECK_OK(vf_embedded_set("handshake_timeout_ms", 200));
    (fixture.is_client ? answer_client : call_listener)(&fixture);
    if (fixture.space == RDMA_PS_TCP && choose(input, 2)) {
        test_release((void *)(intptr_t)fixture.fd);
        react(&fixture, 0);
    }
}
