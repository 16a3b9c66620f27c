/* Random bytes from the kernel, for keys, stamps and secrets. Any thread may call. */
#ifndef EMB_RANDOM_H
#define EMB_RANDOM_H

#include <stddef.h>

/* Returns 0 or -errno. */
int emb_random(void *bytes, size_t length);

#endif
