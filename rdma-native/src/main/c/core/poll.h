/* The native half of a loop. But for vf_loop_wake, only the loop's own thread calls it. */
#ifndef VF_POLL_H
#define VF_POLL_H

#include "core/handles.h"

/* Bits of a turn's result. TurnDescriptor has the same values. */
enum {
    VF_TURN_COMPLETIONS = 1, /* the ring has new records */
    VF_TURN_DRAINED = 2,     /* every completion queue was seen empty */
    VF_TURN_POST_FAILED = 4, /* some command has an error */
};

/* `area` is the memory that TurnDescriptor lays out. It must outlive the loop. */
vf_handle vf_loop_create(void *area, size_t area_bytes);
int vf_loop_destroy(vf_handle loop);

int vf_loop_watch(vf_handle loop, vf_handle cq);
int vf_loop_unwatch(vf_handle loop, vf_handle cq);

/* Posts the queued commands and does nothing else. */
int vf_loop_post(vf_handle loop, int receives, int sends);

/*
 * Posts, then polls up to 1 + `spins` times. If nothing came and `timeout_ms` is not 0, it sleeps
 * for that long at most (-1: without limit). vf_loop_wake, from another thread, ends both waits.
 */
int vf_loop_turn(vf_handle loop, int receives, int sends, int spins, int timeout_ms);

int vf_loop_wake(vf_handle loop);

#endif
