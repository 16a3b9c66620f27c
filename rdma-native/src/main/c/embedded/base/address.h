/* IPv4 and IPv6 socket addresses, and the GIDs that stand for them. */
#ifndef EMB_ADDRESS_H
#define EMB_ADDRESS_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdbool.h>

/* 0 for a family that the device does not speak. */
socklen_t emb_address_bytes(const struct sockaddr_storage *address);
/* Copies a caller's address, with an IPv4-mapped one turned into IPv4. */
int emb_address_copy(struct sockaddr_storage *to, const void *from);
uint16_t emb_address_port(const struct sockaddr_storage *address);
void emb_address_set_port(struct sockaddr_storage *address, uint16_t port);
bool emb_address_is_wildcard(const struct sockaddr_storage *address);
bool emb_address_equals(const struct sockaddr_storage *one, const struct sockaddr_storage *other);
union ibv_gid emb_address_gid(const struct sockaddr_storage *address);
struct sockaddr_storage emb_address_from_gid(const void *gid, uint16_t port);

/* These return 0, or a descriptor, or -errno. */
int emb_socket(int family, int type);
int emb_socket_set(int fd, int level, int name, int value);
/* Binds, and updates the address with the port that was chosen. */
int emb_socket_bind(int fd, struct sockaddr_storage *address);
int emb_socket_connect(int fd, const struct sockaddr_storage *address);
int emb_socket_name(int fd, struct sockaddr_storage *address);

#endif
