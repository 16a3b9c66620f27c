#include "embedded/cm/rendezvous.h"

#include "embedded/base/address.h"
#include "embedded/base/fd_passing.h"
#include "embedded/base/random.h"
#include "embedded/wire/ring.h"

#include <errno.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 8 };

/* The fixed prefix keeps a client from sending the server to somebody else's socket. */
static socklen_t name_of(const struct ticket *ticket, struct sockaddr_un *name)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0verbflux-"};
    char *end = name->sun_path + 1 + strlen(name->sun_path + 1);
    for (int i = 0; i < TICKET_BYTES; i++)
        end += snprintf(end, 3, "%02x", ticket->name[i]);
    return (socklen_t)(end - (char *)name);
}

int emb_rendezvous_open(struct ticket *ticket)
{
    int status = emb_random(ticket, sizeof *ticket);
    int fd = status ? status : emb_socket(AF_UNIX, SOCK_STREAM);
    if (fd < 0)
        return fd;
    struct sockaddr_un name;
    socklen_t bytes = name_of(ticket, &name);
    if (bind(fd, (struct sockaddr *)&name, bytes) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    status = -errno;
    close(fd);
    return status;
}

void emb_rendezvous_offer(const struct ticket *ticket, struct shared_rings *rings)
{
    int fd = emb_socket(AF_UNIX, SOCK_STREAM);
    if (fd < 0)
        return;
    struct sockaddr_un name;
    socklen_t bytes = name_of(ticket, &name);
    int file =
        connect(fd, (struct sockaddr *)&name, bytes) < 0 ? -1 : emb_ring_create(&rings->mapping);
    if (file < 0) {
        close(fd);
        return;
    }
    rings->doorbell = fd;
    if (!emb_send_with_file(fd, ticket->secret, sizeof ticket->secret, file))
        emb_rendezvous_drop(rings);
    close(file);
}

static bool receive_rings(int fd, const struct ticket *ticket, void **mapping)
{
    uint8_t secret[TICKET_BYTES];
    int file;
    ssize_t got = emb_receive_with_file(fd, secret, sizeof secret, &file);
    if (file < 0)
        return false;
    bool is_mapped = got == sizeof secret && memcmp(secret, ticket->secret, sizeof secret) == 0 &&
                     emb_ring_map(file, mapping) == 0;
    close(file);
    return is_mapped;
}

/* Any local process can see the name and connect, but only the server knows the secret. */
void emb_rendezvous_collect(int listener, const struct ticket *ticket, struct shared_rings *rings)
{
    for (int accepted = 0; accepted <= BACKLOG; accepted++) {
        int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            return;
        if (receive_rings(fd, ticket, &rings->mapping)) {
            rings->doorbell = fd;
            return;
        }
        close(fd);
    }
}

void emb_rendezvous_drop(struct shared_rings *rings)
{
    if (!rings->mapping)
        return;
    emb_ring_unmap(rings->mapping);
    close(rings->doorbell);
    rings->mapping = NULL;
}
