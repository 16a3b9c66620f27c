#include "cm.h"

#include "settings.h"

#include <unistd.h>

enum {
    /* For each listener: callers whose request is not in yet. One more pushes out the oldest. */
    MAX_SILENT = 256,
    ACCEPT_BATCH = 32,
    ACCEPT_PAUSE_MS = 100,
};

int emb_listen(struct rdma_cm_id *verbs, int backlog)
{
    /* The kernel's manager has callers beyond the backlog try again, so none is turned away. */
    (void)backlog;
    struct id *id = id_of(verbs);
    struct sockaddr_in any = {.sin_family = AF_INET};
    int status = id->state == ID_IDLE ? emb_bind_addr(verbs, (struct sockaddr *)&any) : 0;
    if (status || id->state == ID_LISTENING)
        return status;
    if (id->state != ID_BOUND)
        return -EINVAL;
    if (verbs->ps == RDMA_PS_UDP) {
        status = emb_service_listen(id);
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

struct id *emb_listener_spawn(struct id *listener, int fd)
{
    struct rdma_cm_id *verbs;
    if (emb_create_id(listener->verbs.channel, listener->verbs.context, listener->verbs.ps,
                      &verbs)) {
        close(fd);
        return NULL;
    }
    struct id *id = id_of(verbs);
    if (emb_source_open(&id->socket, fd, emb_id_on_ready)) {
        emb_id_free(id);
        return NULL;
    }
    id->state = ID_AWAITS_REQUEST;
    return id;
}

void emb_listener_announce(struct id *listener, struct id *id)
{
    emb_timer_stop(&id->timer);
    emb_id_place(id);
    emb_id_enter_brood(id, &listener->unanswered);
    id->state = ID_AWAITS_ANSWER;
    if (listener->unanswered.count > MAX_UNANSWERED ||
        emb_id_raise(id, RDMA_CM_EVENT_CONNECT_REQUEST, 0, &id->request)) {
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
    emb_listener_announce(OWNER(id->brood, struct id, silent), id);
}

static void drop_silent(struct timer *timer)
{
    emb_id_free(OWNER(timer, struct id, timer));
}

static void resume(struct timer *timer)
{
    emb_source_expect(&OWNER(timer, struct id, timer)->socket, EPOLLIN);
}

static void greet(struct id *listener, int fd, const struct sockaddr_storage *caller)
{
    struct id *id = emb_listener_spawn(listener, fd);
    if (!id)
        return;
    emb_address_copy(target_of(id), caller);
    emb_socket_name(fd, source_of(id));
    emb_id_enter_brood(id, &listener->silent);
    emb_timer_start(&id->timer, emb_setting(HANDSHAKE_TIMEOUT_MS), drop_silent);
    emb_source_expect(&id->socket, EPOLLIN);
    emb_listener_read_request(id);
    if (listener->silent.count > MAX_SILENT)
        emb_id_free(OWNER(listener->silent.ids.next, struct id, sibling));
}

void emb_listener_accept(struct id *listener)
{
    for (int i = 0; i < ACCEPT_BATCH; i++) {
        struct sockaddr_storage caller;
        socklen_t bytes = sizeof caller;
        int fd = accept4(listener->socket.fd, (struct sockaddr *)&caller, &bytes,
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            greet(listener, fd, &caller);
            continue;
        }
        /* Out of descriptors or memory, the socket stays readable, and would be spun on. */
        if (errno != EAGAIN && errno != ECONNABORTED) {
            emb_source_expect(&listener->socket, 0);
            emb_timer_start(&listener->timer, ACCEPT_PAUSE_MS, resume);
        }
        return;
    }
}
