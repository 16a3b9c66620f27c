#include "embedded/wire/memory_windows.h"

#include "embedded/base/fd_passing.h"
#include "embedded/wire/ring.h"

#include <sys/mman.h>

#if defined(__SANITIZE_THREAD__) && !defined(__clang__) && __GNUC__ >= 11
/* The fences here order memory between two mappings, which ThreadSanitizer does not relate. */
#pragma GCC diagnostic ignored "-Wtsan"
#endif

enum { OFFERS_BYTES = 2 * LINE_BYTES };

_Static_assert(MAX_WINDOWS_PER_PEER * sizeof(struct window_offer) <= OFFERS_BYTES, "one side's");
_Static_assert(2 * sizeof(struct ring_control) <= RING_OFFERS_OFFSET, "behind the controls");

atomic_long emb_mapped_windows;
/* Under the device lock. */
static uint64_t mapped_bytes;

void emb_memory_windows_init(struct memory_windows *windows, void *rings, bool is_connector)
{
    uint8_t *offers = (uint8_t *)rings + RING_OFFERS_OFFSET;
    windows->ours = (struct window_offer *)(offers + (is_connector ? 0 : OFFERS_BYTES));
    windows->theirs = (struct window_offer *)(offers + (is_connector ? OFFERS_BYTES : 0));
}

void emb_memory_windows_offer(struct memory_windows *windows, int doorbell, int file, uint32_t key,
                              uint64_t start)
{
    struct stat status;
    if (!windows->ours || fstat(file, &status) < 0)
        return;
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++) {
        struct window_offer *offer = &windows->ours[slot];
        if (PEEK(offer->inode))
            continue;
        offer->key = key;
        offer->start = start;
        offer->inode = status.st_ino;
        if (!emb_send_with_file(doorbell, "", 1, file))
            offer->inode = 0;
        return;
    }
}

static void withdraw(struct window_offer *offer, int doorbell)
{
    if (!PEEK(offer->inode))
        return;
    POKE(offer->inode, 0);
    /* A reader that sees what the owner writes to the memory next also sees the withdrawal. */
    atomic_thread_fence(memory_order_seq_cst);
    emb_ring_doorbell(doorbell);
}

void emb_memory_windows_withdraw(struct memory_windows *windows, int doorbell, uint32_t key)
{
    for (int slot = 0; windows->ours && slot < MAX_WINDOWS_PER_PEER; slot++)
        if (PEEK(windows->ours[slot].key) == key)
            withdraw(&windows->ours[slot], doorbell);
}

void emb_memory_windows_withdraw_all(struct memory_windows *windows, int doorbell)
{
    for (int slot = 0; windows->ours && slot < MAX_WINDOWS_PER_PEER; slot++)
        withdraw(&windows->ours[slot], doorbell);
}

bool emb_memory_windows_is_offered(const struct memory_windows *windows,
                                   const struct mapped_window *window)
{
    atomic_thread_fence(memory_order_acquire);
    return windows->theirs[window - windows->mapped].inode == window->inode;
}

const struct mapped_window *emb_memory_windows_find(const struct memory_windows *windows,
                                                    uint32_t key, uint64_t address, uint64_t length)
{
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++) {
        const struct mapped_window *window = &windows->mapped[slot];
        uint64_t offset = address - window->start;
        if (window->bytes && window->key == key && offset <= window->length &&
            length <= window->length - offset && emb_memory_windows_is_offered(windows, window))
            return window;
    }
    return NULL;
}

static void replace(struct mapped_window *slot, struct lock *engine_lock, struct mapped_window next)
{
    struct mapped_window old = *slot;
    emb_lock(engine_lock);
    *slot = next;
    emb_unlock(engine_lock);
    if (old.bytes)
        munmap((void *)old.bytes, old.length);
    mapped_bytes += next.length - old.length;
    emb_mapped_windows += (next.bytes != NULL) - (old.bytes != NULL);
}

static bool has_room(const struct memory_windows *windows, uint64_t length)
{
    uint64_t of_peer = 0;
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++)
        of_peer += windows->mapped[slot].length;
    return length <= MAX_MAPPED_BYTES_PER_PEER - of_peer &&
           length <= MAX_MAPPED_BYTES - mapped_bytes && emb_mapped_windows < MAX_MAPPED_WINDOWS;
}

void emb_memory_windows_map(struct memory_windows *windows, struct lock *engine_lock, int file)
{
    struct stat status;
    if (!emb_file_cannot_fault(file, &status) || !status.st_ino ||
        !has_room(windows, (uint64_t)status.st_size))
        return;
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++) {
        const struct window_offer *offer = &windows->theirs[slot];
        if (offer->inode != status.st_ino)
            continue;
        struct mapped_window window = {.length = (uint64_t)status.st_size,
                                       .start = offer->start,
                                       .inode = status.st_ino,
                                       .key = offer->key};
        void *bytes = mmap(NULL, window.length, PROT_READ, MAP_SHARED, file, 0);
        if (bytes == MAP_FAILED)
            return;
        madvise(bytes, window.length, MADV_DONTFORK);
        window.bytes = bytes;
        replace(&windows->mapped[slot], engine_lock, window);
        return;
    }
}

void emb_memory_windows_unmap_withdrawn(struct memory_windows *windows, struct lock *engine_lock)
{
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++)
        if (windows->mapped[slot].bytes &&
            !emb_memory_windows_is_offered(windows, &windows->mapped[slot]))
            replace(&windows->mapped[slot], engine_lock, (struct mapped_window){0});
}

void emb_memory_windows_unmap_all(struct memory_windows *windows, struct lock *engine_lock)
{
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++)
        if (windows->mapped[slot].bytes)
            replace(&windows->mapped[slot], engine_lock, (struct mapped_window){0});
}
