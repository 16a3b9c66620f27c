/* When a queue pair's burst counts as ended. */
#include "embedded/queue/burst.h"
#include "loops.h"

enum { START_NS = 1000 };

static struct burst burst_of(uint64_t bytes, uint64_t busy_ns)
{
    struct burst burst = {.bytes = bytes};
    emb_burst_note_work(&burst, START_NS);
    emb_burst_note_work(&burst, START_NS + busy_ns);
    return burst;
}

TEST(a_short_burst_ends_once_after_the_least_pause)
{
    struct burst burst = burst_of(MIN_BURST_BYTES, 0);
    CHECK(!emb_burst_take_end(&burst, START_NS + MIN_BURST_PAUSE_NS - 1));
    CHECK(emb_burst_take_end(&burst, START_NS + MIN_BURST_PAUSE_NS));
    CHECK(!emb_burst_take_end(&burst, START_NS + 2 * MIN_BURST_PAUSE_NS));
}

TEST(a_long_burst_ends_after_a_pause_of_its_own_length)
{
    uint64_t busy_ns = UINT64_C(10) * MIN_BURST_PAUSE_NS;
    struct burst burst = burst_of(MIN_BURST_BYTES, busy_ns);
    CHECK(!emb_burst_take_end(&burst, START_NS + 2 * busy_ns - 1));
    CHECK(emb_burst_take_end(&burst, START_NS + 2 * busy_ns));
}

TEST(a_little_between_pauses_never_adds_up_to_a_burst)
{
    struct burst burst = {0};
    for (uint64_t round = 1; round <= 3; round++) {
        burst.bytes += MIN_BURST_BYTES - 1;
        emb_burst_note_work(&burst, round * MIN_BURST_PAUSE_NS);
        CHECK(!emb_burst_take_end(&burst, (round + 1) * MIN_BURST_PAUSE_NS));
    }
}
