#include "jni/shim.h"
#include <linux/capability.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_POLLED = 512 };

/* The inode number that the kernel gives to the first user namespace. */
static const ino_t INITIAL_USER_NAMESPACE = 0xEFFFFFFD;

VF_NATIVE(jstring, NativeOs, describe, jint error)
{
    char text[128];
    return (*env)->NewStringUTF(env, strerror_r(error, text, sizeof text));
}

VF_NATIVE(jint, NativeOs, createEventFd)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

VF_NATIVE(void, NativeOs, writeEventFd, jint fd)
{
    eventfd_write(fd, 1);
}

VF_NATIVE(void, NativeOs, drainEventFd, jint fd)
{
    eventfd_t ignored;
    eventfd_read(fd, &ignored);
}

VF_NATIVE(void, NativeOs, close, jint fd)
{
    close(fd);
}

VF_NATIVE(jint, NativeOs, poll, jintArray descriptors, jbooleanArray ready, jint timeout_ms)
{
    jint fds[MAX_POLLED];
    jboolean flags[MAX_POLLED];
    struct pollfd polled[MAX_POLLED];
    jsize count = (*env)->GetArrayLength(env, descriptors);
    if (count < 0 || count > MAX_POLLED || (*env)->GetArrayLength(env, ready) != count)
        return -EINVAL;
    (*env)->GetIntArrayRegion(env, descriptors, 0, count, fds);
    for (int i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    if (poll(polled, (nfds_t)count, timeout_ms) < 0 && errno != EINTR)
        return -errno;
    for (int i = 0; i < count; i++)
        flags[i] = polled[i].revents != 0;
    (*env)->SetBooleanArrayRegion(env, ready, 0, count, flags);
    return 0;
}

/* The first version of the kernel's `struct sched_attr`, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

VF_NATIVE(void, NativeOs, requestTimeSlice, jlong slice_ns)
{
    /* A filter may kill the process for this call, as systemd's against `@resources` does. */
    if (prctl(PR_GET_SECCOMP))
        return;
    struct scheduling thread = {0};
    /* The flag keeps the slice from threads that this one starts, and would drop their priority. */
    if (syscall(SYS_sched_getattr, 0, &thread, sizeof thread, 0) || thread.policy != SCHED_OTHER ||
        thread.nice < 0)
        return;
    thread.flags = SCHED_FLAG_RESET_ON_FORK;
    thread.slice_ns = (uint64_t)slice_ns;
    syscall(SYS_sched_setattr, 0, &thread, 0);
}

/* The capability exempts from the limit only in the first user namespace. */
static bool may_lock_without_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    struct stat user_namespace;
    if (syscall(SYS_capget, &header, data) || !(data[0].effective & (1u << CAP_IPC_LOCK)))
        return false;
    return stat("/proc/self/ns/user", &user_namespace) ||
           user_namespace.st_ino == INITIAL_USER_NAMESPACE;
}

VF_NATIVE(jlong, NativeOs, openFilesLimit)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (jlong)limit.rlim_cur;
}

VF_NATIVE(jlong, NativeOs, memlockLimitBytes)
{
    struct rlimit limit;
    if (may_lock_without_limit() || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (jlong)limit.rlim_cur;
}
