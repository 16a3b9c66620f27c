/*
 * Tells when a queue pair has ended a burst: it has paused for as long as it was busy, which a
 * steady sender never does, and has moved enough to be worth a doorbell for its next message.
 */
#ifndef EMB_BURST_H
#define EMB_BURST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

enum { MIN_BURST_BYTES = 65536, MIN_BURST_PAUSE_NS = 4000000 };

/* What it has done since its last pause. A zeroed one has not begun. */
struct burst {
    uint64_t bytes;
    uint64_t first_ns;
    uint64_t last_ns;
};

static inline void emb_burst_note_work(struct burst *burst, uint64_t now_ns)
{
    if (!burst->first_ns)
        burst->first_ns = now_ns;
    burst->last_ns = now_ns;
}

/* Call it while the queue pair is idle. It is true once for each burst. */
static inline bool emb_burst_take_end(struct burst *burst, uint64_t now_ns)
{
    uint64_t pause_ns = now_ns - burst->last_ns;
    if (!burst->first_ns || pause_ns < MAX(MIN_BURST_PAUSE_NS, burst->last_ns - burst->first_ns))
        return false;
    bool was_burst = burst->bytes >= MIN_BURST_BYTES;
    *burst = (struct burst){0};
    return was_burst;
}

#endif
