/*
 * What connected queue pairs say to each other, on either wire. All fields are little-endian.
 *
 *    0  stamp                                  24  address           only with RECORD_LONG
 *    8  executed       12  consumed            32  operand
 *   16  length  18 kind  19 flags              40  swap
 *   20  srq_number                             48  key        52  total
 *                                              56  immediate  60  status
 *
 * `length` bytes of payload follow the header, at 24 or at 64.
 */
#ifndef EMB_RECORD_H
#define EMB_RECORD_H

#include <stddef.h>
#include <stdint.h>

enum {
    LINE_BYTES = 64,
    SHORT_HEADER_BYTES = 24,
    LONG_HEADER_BYTES = 64,
    /* Longer payloads take the long header, which starts them on a cache line. */
    MAX_SHORT_PAYLOAD_BYTES = 488,
    MAX_CHUNK_BYTES = 32768,
    /* How many READs, or answers, a correct sender puts in one record. */
    MAX_READS_PER_RECORD = 32,
};

enum record_kind {
    RECORD_SEND = 1,
    RECORD_WRITE,
    /* Its payload is a list of further READs, each a `struct further_read`. */
    RECORD_READ,
    RECORD_FETCH_ADD,
    RECORD_COMPARE_SWAP,
    /* A chunk of the answer to the oldest READ or atomic. The last chunk may go on with the whole
     * answers to later READs, unless they are empty. */
    RECORD_REPLY,
    /* Carries only the counters. */
    RECORD_REPORT,
    /* The next request found no buffer. `status` is the receiver's min_rnr_timer. */
    RECORD_NOT_READY,
    /* The sender is in error. If `status` is not 0, request number `operand` ended with it. */
    RECORD_CLOSED,
};

enum record_flag {
    RECORD_LONG = 1,
    /* The last chunk of its message. */
    RECORD_LAST = 2,
    RECORD_IMMEDIATE = 4,
    /* The first request sent again after RECORD_NOT_READY. Those in between are dropped. */
    RECORD_RESUME = 8,
};

struct record {
    /* Follows the last record's, from a random start. It is stored last, and makes this valid. */
    uint64_t stamp;
    /* How many of the receiver's requests the sender has executed. */
    uint32_t executed;
    /* How far the sender has read the opposite ring. */
    uint32_t consumed;
    uint16_t length;
    uint8_t kind;
    uint8_t flags;
    uint32_t srq_number;

    uint64_t address;
    uint64_t operand;
    uint64_t swap;
    uint32_t key;
    /* The bytes from `address` to the end of the request. */
    uint32_t total;
    uint32_t immediate;
    uint32_t status;
};

struct further_read {
    uint64_t address;
    uint32_t key;
    uint32_t total;
};

_Static_assert(offsetof(struct record, address) == SHORT_HEADER_BYTES, "short header");
_Static_assert(sizeof(struct record) == LONG_HEADER_BYTES, "long header");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are copied as they are");

/*
 * A payload can end within a stamp of an earlier lap, and replace just its low bytes. With a step
 * of 1, that would now and then spell a stamp that is yet to come. This step changes every byte,
 * and is even, so that an odd start never leads to 0.
 */
static inline uint64_t stamp_after(uint64_t stamp)
{
    return stamp + UINT64_C(0x9e3779b97f4a7c16);
}

static inline uint32_t header_bytes(const struct record *record)
{
    return record->flags & RECORD_LONG ? LONG_HEADER_BYTES : SHORT_HEADER_BYTES;
}

/* Its size on a wire that starts records at multiples of `alignment`. */
static inline uint32_t record_bytes(const struct record *record, uint32_t alignment)
{
    return (header_bytes(record) + record->length + alignment - 1) & -alignment;
}

#endif
