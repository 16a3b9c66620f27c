/*
 * Access to memory that was registered with IBV_ACCESS_ON_DEMAND. Its pages may go away, as those
 * of a mapped file do when it is truncated, and touching one then would raise SIGBUS. So the kernel
 * does the copying, and reports a missing page as an error. Each function returns false for one.
 */
#ifndef EMB_ON_DEMAND_H
#define EMB_ON_DEMAND_H

#include "embedded/wire/record.h"

#include <stdbool.h>

bool emb_on_demand_read(void *to, const void *on_demand, size_t length);
bool emb_on_demand_write(void *on_demand, const void *from, size_t length);

/* Executes an atomic request. It excludes the others of this device, but not the processor's. */
bool emb_on_demand_atomic(void *on_demand, const struct record *request, uint64_t *old);

#endif
