#include "core/handles.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { PAGE_BITS = 10, INDEX_BITS = 22, PAGE_SLOTS = 1 << PAGE_BITS, MAX_SLOTS = 1 << INDEX_BITS };

/* Pages stay where they are, which is what lets lookups go without the lock. */
static struct vf_slot *_Atomic pages[MAX_SLOTS / PAGE_SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t first_free; /* slot 0 is never used, and ends the list */
static uint32_t first_unused = 1;
static int64_t generation;

static uint32_t index_of(vf_handle handle)
{
    return (uint32_t)handle & (MAX_SLOTS - 1);
}

static struct vf_slot *slot_at(uint32_t index)
{
    struct vf_slot *page = atomic_load_explicit(&pages[index >> PAGE_BITS], memory_order_acquire);
    return page ? &page[index & (PAGE_SLOTS - 1)] : NULL;
}

static uint32_t take_index(void)
{
    uint32_t index = first_free;
    if (index) {
        first_free = slot_at(index)->next_free;
        return index;
    }
    if (first_unused == MAX_SLOTS)
        return 0;
    if (!slot_at(first_unused))
        pages[first_unused >> PAGE_BITS] = calloc(PAGE_SLOTS, sizeof(struct vf_slot));
    return slot_at(first_unused) ? first_unused++ : 0;
}

vf_handle vf_handle_reserve(enum vf_kind kind, const struct vf_verbs *verbs)
{
    vf_handle handle = -ENOMEM;
    pthread_mutex_lock(&lock);
    /* Two copies of this library share a card's event queue. Starting from an address of this
     * copy keeps the other one's handles from looking like ours. */
    if (!generation)
        generation = (int64_t)(((uintptr_t)&generation >> 12) & 0xFFFFFF) << 16;
    uint32_t index = take_index();
    if (index) {
        struct vf_slot *slot = slot_at(index);
        slot->kind = kind;
        slot->verbs = verbs;
        handle = ++generation << INDEX_BITS | index;
    }
    pthread_mutex_unlock(&lock);
    return handle;
}

static void free_slot(vf_handle handle)
{
    struct vf_slot *slot = slot_at(index_of(handle));
    pthread_mutex_lock(&lock);
    slot->handle = 0;
    slot->next_free = first_free;
    first_free = index_of(handle);
    pthread_mutex_unlock(&lock);
}

vf_handle vf_handle_settle(vf_handle handle, int result, void *object)
{
    if (result) {
        free_slot(handle);
        return result;
    }
    struct vf_slot *slot = slot_at(index_of(handle));
    slot->object = object;
    atomic_store_explicit(&slot->handle, handle, memory_order_release);
    return handle;
}

int vf_handle_retire(vf_handle handle, int result)
{
    if (!result)
        free_slot(handle);
    return result;
}

void vf_handles_free(void)
{
    for (size_t i = 0; i < sizeof pages / sizeof *pages; i++)
        free(atomic_exchange(&pages[i], NULL));
    first_free = 0;
    first_unused = 1;
}

const struct vf_slot *vf_lookup(vf_handle handle, enum vf_kind kind)
{
    struct vf_slot *slot = handle > 0 ? slot_at(index_of(handle)) : NULL;
    if (!slot || atomic_load_explicit(&slot->handle, memory_order_acquire) != handle)
        return NULL;
    return slot->kind == kind ? slot : NULL;
}
