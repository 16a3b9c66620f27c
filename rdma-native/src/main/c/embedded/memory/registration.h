/* The two kinds of object that a key can name. */
#ifndef EMB_REGISTRATION_H
#define EMB_REGISTRATION_H

#include "embedded/memory/memory.h"

struct region {
    struct ibv_mr verbs;
    struct grant grant;
    atomic_uint memory_windows;
};

struct memory_window {
    struct ibv_mw verbs;
    struct grant grant;
    struct region *region;
    /* The handle of the queue pair that last offered it to its peer for mapping, or 0. */
    uint32_t offered_by;
};

#endif
