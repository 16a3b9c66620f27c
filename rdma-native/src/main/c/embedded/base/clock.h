/* The monotonic clock. Any thread may call. */
#ifndef EMB_CLOCK_H
#define EMB_CLOCK_H

#include <stdint.h>

#define NS_PER_MS UINT64_C(1000000)

uint64_t emb_now_ns(void);

#endif
