/*
 * Protection domains, regions and memory windows.
 *
 * Memory is reached only under an engine's lock, by a key that is looked up afresh for each chunk.
 * queue/revoke.h, which can wait for the engines, destroys regions and memory windows.
 */
#ifndef EMB_MEMORY_H
#define EMB_MEMORY_H

#include "embedded/device/device.h"
#include "embedded/memory/keys.h"
#include "embedded/memory/on_demand.h"

#include <string.h>

struct pd {
    struct ibv_pd verbs;
    unsigned users;
};

/* What a key allows. */
struct grant {
    struct key_entry entry;
    uint32_t key;
    unsigned access;
    const struct ibv_pd *pd;
    /* The first address as requests name it, and where that is. */
    uint64_t start;
    uint8_t *bytes;
    uint64_t length;
    bool is_memory_window;
    /* For a memory window: the serial of its queue pair, whose engine guards the fields above. */
    _Atomic uint64_t bound_to;
};

/* What a request wants of a key. */
struct span {
    uint32_t key;
    uint64_t address;
    uint64_t length;
};

/* Where a span is. Without `bytes`, its key does not allow the access. */
struct place {
    uint8_t *bytes;
    /* Only the functions of on_demand.h may touch it. */
    bool is_on_demand;
};

struct binding {
    uint32_t mw_key;
    unsigned access;
    struct span region;
};

static inline struct pd *pd_of(struct ibv_pd *pd)
{
    return (struct pd *)pd;
}

static inline struct grant *grant_of(uint32_t key)
{
    return (struct grant *)emb_key_find(key);
}

/*
 * Finds the bytes of a span, if its key allows `access` to all of them.
 * `qp_serial` is the target queue pair's for remote access, and 0 for local access.
 */
static inline struct place emb_reach(const struct ibv_pd *pd, uint64_t qp_serial, struct span span,
                                     unsigned access)
{
    const struct grant *grant = grant_of(span.key);
    if (!grant || (grant->is_memory_window && (!qp_serial || grant->bound_to != qp_serial)))
        return (struct place){0};
    uint64_t offset = span.address - grant->start;
    if (grant->key != span.key || grant->pd != pd || (grant->access & access) != access ||
        offset > grant->length || span.length > grant->length - offset)
        return (struct place){0};
    return (struct place){grant->bytes + offset, grant->access & IBV_ACCESS_ON_DEMAND};
}

/* For more than 2 KiB the C library uses a string instruction. On some processors that at times
 * leaves what it has read out of the shared cache, which halves the speed of the peer's next write.
 */
static inline void copy_in_pieces(uint8_t *to, const uint8_t *from, uint32_t length)
{
    uint32_t most = 2048;
    /* Or gcc would know the length to be small, and pick a string instruction itself. */
    __asm__("" : "+r"(most));
    for (; length > most; to += most, from += most, length -= most)
        memcpy(to, from, most);
    memcpy(to, from, length);
}

/* What a peer wrote is often in memory or in a distant cache, and the processor fetches only so far
 * ahead within a page. So a long range is read in several places at once, which are pages apart. */
static inline void copy_from_peer(uint8_t *to, const uint8_t *from, uint32_t length)
{
    enum { PARTS = 4, STEP_BYTES = 64, MIN_PART_BYTES = 8192 };
    uint32_t part = length < PARTS * MIN_PART_BYTES ? 0 : length / PARTS / STEP_BYTES * STEP_BYTES;
    for (size_t at = 0; at < part; at += STEP_BYTES)
        for (size_t i = 0; i < PARTS; i++)
            memcpy(to + i * part + at, from + i * part + at, STEP_BYTES);
    copy_in_pieces(to + PARTS * part, from + PARTS * part, length - PARTS * part);
}

/* Returns false if a page has gone. */
static inline bool place_write(struct place place, uint32_t offset, const uint8_t *from,
                               uint32_t length)
{
    if (__builtin_expect(place.is_on_demand, 0))
        return emb_on_demand_write(place.bytes + offset, from, length);
    copy_from_peer(place.bytes + offset, from, length);
    return true;
}

/* These two run under the queue pair's engine, and return whether the request was valid. */
bool emb_mw_bind(const struct ibv_pd *pd, uint64_t qp_serial, const struct binding *binding);
bool emb_mw_invalidate(uint64_t qp_serial, uint32_t key);

/* The domain that the connection manager gives to an id. It is never freed. */
struct ibv_pd *emb_default_pd(void);
/* How often an old librdmacm would have freed it: see the setting frees_default_pd. */
extern uint64_t emb_default_pd_frees;

/* Returns 0 if that can be registered. */
int emb_check_region(void *address, size_t length, unsigned access);
void emb_grant_cover(struct grant *grant, void *address, size_t length, unsigned access);

int emb_alloc_pd(struct ibv_context *context, struct ibv_pd **pd);
int emb_dealloc_pd(struct ibv_pd *pd);
int emb_reg_mr(struct ibv_pd *pd, void *address, size_t length, unsigned access,
               struct ibv_mr **mr);
int emb_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **mw);

#endif
