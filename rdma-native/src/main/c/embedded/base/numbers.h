/*
 * Gives objects small numbers, and reuses each as late as a compact table allows. Changes need the
 * device lock. Any thread may look a number up.
 */
#ifndef EMB_NUMBERS_H
#define EMB_NUMBERS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_NUMBERS = 1 << 20 };

struct numbers {
    uint32_t used;
    uint32_t span;
    uint32_t cursor;
    _Atomic(void *) slots[MAX_NUMBERS];
};

/* Returns a free number, or 0 if there is none. It must be set before the next one is taken. */
uint32_t emb_number_take(struct numbers *numbers);
void emb_number_release(struct numbers *numbers, uint32_t number);

static inline void emb_number_set(struct numbers *numbers, uint32_t number, void *object)
{
    atomic_store_explicit(&numbers->slots[number], object, memory_order_release);
}

static inline void *emb_number_find(struct numbers *numbers, uint32_t number)
{
    if (number >= MAX_NUMBERS)
        return NULL;
    return atomic_load_explicit(&numbers->slots[number], memory_order_acquire);
}

#endif
