#include "embedded/cm/rendezvous.h"

#include "embedded/base/address.h"
#include "embedded/base/random.h"
#include "embedded/wire/ring.h"

#include <errno.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 8 };

/* A secret with one descriptor attached. */
struct fd_message {
    struct msghdr message;
    struct iovec part;
    uint8_t secret[TICKET_BYTES];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void prepare(struct fd_message *fd_message)
{
    *fd_message = (struct fd_message){
        .message = {.msg_iov = &fd_message->part,
                    .msg_iovlen = 1,
                    .msg_control = fd_message->control,
                    .msg_controllen = sizeof fd_message->control},
        .part = {fd_message->secret, sizeof fd_message->secret},
    };
}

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

static bool send_file(int fd, const struct ticket *ticket, int file)
{
    struct fd_message fd_message;
    prepare(&fd_message);
    memcpy(fd_message.secret, ticket->secret, sizeof fd_message.secret);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&fd_message.message);
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    return sendmsg(fd, &fd_message.message, MSG_NOSIGNAL) == sizeof fd_message.secret;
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
    if (!send_file(fd, ticket, file))
        emb_rendezvous_drop(rings);
    close(file);
}

static bool receive_rings(int fd, const struct ticket *ticket, void **mapping)
{
    struct fd_message fd_message;
    prepare(&fd_message);
    ssize_t got = recvmsg(fd, &fd_message.message, MSG_CMSG_CLOEXEC);
    struct cmsghdr *rights = got < 0 ? NULL : CMSG_FIRSTHDR(&fd_message.message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return false;
    /* Padding leaves room for a second descriptor, which another local process might send. */
    int files[sizeof fd_message.control / sizeof(int)];
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(files, CMSG_DATA(rights), count * sizeof(int));
    bool is_mapped = count == 1 && got == sizeof fd_message.secret &&
                     memcmp(fd_message.secret, ticket->secret, sizeof fd_message.secret) == 0 &&
                     emb_ring_map(files[0], mapping) == 0;
    for (size_t i = 0; i < count; i++)
        close(files[i]);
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
