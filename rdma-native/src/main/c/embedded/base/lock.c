#include "embedded/base/lock.h"

#include <sched.h>
#include <time.h>

struct lock emb_device_lock;

enum { SPINS = 512, YIELDS = 64, NAP_NS = 50000 };

/* One waiter watches the lock. The others, and the holder when it comes back, sleep behind it. */
void emb_lock_in_turn(struct lock *lock)
{
    pthread_mutex_lock(&lock->waiters);
    POKE(lock->wanted, true);
    unsigned attempts = 0;
    while (PEEK(lock->held) || atomic_exchange_explicit(&lock->held, true, memory_order_acquire)) {
        if (++attempts > SPINS + YIELDS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
        else if (attempts > SPINS)
            sched_yield();
    }
    POKE(lock->wanted, false);
    pthread_mutex_unlock(&lock->waiters);
}
