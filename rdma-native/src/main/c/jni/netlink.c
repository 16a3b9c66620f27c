/* Fetches one dump from the kernel's RDMA netlink interface. Java reads the attributes. */
#include "jni/shim.h"
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DATAGRAM_BYTES = 32768 };

struct request {
    struct nlmsghdr header;
    struct nlattr attribute;
    uint32_t device_index;
};

static int send_request(int fd, int command, int device_index)
{
    struct request request = {
        .header = {.nlmsg_len = device_index < 0 ? sizeof request.header : sizeof request,
                   .nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        .attribute = {sizeof request.attribute + sizeof request.device_index,
                      RDMA_NLDEV_ATTR_DEV_INDEX},
        .device_index = (uint32_t)device_index,
    };
    struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    ssize_t sent = TEMP_FAILURE_RETRY(sendto(fd, &request, request.header.nlmsg_len, MSG_NOSIGNAL,
                                             (struct sockaddr *)&kernel, sizeof kernel));
    return sent < 0 ? -errno : 0;
}

static int receive_dump(JNIEnv *env, int fd, jbyteArray out)
{
    _Alignas(struct nlmsghdr) char datagram[DATAGRAM_BYTES];
    jsize capacity = (*env)->GetArrayLength(env, out);
    for (jsize total = 0;;) {
        ssize_t length = TEMP_FAILURE_RETRY(recv(fd, datagram, sizeof datagram, 0));
        if (length <= 0)
            return length < 0 ? -errno : -EPROTO;
        for (struct nlmsghdr *message = (void *)datagram; NLMSG_OK(message, length);
             message = NLMSG_NEXT(message, length)) {
            if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
                int error;
                memcpy(&error, NLMSG_DATA(message), sizeof error);
                return error < 0 ? error : total;
            }
            jsize bytes = (jsize)NLMSG_ALIGN(message->nlmsg_len - NLMSG_HDRLEN);
            if (bytes > capacity - total)
                return -ENOBUFS;
            (*env)->SetByteArrayRegion(env, out, total, bytes, NLMSG_DATA(message));
            total += bytes;
        }
    }
}

VF_NATIVE(jint, NativeNetlink, dump, jint command, jint device_index, jbyteArray out)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
    if (fd < 0)
        return -errno;
    int result = send_request(fd, command, device_index);
    if (!result)
        result = receive_dump(env, fd, out);
    close(fd);
    return result;
}

VF_NATIVE(jint, NativeNetlink, threadId)
{
    return (jint)syscall(SYS_gettid);
}
