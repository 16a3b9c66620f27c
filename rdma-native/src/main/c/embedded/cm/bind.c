#include "embedded/cm/cm.h"

#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

static void apply_type_of_service(struct id *id)
{
    if (!id->socket.number || !id->type_of_service)
        return;
    emb_socket_set(id->socket.fd, IPPROTO_IP, IP_TOS, id->type_of_service);
    emb_socket_set(id->socket.fd, IPPROTO_IPV6, IPV6_TCLASS, id->type_of_service);
}

int emb_set_option(struct rdma_cm_id *verbs, int level, int name, void *value, size_t length)
{
    struct id *id = id_of(verbs);
    int flag;
    if (level != RDMA_OPTION_ID)
        return -ENOSYS;
    switch (name) {
    case RDMA_OPTION_ID_TOS:
        if (length != sizeof(uint8_t))
            return -EINVAL;
        id->type_of_service = *(uint8_t *)value;
        apply_type_of_service(id);
        return 0;
    case RDMA_OPTION_ID_ACK_TIMEOUT:
        /* Neither wire loses anything, so there is nothing to time. */
        return length == sizeof(uint8_t) && verbs->ps == RDMA_PS_TCP ? 0 : -EINVAL;
    case RDMA_OPTION_ID_REUSEADDR:
    case RDMA_OPTION_ID_AFONLY:
        if (length != sizeof flag || id->state != ID_IDLE)
            return -EINVAL;
        memcpy(&flag, value, sizeof flag);
        *(name == RDMA_OPTION_ID_AFONLY ? &id->is_v6_only : &id->reuses_address) = flag;
        return 0;
    default:
        return -ENOSYS;
    }
}

static int bind_socket(struct id *id, struct sockaddr_storage address)
{
    bool is_tcp = id->verbs.ps == RDMA_PS_TCP;
    int fd = emb_socket(address.ss_family, is_tcp ? SOCK_STREAM : SOCK_DGRAM);
    int status = fd < 0 ? fd : emb_source_open(&id->socket, fd, id->on_ready);
    if (status)
        return status;
    if (address.ss_family == AF_INET6)
        emb_socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, id->is_v6_only);
    if (is_tcp) {
        emb_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        emb_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, emb_address_port(&address) != 0);
    }
    status = emb_socket_bind(fd, &address);
    if (status) {
        emb_source_close(&id->socket);
        return status;
    }
    /* The option was for getting past old connections. Left on, it lets a second id bind too. */
    if (is_tcp)
        emb_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, id->reuses_address);
    apply_type_of_service(id);
    *source_of(id) = address;
    id->state = ID_BOUND;
    return 0;
}

int emb_bind_addr(struct rdma_cm_id *verbs, struct sockaddr *address)
{
    struct id *id = id_of(verbs);
    struct sockaddr_storage copy;
    if (id->state != ID_IDLE || !address)
        return -EINVAL;
    int status = emb_address_copy(&copy, address);
    if (!status)
        status = bind_socket(id, copy);
    if (!status && !emb_address_is_wildcard(&copy))
        emb_id_set_device(id);
    return status;
}

/* Asks the routing table which address reaches the target. Connecting UDP sends nothing. */
static int find_source(const struct sockaddr_storage *target, struct sockaddr_storage *source)
{
    int fd = emb_socket(target->ss_family, SOCK_DGRAM);
    if (fd < 0)
        return fd;
    int status = emb_socket_connect(fd, target);
    if (!status)
        status = emb_socket_name(fd, source);
    close(fd);
    return status;
}

int emb_resolve_addr(struct rdma_cm_id *verbs, struct sockaddr *source, struct sockaddr *target,
                     int timeout_ms)
{
    (void)timeout_ms;
    struct id *id = id_of(verbs);
    struct sockaddr_storage to, routed;
    int status = target ? emb_address_copy(&to, target) : -EINVAL;
    if (!status && id->state == ID_IDLE && source && source->sa_family)
        status = emb_bind_addr(verbs, source);
    if (status)
        return status;
    if (id->state != ID_IDLE && (id->state != ID_BOUND || source_of(id)->ss_family != to.ss_family))
        return -EINVAL;

    status = find_source(&to, &routed);
    if (emb_is_shortage(status))
        return status;
    if (status)
        return emb_id_raise(id, RDMA_CM_EVENT_ADDR_ERROR, status, NULL);
    if (emb_address_is_wildcard(&to)) {
        emb_address_set_port(&routed, emb_address_port(&to));
        to = routed;
    }
    emb_address_set_port(&routed, emb_address_port(source_of(id)));
    if (id->state == ID_IDLE)
        status = bind_socket(id, routed);
    else if (emb_address_is_wildcard(source_of(id)))
        *source_of(id) = routed;
    if (!status && verbs->ps == RDMA_PS_TCP)
        status = emb_spare_reserve(id);
    if (status)
        return status;
    *target_of(id) = to;
    emb_id_set_device(id);
    id->state = ID_ADDRESS_RESOLVED;
    return emb_id_raise(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0, NULL);
}

int emb_resolve_route(struct rdma_cm_id *verbs, int timeout_ms)
{
    (void)timeout_ms;
    struct id *id = id_of(verbs);
    if (id->state != ID_ADDRESS_RESOLVED)
        return -EINVAL;
    id->state = ID_ROUTE_RESOLVED;
    return emb_id_raise(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0, NULL);
}
