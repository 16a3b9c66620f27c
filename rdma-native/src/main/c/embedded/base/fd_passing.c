#include "embedded/base/fd_passing.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct fd_message {
    struct msghdr header;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void prepare(struct fd_message *message, void *bytes, size_t length)
{
    *message = (struct fd_message){
        .header = {.msg_iov = &message->part,
                   .msg_iovlen = 1,
                   .msg_control = message->control,
                   .msg_controllen = sizeof message->control},
        .part = {bytes, length},
    };
}

bool emb_send_with_file(int socket, const void *bytes, size_t length, int file)
{
    struct fd_message message;
    prepare(&message, (void *)bytes, length);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    return sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)length;
}

ssize_t emb_receive_with_file(int socket, void *bytes, size_t length, int *file)
{
    struct fd_message message;
    prepare(&message, bytes, length);
    *file = -1;
    ssize_t got = recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    struct cmsghdr *rights = got < 0 ? NULL : CMSG_FIRSTHDR(&message.header);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return got;
    /* Padding leaves room for a second descriptor, which a faulty process might send. */
    int files[sizeof message.control / sizeof(int)];
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(files, CMSG_DATA(rights), count * sizeof(int));
    if (count == 1)
        *file = files[0];
    else
        while (count)
            close(files[--count]);
    return got;
}
