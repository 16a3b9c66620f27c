#include "embedded/memory/shareable.h"

#include "embedded/base/list.h"
#include "embedded/base/lock.h"
#include "verbs_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x10
#endif

/* Only the mapping that exists before the seals can ever write. */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL };

/* An allocation whose file is still open. The others need no record. */
struct shareable {
    struct node node;
    void *address;
    size_t bytes;
    int file;
};

static struct lock lock;
static struct node unshared = {&unshared, &unshared};

static void *map_private(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *map_sealed(int file, size_t bytes)
{
    if (ftruncate(file, (off_t)bytes) < 0)
        return MAP_FAILED;
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (address == MAP_FAILED || fcntl(file, F_ADD_SEALS, SEALS) == 0)
        return address;
    munmap(address, bytes);
    return MAP_FAILED;
}

static void *map_shareable(size_t bytes)
{
    int file = memfd_create("verbflux-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0)
        return MAP_FAILED;
    struct shareable *memory = malloc(sizeof *memory);
    void *address = memory ? map_sealed(file, bytes) : MAP_FAILED;
    if (address == MAP_FAILED) {
        free(memory);
        close(file);
        return MAP_FAILED;
    }
    madvise(address, bytes, MADV_DONTFORK);
    *memory = (struct shareable){.address = address, .bytes = bytes, .file = file};
    emb_lock(&lock);
    list_append(&unshared, &memory->node);
    emb_unlock(&lock);
    return address;
}

int vf_shareable_map(size_t bytes, void **address)
{
    *address = map_shareable(bytes);
    if (*address == MAP_FAILED)
        *address = map_private(bytes);
    return *address == MAP_FAILED ? -errno : 0;
}

int emb_shareable_take_file(const void *address, size_t bytes)
{
    int file = -1;
    emb_lock(&lock);
    LIST_EACH(item, &unshared)
    {
        struct shareable *memory = OWNER(item, struct shareable, node);
        if (memory->address == address && memory->bytes == bytes) {
            file = memory->file;
            list_remove(item);
            free(memory);
            break;
        }
    }
    emb_unlock(&lock);
    return file;
}

void vf_shareable_keep_private(const void *address, size_t bytes)
{
    int file = emb_shareable_take_file(address, bytes);
    if (file >= 0)
        close(file);
}

/* The seals forbid punching a hole, so fresh pages replace the file. They are mapped elsewhere
 * first, because a MAP_FIXED that fails can leave the range unmapped. */
void vf_shareable_discard(void *address, size_t bytes)
{
    vf_shareable_keep_private(address, bytes);
    void *fresh = map_private(bytes);
    if (fresh != MAP_FAILED &&
        mremap(fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED)
        munmap(fresh, bytes);
}

void vf_shareable_unmap(void *address, size_t bytes)
{
    vf_shareable_keep_private(address, bytes);
    munmap(address, bytes);
}
