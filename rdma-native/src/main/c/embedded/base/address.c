#include "embedded/base/address.h"

#include <errno.h>
#include <string.h>

enum { IPV4_IN_GID = 12 };

socklen_t emb_address_bytes(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET)
        return sizeof(struct sockaddr_in);
    return address->ss_family == AF_INET6 ? sizeof(struct sockaddr_in6) : 0;
}

int emb_address_copy(struct sockaddr_storage *to, const void *from)
{
    struct sockaddr_storage copy = {0};
    memcpy(&copy, from, sizeof copy.ss_family);
    if (!emb_address_bytes(&copy))
        return -EAFNOSUPPORT;
    memcpy(&copy, from, emb_address_bytes(&copy));
    union ibv_gid gid = emb_address_gid(&copy);
    struct sockaddr_storage plain = emb_address_from_gid(&gid, emb_address_port(&copy));
    *to = plain.ss_family == AF_INET ? plain : copy;
    return 0;
}

/* Both families keep the port in the same place. */
uint16_t emb_address_port(const struct sockaddr_storage *address)
{
    uint16_t port;
    memcpy(&port, (const char *)address + offsetof(struct sockaddr_in, sin_port), sizeof port);
    return ntohs(port);
}

void emb_address_set_port(struct sockaddr_storage *address, uint16_t port)
{
    port = htons(port);
    memcpy((char *)address + offsetof(struct sockaddr_in, sin_port), &port, sizeof port);
}

union ibv_gid emb_address_gid(const struct sockaddr_storage *address)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    const char *bytes = (const char *)address;
    if (address->ss_family == AF_INET)
        memcpy(gid.raw + IPV4_IN_GID, bytes + offsetof(struct sockaddr_in, sin_addr),
               sizeof(struct in_addr));
    else
        memcpy(gid.raw, bytes + offsetof(struct sockaddr_in6, sin6_addr), sizeof gid);
    return gid;
}

struct sockaddr_storage emb_address_from_gid(const void *gid, uint16_t port)
{
    struct sockaddr_storage address = {0};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
    memcpy(&six.sin6_addr, gid, sizeof six.sin6_addr);
    memcpy(&four.sin_addr, (const char *)gid + IPV4_IN_GID, sizeof four.sin_addr);
    if (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr))
        memcpy(&address, &four, sizeof four);
    else
        memcpy(&address, &six, sizeof six);
    return address;
}

bool emb_address_is_wildcard(const struct sockaddr_storage *address)
{
    struct sockaddr_storage any = {.ss_family = address->ss_family};
    emb_address_set_port(&any, emb_address_port(address));
    return emb_address_equals(address, &any);
}

bool emb_address_equals(const struct sockaddr_storage *one, const struct sockaddr_storage *other)
{
    union ibv_gid first = emb_address_gid(one);
    union ibv_gid second = emb_address_gid(other);
    return memcmp(&first, &second, sizeof first) == 0 &&
           emb_address_port(one) == emb_address_port(other);
}

int emb_socket(int family, int type)
{
    int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

int emb_socket_set(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) < 0 ? -errno : 0;
}

int emb_socket_bind(int fd, struct sockaddr_storage *address)
{
    if (bind(fd, (struct sockaddr *)address, emb_address_bytes(address)) < 0)
        return -errno;
    return emb_socket_name(fd, address);
}

int emb_socket_connect(int fd, const struct sockaddr_storage *address)
{
    return connect(fd, (const struct sockaddr *)address, emb_address_bytes(address)) < 0 ? -errno
                                                                                         : 0;
}

int emb_socket_name(int fd, struct sockaddr_storage *address)
{
    struct sockaddr_storage name;
    socklen_t bytes = sizeof name;
    if (getsockname(fd, (struct sockaddr *)&name, &bytes) < 0)
        return -errno;
    return emb_address_copy(address, &name);
}
