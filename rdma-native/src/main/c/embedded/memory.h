/*
 * Protection domains, regions and windows.
 *
 * Memory is reached only under an engine's lock, by a key that is looked up afresh for each chunk.
 * So a key is dead once it has left the table and every engine has been let go of once.
 */
#ifndef EMB_MEMORY_H
#define EMB_MEMORY_H

#include "device.h"
#include "numbers.h"

/* A key is its number in the table, then a tag of 8 bits. */
enum { KEY_TAG_BITS = 8 };

struct pd {
    struct ibv_pd verbs;
    unsigned users;
};

/* What a key allows. */
struct grant {
    uint32_t key;
    unsigned access;
    const struct ibv_pd *pd;
    /* The first address as requests name it, and where that is. */
    uint64_t start;
    uint8_t *bytes;
    uint64_t length;
    bool is_window;
    /* Windows only. The serial of the binding queue pair, whose engine guards the fields above. */
    _Atomic uint64_t bound_to;
};

/* What a request wants of a key. */
struct span {
    uint32_t key;
    uint64_t address;
    uint64_t length;
};

struct binding {
    uint32_t window_key;
    unsigned access;
    struct span region;
};

extern struct numbers emb_keys;

static inline struct pd *pd_of(struct ibv_pd *pd)
{
    return (struct pd *)pd;
}

/*
 * Finds the bytes of a span, or returns NULL if its key does not allow `access` to all of them.
 * `qp_serial` is the target queue pair's for remote access, and 0 for local access.
 */
static inline uint8_t *emb_reach(const struct ibv_pd *pd, uint64_t qp_serial, struct span span,
                                 unsigned access)
{
    const struct grant *grant = emb_number_find(&emb_keys, span.key >> KEY_TAG_BITS);
    if (!grant || (grant->is_window && (!qp_serial || grant->bound_to != qp_serial)))
        return NULL;
    uint64_t offset = span.address - grant->start;
    if (grant->key != span.key || grant->pd != pd || (grant->access & access) != access ||
        offset > grant->length || span.length > grant->length - offset)
        return NULL;
    return grant->bytes + offset;
}

/* These two run under the queue pair's engine, and return whether the request was valid. */
bool emb_window_bind(const struct ibv_pd *pd, uint64_t qp_serial, const struct binding *binding);
bool emb_window_invalidate(uint64_t qp_serial, uint32_t key);

/* The domain that the connection manager gives to an id. It is never freed. */
struct ibv_pd *emb_default_pd(void);

int emb_alloc_pd(struct ibv_context *context, struct ibv_pd **pd);
int emb_dealloc_pd(struct ibv_pd *pd);
int emb_reg_mr(struct ibv_pd *pd, void *address, size_t length, unsigned access,
               struct ibv_mr **mr);
int emb_dereg_mr(struct ibv_mr *mr);
int emb_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **mw);
int emb_dealloc_mw(struct ibv_mw *mw);

#endif
