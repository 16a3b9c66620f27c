/* All the memory of the application under test, and a record of which bytes may change. */
#ifndef VF_FUZZ_ARENA_H
#define VF_FUZZ_ARENA_H

#include "driver.h"

enum region {
    WRITABLE,
    READABLE,
    ATOMIC,
    /* The peer may write to its middle, while the memory window is bound. */
    BEHIND_MW,
    /* For receives and the answers to READs. */
    LOCAL,
    /* With every right, in another protection domain. */
    FOREIGN,
    REGIONS
};

/* The contents of the region READABLE, of what the peer sends, and of all else. */
enum { PUBLIC_BYTE = 'R', PEER_BYTE = 'P', SECRET_BYTE = 'S' };

/* Registers the regions, with gaps between them. Checks for stray changes when the input ends. */
void arena_open(struct ibv_pd *pd);
/* Its address and key stay readable after arena_revoke. */
const struct ibv_mr *arena_region(enum region region);
/* NULL after arena_revoke. */
struct ibv_mr *arena_registration(enum region region);
void arena_revoke(enum region region);

/* Checks that the bytes are unchanged, and allows them to change until arena_forbid_writes. */
void arena_allow_writes(uint64_t address, uint32_t length);
void arena_forbid_writes(uint64_t address);

bool all_equal(const void *bytes, size_t length, uint8_t value);

#endif
