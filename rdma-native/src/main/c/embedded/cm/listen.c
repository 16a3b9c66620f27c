#include "embedded/cm/cm.h"

#include "embedded/device/settings.h"

#include <unistd.h>

enum {
    /* For each listener: clients whose request is not in yet. One more drops the oldest. */
    MAX_AWAITING_REQUEST = 256,
    ACCEPT_BATCH = 32,
};

static bool is_v6(int fd)
{
    int family = 0;
    socklen_t bytes = sizeof family;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &bytes);
    return family == AF_INET6;
}

/* A wildcard socket must learn which of its addresses each lookup was sent to. */
static int listen_for_lookups(struct id *listener)
{
    int fd = listener->socket.fd;
    return is_v6(fd) ? emb_socket_set(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                     : emb_socket_set(fd, IPPROTO_IP, IP_PKTINFO, 1);
}

int emb_listen(struct rdma_cm_id *verbs, int backlog)
{
    /* The kernel's manager has clients beyond the backlog try again, so none is turned away. */
    (void)backlog;
    struct id *id = id_of(verbs);
    struct sockaddr_in any = {.sin_family = AF_INET};
    int status = id->state == ID_IDLE ? emb_bind_addr(verbs, (struct sockaddr *)&any) : 0;
    if (status || id->state == ID_LISTENING)
        return status;
    if (id->state != ID_BOUND)
        return -EINVAL;
    status = emb_spare_reserve(id);
    if (status)
        return status;
    if (verbs->ps == RDMA_PS_UDP) {
        status = listen_for_lookups(id);
    } else {
        emb_socket_set(id->socket.fd, SOL_SOCKET, SO_REUSEADDR, 1);
        status = listen(id->socket.fd, SOMAXCONN) < 0 ? -errno : 0;
    }
    if (status)
        return status;
    id->state = ID_LISTENING;
    emb_source_expect(&id->socket, EPOLLIN);
    return 0;
}

struct id *emb_listener_new_id(struct id *listener, int fd)
{
    struct id *id = emb_id_new(listener->verbs.channel, listener->verbs.context, listener->verbs.ps,
                               listener->on_ready);
    if (!id) {
        struct handshake refusal = emb_handshake_new(HANDSHAKE_REJECT);
        refusal.reject_reason = NO_RESOURCES;
        if (listener->verbs.ps == RDMA_PS_TCP)
            emb_handshake_send_last(fd, &refusal);
        close(fd);
        return NULL;
    }
    if (emb_source_open(&id->socket, fd, id->on_ready)) {
        emb_id_free(id);
        return NULL;
    }
    id->state = ID_AWAITS_REQUEST;
    return id;
}

void emb_listener_announce(struct id *listener, struct id *id)
{
    emb_timer_stop(&id->timer);
    emb_id_set_device(id);
    emb_id_set_pending(id, &listener->awaiting_answer);
    id->state = ID_AWAITS_ANSWER;
    if (listener->awaiting_answer.count > MAX_AWAITING_ANSWER ||
        emb_id_raise(id, RDMA_CM_EVENT_CONNECT_REQUEST, id->shortage, &id->request)) {
        emb_id_refuse(id, NO_RESOURCES, NULL, 0);
        emb_id_free(id);
    }
}

void emb_listener_read_request(struct id *id)
{
    int status = emb_handshake_read(id->socket.fd, &id->incoming, &id->incoming_bytes);
    if (status == -EAGAIN)
        return;
    if (status == -EPROTONOSUPPORT)
        emb_id_refuse(id, REFUSED, NULL, 0);
    if (status || id->incoming.kind != HANDSHAKE_REQUEST) {
        emb_id_free(id);
        return;
    }
    id->request = id->incoming;
    id->shortage = emb_spare_reserve(id);
    emb_listener_announce(OWNER(id->pending, struct id, awaiting_request), id);
}

static void on_request_timeout(struct timer *timer)
{
    emb_id_free(OWNER(timer, struct id, timer));
}

/* Returns 0 or -errno. Without the memory for an id, it rejects the client and gives NULL. */
static int accept_client(struct id *listener, struct id **id)
{
    struct sockaddr_storage client;
    socklen_t bytes = sizeof client;
    int fd = accept4(listener->socket.fd, (struct sockaddr *)&client, &bytes,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);
    *id = NULL;
    if (fd < 0)
        return -errno;
    *id = emb_listener_new_id(listener, fd);
    if (*id) {
        emb_address_copy(target_of(*id), &client);
        emb_socket_name(fd, source_of(*id));
    }
    return 0;
}

static void await_request(struct id *listener, struct id *id)
{
    emb_id_set_pending(id, &listener->awaiting_request);
    emb_timer_start(&id->timer, emb_setting(HANDSHAKE_TIMEOUT_MS), on_request_timeout);
    emb_source_expect(&id->socket, EPOLLIN);
    emb_listener_read_request(id);
    if (listener->awaiting_request.count > MAX_AWAITING_REQUEST)
        emb_id_free(OWNER(listener->awaiting_request.ids.next, struct id, pending_node));
}

/* It does not wait for the request, or a silent client would hold up the refusals behind it. */
static void announce_on_spare(struct id *listener, int shortage)
{
    struct id *id;
    accept_client(listener, &id);
    emb_spare_hand_over(listener, id);
    if (id) {
        id->shortage = shortage;
        id->request = emb_handshake_new(HANDSHAKE_REQUEST);
        emb_listener_announce(listener, id);
    }
}

void emb_listener_accept(struct id *listener)
{
    int taken = 0, status;
    struct id *id;
    while (taken < ACCEPT_BATCH && (status = accept_client(listener, &id)) == 0) {
        taken++;
        if (id)
            await_request(listener, id);
    }
    /* Only the first try is known to have a client. If more wait, the socket is ready again. */
    if (taken || status == -EAGAIN || status == -ECONNABORTED)
        return;
    if (emb_lacks_descriptors(status) && emb_spare_release(listener))
        announce_on_spare(listener, status);
    else
        emb_listener_pause(listener); /* The socket stays readable, and would be spun on. */
}
