#include "embedded/wire/bulk.h"

#include "embedded/base/clock.h"
#include "embedded/wire/record.h"

#include <string.h>
#include <sys/param.h>

#if defined(__x86_64__)
#include <emmintrin.h>

enum { BATCHES_PER_TRIAL = 64 };

static _Thread_local struct gauge {
    unsigned batches;
    /* Of cached and of streamed batches. */
    uint64_t ns_per_kib[2];
} gauge;

void emb_bulk_begin(struct bulk *bulk)
{
    unsigned phase = gauge.batches++ % BATCHES_PER_TRIAL;
    bool is_trial = phase < 2;
    /* The margin stands for the reader, who would find the lines in memory and not in a cache. */
    uint64_t margin = bulk->outgrows_cache ? 0 : gauge.ns_per_kib[1] / 2;
    bulk->is_streamed = is_trial ? phase : gauge.ns_per_kib[0] > gauge.ns_per_kib[1] + margin;
    bulk->start_ns = is_trial ? emb_now_ns() : 0;
}

static inline void stream_line(uint8_t *to, const uint8_t *from)
{
    for (unsigned at = 0; at < LINE_BYTES; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

void emb_bulk_stream(uint8_t *to, const uint8_t *from, uint32_t length)
{
    uint32_t whole = length & -(uint32_t)LINE_BYTES;
    for (uint32_t at = 0; at < whole; at += LINE_BYTES)
        stream_line(to + at, from + at);
    if (whole < length) {
        uint8_t last[LINE_BYTES] = {0};
        memcpy(last, from + whole, length - whole);
        stream_line(to + whole, last);
    }
}

void emb_bulk_end(struct bulk *bulk)
{
    if (bulk->start_ns) {
        _mm_mfence();
        uint64_t seen = (emb_now_ns() - bulk->start_ns) * 1024 / bulk->bytes + 1;
        uint64_t *average = &gauge.ns_per_kib[bulk->is_streamed];
        /* An interrupt or a page fault makes a batch look a hundred times slower than it is. */
        *average = *average ? (3 * *average + MIN(seen, 2 * *average) + 3) / 4 : seen;
    } else if (bulk->is_streamed) {
        _mm_sfence();
    }
    *bulk = (struct bulk){0};
}

#else

void emb_bulk_begin(struct bulk *bulk)
{
    bulk->is_streamed = false;
}

void emb_bulk_stream(uint8_t *to, const uint8_t *from, uint32_t length)
{
    memcpy(to, from, length);
    memset(to + length, 0, -length % LINE_BYTES);
}

void emb_bulk_end(struct bulk *bulk)
{
    *bulk = (struct bulk){0};
}

#endif
