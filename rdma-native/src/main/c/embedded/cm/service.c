#include "embedded/cm/cm.h"

#include "embedded/device/settings.h"

#include <fcntl.h>
#include <string.h>

enum { RESEND_MS = 500, RECEIVE_BATCH = 32 };

static void conclude(struct id *id, enum rdma_cm_event_type type, int status,
                     const struct handshake *answer)
{
    emb_timer_stop(&id->timer);
    emb_source_expect(&id->socket, 0);
    id->state = status ? ID_FAILED : ID_ESTABLISHED;
    emb_id_raise(id, type, status, answer);
}

static void send_lookup(struct timer *timer)
{
    struct id *id = OWNER(timer, struct id, timer);
    if (id->lookups_left-- == 0)
        conclude(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT, NULL);
    else if (emb_handshake_send(id->socket.fd, &id->request) == -ECONNREFUSED)
        conclude(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_UNSUPPORTED, NULL);
    else
        emb_timer_start(timer, RESEND_MS, send_lookup);
}

int emb_service_look_up(struct id *id)
{
    int status = emb_socket_connect(id->socket.fd, target_of(id));
    if (status)
        return status;
    id->state = ID_AWAITS_REPLY;
    id->lookups_left =
        1 + (unsigned)(REPLY_TIMEOUTS * emb_setting(HANDSHAKE_TIMEOUT_MS) / RESEND_MS);
    emb_source_expect(&id->socket, EPOLLIN);
    send_lookup(&id->timer);
    return 0;
}

static void read_answer(struct id *id)
{
    struct handshake *answer = &id->incoming;
    ssize_t got = recv(id->socket.fd, answer, sizeof *answer, 0);
    if (got < 0) {
        if (errno != EAGAIN && errno != EINTR)
            conclude(id, RDMA_CM_EVENT_UNREACHABLE,
                     errno == ECONNREFUSED ? LOOKUP_UNSUPPORTED : -errno, NULL);
        return;
    }
    int status = emb_handshake_check(answer, (size_t)got);
    if (!status && answer->kind == HANDSHAKE_REPLY)
        conclude(id, RDMA_CM_EVENT_ESTABLISHED, 0, answer);
    else if (!status && answer->kind == HANDSHAKE_REJECT)
        conclude(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_REFUSED, answer);
    else
        conclude(id, RDMA_CM_EVENT_UNREACHABLE, status == -EPROTONOSUPPORT ? status : -EPROTO,
                 NULL);
}

static struct sockaddr_storage local_address(struct id *listener, struct cmsghdr *info)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    if (!info)
        return *source_of(listener);
    if (info->cmsg_level == IPPROTO_IPV6)
        memcpy(&gid, CMSG_DATA(info) + offsetof(struct in6_pktinfo, ipi6_addr), sizeof gid);
    else
        memcpy(gid.raw + 12, CMSG_DATA(info) + offsetof(struct in_pktinfo, ipi_spec_dst),
               sizeof(struct in_addr));
    return emb_address_from_gid(&gid, emb_address_port(source_of(listener)));
}

static bool is_repeat(struct id *listener, const struct handshake *request)
{
    LIST_EACH(item, &listener->awaiting_answer.ids)
    {
        if (OWNER(item, struct id, pending_node)->request.first_stamp == request->first_stamp)
            return true;
    }
    return false;
}

static bool read_lookup(struct id *listener)
{
    struct handshake request;
    struct sockaddr_storage client;
    union packet_info info;
    struct msghdr datagram = {
        .msg_name = &client,
        .msg_namelen = sizeof client,
        .msg_iov = &(struct iovec){&request, sizeof request},
        .msg_iovlen = 1,
        .msg_control = &info,
        .msg_controllen = sizeof info,
    };
    ssize_t got = recvmsg(listener->socket.fd, &datagram, 0);
    if (got < 0)
        return false;
    if (emb_handshake_check(&request, (size_t)got) || request.kind != HANDSHAKE_REQUEST ||
        is_repeat(listener, &request))
        return true;
    int fd = fcntl(listener->socket.fd, F_DUPFD_CLOEXEC, 0);
    /* An answer needs its descriptor only briefly, so the spare serves as well as any. */
    bool uses_spare = fd < 0 && emb_spare_release(listener);
    if (uses_spare)
        fd = fcntl(listener->socket.fd, F_DUPFD_CLOEXEC, 0);
    struct id *id = fd < 0 ? NULL : emb_listener_new_id(listener, fd);
    if (uses_spare)
        emb_spare_hand_over(listener, id);
    else if (fd < 0)
        emb_listener_pause(listener);
    if (id) {
        id->request = request;
        *source_of(id) = local_address(listener, CMSG_FIRSTHDR(&datagram));
        emb_address_copy(target_of(id), &client);
        emb_listener_announce(listener, id);
    }
    return fd >= 0 && !uses_spare;
}

void emb_service_on_ready(struct id *id)
{
    if (id->state == ID_AWAITS_REPLY)
        read_answer(id);
    for (int i = 0; id->state == ID_LISTENING && i < RECEIVE_BATCH && read_lookup(id); i++)
        continue;
}
