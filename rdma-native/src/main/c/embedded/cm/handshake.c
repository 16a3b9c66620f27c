#include "embedded/cm/handshake.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

static const char MAGIC[8] = {'V', 'F', 'L', 'U', 'X', 'D', 'E', 'V'};

struct handshake emb_handshake_new(enum handshake_kind kind)
{
    struct handshake message = {.version = HANDSHAKE_VERSION, .kind = kind};
    memcpy(message.magic, MAGIC, sizeof MAGIC);
    return message;
}

int emb_handshake_check(const struct handshake *message, size_t bytes)
{
    if (memcmp(message->magic, MAGIC, MIN(bytes, sizeof MAGIC)) != 0)
        return -EPROTO;
    if (bytes >= offsetof(struct handshake, kind) && message->version != HANDSHAKE_VERSION)
        return -EPROTONOSUPPORT;
    return bytes < sizeof *message ? -EAGAIN : 0;
}

/* A socket's buffer always has room for the two messages that one side sends. */
int emb_handshake_send(int fd, const struct handshake *message)
{
    ssize_t sent;
    do
        sent = send(fd, message, sizeof *message, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0)
        return -errno;
    return sent == sizeof *message ? 0 : -ENOBUFS;
}

void emb_handshake_send_last(int fd, const struct handshake *message)
{
    struct handshake unread;
    emb_handshake_send(fd, message);
    recv(fd, &unread, sizeof unread, 0);
}

int emb_handshake_read(int fd, struct handshake *message, size_t *bytes)
{
    ssize_t got = recv(fd, (char *)message + *bytes, sizeof *message - *bytes, 0);
    if (got < 0)
        return errno == EINTR ? -EAGAIN : -errno;
    /* A peer that dies here is no foreign program, and is worth another try. */
    if (got == 0)
        return -ECONNRESET;
    *bytes += (size_t)got;
    int status = emb_handshake_check(message, *bytes);
    if (status == 0)
        *bytes = 0;
    return status;
}
