/*
 * A lock that costs one exchange to take and a plain store to release, and that a thread which
 * takes it in a tight loop cannot keep from others. A zeroed lock is free.
 *
 * The order is: the device, one engine, one queue or the atomics or the shareable memory, the
 * events.
 */
#ifndef EMB_LOCK_H
#define EMB_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define POKE(atomic, value) atomic_store_explicit(&(atomic), (value), memory_order_relaxed)

struct lock {
    atomic_bool held;
    atomic_bool wanted;
    pthread_mutex_t waiters;
};

/* Guards the creation and destruction of objects, and the connection manager. */
extern struct lock emb_device_lock;

void emb_lock_in_turn(struct lock *lock);

static inline void emb_lock(struct lock *lock)
{
    if (PEEK(lock->wanted) || atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        emb_lock_in_turn(lock);
}

static inline void emb_unlock(struct lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
