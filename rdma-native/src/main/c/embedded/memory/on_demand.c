#include "embedded/memory/on_demand.h"

#include "embedded/base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

static struct lock atomics_lock;

/* Slower, and it takes two descriptors, but no sandbox or emulator forbids it. */
static bool copy_through_pipe(uint8_t *to, const uint8_t *from, size_t length)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    while (length) {
        ssize_t part = write(ends[1], from, length);
        if (part <= 0 || read(ends[0], to, (size_t)part) != part)
            break;
        to += part;
        from += part;
        length -= (size_t)part;
    }
    close(ends[0]);
    close(ends[1]);
    return length == 0;
}

/* The kernel pins the pages of the remote side, which is quicker for those of the device. */
static bool copy(void *to, const void *from, size_t length, bool reads_on_demand)
{
    struct iovec target = {to, length}, source = {(void *)from, length};
    ssize_t copied = reads_on_demand ? process_vm_writev(getpid(), &source, 1, &target, 1, 0)
                                     : process_vm_readv(getpid(), &target, 1, &source, 1, 0);
    if (copied < 0 && errno != EFAULT)
        return copy_through_pipe(to, from, length);
    return (size_t)copied == length;
}

bool emb_on_demand_read(void *to, const void *on_demand, size_t length)
{
    return copy(to, on_demand, length, true);
}

bool emb_on_demand_write(void *on_demand, const void *from, size_t length)
{
    return copy(on_demand, from, length, false);
}

bool emb_on_demand_atomic(void *on_demand, const struct record *request, uint64_t *old)
{
    emb_lock(&atomics_lock);
    bool is_there = emb_on_demand_read(old, on_demand, sizeof *old);
    bool adds = request->kind == RECORD_FETCH_ADD;
    if (is_there && (adds || *old == request->operand)) {
        uint64_t next = adds ? *old + request->operand : request->swap;
        is_there = emb_on_demand_write(on_demand, &next, sizeof next);
    }
    emb_unlock(&atomics_lock);
    return is_there;
}
