/*
 * Memory windows that the peer maps, beside a pair of rings.
 *
 * The owner describes a window in the rings' control page, and sends its file over the doorbell
 * socket. The file's inode number ties the two together. To withdraw the offer, the owner clears
 * that number and rings. A reader looks at the number after each copy, so a withdrawal takes effect
 * at once, however late the reader unmaps the file.
 *
 * The peer can write to both sides' offers. That can spoil only what it reads or is read from it.
 */
#ifndef EMB_MEMORY_WINDOWS_H
#define EMB_MEMORY_WINDOWS_H

#include "embedded/base/lock.h"

#include <stdint.h>

/* What one peer can make this process map, and what all can together. */
enum { MAX_WINDOWS_PER_PEER = 4, MAX_MAPPED_WINDOWS = 16384 };
#define MAX_MAPPED_BYTES_PER_PEER (UINT64_C(256) << 20)
#define MAX_MAPPED_BYTES (UINT64_C(64) << 30)

struct window_offer {
    /* 0 in a free slot. It is stored last. */
    _Atomic uint64_t inode;
    /* The first address as requests name it. The window is as long as the file. */
    _Atomic uint64_t start;
    _Atomic uint32_t key;
};

struct mapped_window {
    /* NULL in a free slot. */
    const uint8_t *bytes;
    uint64_t length;
    uint64_t start;
    uint64_t inode;
    uint32_t key;
};

/* One side's private view. A zeroed one has no offers and no mappings. */
struct memory_windows {
    struct window_offer *ours;
    const struct window_offer *theirs;
    /* Each is in the slot of its offer. Changes take the device lock and the engine's. */
    struct mapped_window mapped[MAX_WINDOWS_PER_PEER];
};

/* How many windows this process has mapped. */
extern atomic_long emb_mapped_windows;

void emb_memory_windows_init(struct memory_windows *windows, void *rings, bool is_connector);

/* The owner's side, under the engine's lock. An offer that cannot be made is left out. */
void emb_memory_windows_offer(struct memory_windows *windows, int doorbell, int file, uint32_t key,
                              uint64_t start);
void emb_memory_windows_withdraw(struct memory_windows *windows, int doorbell, uint32_t key);
void emb_memory_windows_withdraw_all(struct memory_windows *windows, int doorbell);

/* The reader's side, under the device lock. These take `engine_lock`, but not around a system
 * call. A file that is not offered, could fault or exceeds a limit is not mapped. */
void emb_memory_windows_map(struct memory_windows *windows, struct lock *engine_lock, int file);
void emb_memory_windows_unmap_withdrawn(struct memory_windows *windows, struct lock *engine_lock);
void emb_memory_windows_unmap_all(struct memory_windows *windows, struct lock *engine_lock);

/* Under the engine's lock. Returns the window that is on offer and holds all the range, or NULL. */
const struct mapped_window *emb_memory_windows_find(const struct memory_windows *windows,
                                                    uint32_t key, uint64_t address,
                                                    uint64_t length);
static inline bool emb_memory_windows_any(const struct memory_windows *windows)
{
    bool any = false;
    for (int slot = 0; slot < MAX_WINDOWS_PER_PEER; slot++)
        any |= windows->mapped[slot].bytes != NULL;
    return any;
}

/* Whether it was on offer throughout the loads before this call. */
bool emb_memory_windows_is_offered(const struct memory_windows *windows,
                                   const struct mapped_window *window);

#endif
