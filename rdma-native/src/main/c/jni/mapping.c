#include "jni/shim.h"
#include "verbs_table.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

VF_NATIVE(jlong, NativeMapping, map, jlong bytes)
{
    void *memory =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? -errno : (jlong)(uintptr_t)memory;
}

VF_NATIVE(jlong, NativeMapping, mapFile, jbyteArray path, jlong bytes, jboolean writable,
          jboolean shared)
{
    char name[PATH_MAX] = {0};
    jsize length = (*env)->GetArrayLength(env, path);
    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    (*env)->GetByteArrayRegion(env, path, 0, length, (jbyte *)name);
    int fd = open(name, (writable && shared ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ | (writable ? PROT_WRITE : 0),
                        shared ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    jlong result = memory == MAP_FAILED ? -errno : (jlong)(uintptr_t)memory;
    close(fd);
    return result;
}

VF_NATIVE(void, NativeMapping, askForHugePages, jlong address, jlong bytes)
{
    madvise((void *)(uintptr_t)address, (size_t)bytes, MADV_HUGEPAGE);
}

VF_NATIVE(void, NativeMapping, abandonPages, jlong address, jlong bytes)
{
    madvise((void *)(uintptr_t)address, (size_t)bytes, MADV_FREE);
}

VF_NATIVE(void, NativeMapping, releaseZeroedPages, jlong address, jlong bytes)
{
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t start = ((uintptr_t)address + page_bytes - 1) & -page_bytes;
    uintptr_t end = (uintptr_t)(address + bytes) & -page_bytes;
    if (start >= end)
        return;
    /* Or the kernel would fill the gaps again, to make huge pages. */
    madvise((void *)start, end - start, MADV_NOHUGEPAGE);
    madvise((void *)start, end - start, MADV_DONTNEED);
}

VF_NATIVE(void, NativeMapping, unmap, jlong address, jlong bytes)
{
    munmap((void *)(uintptr_t)address, (size_t)bytes);
}

VF_NATIVE(jobject, NativeMapping, view, jlong address, jint bytes)
{
    return (*env)->NewDirectByteBuffer(env, (void *)(uintptr_t)address, bytes);
}

VF_NATIVE(jlong, NativeMapping, addressOf, jobject buffer)
{
    return (jlong)(uintptr_t)(*env)->GetDirectBufferAddress(env, buffer);
}

VF_NATIVE(jlong, NativeMapping, mapShareable, jint bytes)
{
    void *memory;
    int status = vf_shareable_map((size_t)bytes, &memory);
    return status ? status : (jlong)(uintptr_t)memory;
}

VF_NATIVE(void, NativeMapping, discardShareable, jlong address, jint bytes)
{
    vf_shareable_discard((void *)(uintptr_t)address, (size_t)bytes);
}

VF_NATIVE(void, NativeMapping, unmapShareable, jlong address, jint bytes)
{
    vf_shareable_unmap((void *)(uintptr_t)address, (size_t)bytes);
}
