#include "embedded/cm/cm.h"

#include "embedded/device/settings.h"

#include <fcntl.h>
#include <string.h>

enum { RESEND_MS = 500, RECEIVE_BATCH = 32 };

/* Room for the local address of a datagram, in either family. */
union packet_info {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

static bool is_v6(int fd)
{
    int family = 0;
    socklen_t bytes = sizeof family;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &bytes);
    return family == AF_INET6;
}

int emb_service_listen(struct id *listener)
{
    int fd = listener->socket.fd;
    return is_v6(fd) ? emb_socket_set(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                     : emb_socket_set(fd, IPPROTO_IP, IP_PKTINFO, 1);
}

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

/* The answer must leave from the address that was asked, which a wildcard socket does not know. */
int emb_service_answer(struct id *id, const struct handshake *answer)
{
    struct handshake message = *answer;
    message.qkey = RDMA_UDP_QKEY;
    union packet_info info = {0};
    union ibv_gid local = emb_address_gid(source_of(id));
    struct in6_pktinfo six = {0};
    struct in_pktinfo four = {0};
    memcpy(&six.ipi6_addr, &local, sizeof six.ipi6_addr);
    memcpy(&four.ipi_spec_dst, local.raw + 12, sizeof four.ipi_spec_dst);
    bool is_six = source_of(id)->ss_family == AF_INET6;
    size_t info_bytes = is_six ? sizeof six : sizeof four;
    info.header.cmsg_len = CMSG_LEN(info_bytes);
    info.header.cmsg_level = is_six ? IPPROTO_IPV6 : IPPROTO_IP;
    info.header.cmsg_type = is_six ? IPV6_PKTINFO : IP_PKTINFO;
    memcpy(CMSG_DATA(&info.header), is_six ? (void *)&six : (void *)&four, info_bytes);
    struct msghdr datagram = {
        .msg_name = target_of(id),
        .msg_namelen = emb_address_bytes(target_of(id)),
        .msg_iov = &(struct iovec){&message, sizeof message},
        .msg_iovlen = 1,
        .msg_control = &info,
        .msg_controllen = CMSG_SPACE(info_bytes),
    };
    int status = sendmsg(id->socket.fd, &datagram, MSG_NOSIGNAL) < 0 ? -errno : 0;
    emb_id_close(id);
    id->state = status ? ID_FAILED : ID_ESTABLISHED;
    return status;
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
