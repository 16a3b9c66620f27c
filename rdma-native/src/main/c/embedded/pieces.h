/* The local memory of a work request: a scatter list of up to two entries. */
#ifndef EMB_PIECES_H
#define EMB_PIECES_H

#include "memory.h"

#include <string.h>

/* An unused entry has length 0, and its key is never looked at. */
struct pieces {
    struct ibv_sge sge[MAX_SGE];
};

static inline void pieces_set(struct pieces *pieces, const struct ibv_sge *list, int count)
{
    for (int i = 0; i < MAX_SGE; i++)
        pieces->sge[i] = i < count ? list[i] : (struct ibv_sge){0};
}

static inline uint64_t pieces_length(const struct pieces *pieces)
{
    return (uint64_t)pieces->sge[0].length + pieces->sge[1].length;
}

static inline uint8_t *piece_reach(const struct ibv_sge *sge, const struct ibv_pd *pd,
                                   unsigned access)
{
    return emb_reach(pd, 0, (struct span){sge->lkey, sge->addr, sge->length}, access);
}

/* Finds each entry's bytes. Returns false if a key does not allow it. */
static inline bool pieces_reach(const struct pieces *pieces, const struct ibv_pd *pd,
                                unsigned access, uint8_t *bytes[MAX_SGE])
{
    for (int i = 0; i < MAX_SGE; i++) {
        const struct ibv_sge *sge = &pieces->sge[i];
        bytes[i] = sge->length ? piece_reach(sge, pd, access) : NULL;
        if (sge->length && !bytes[i])
            return false;
    }
    return true;
}

/* Copies to a range that the caller knows to fit. Returns false if a key does not allow it. */
static inline bool pieces_scatter(const struct pieces *pieces, const struct ibv_pd *pd,
                                  uint32_t offset, const uint8_t *from, uint32_t length)
{
    uint8_t *bytes[MAX_SGE];
    if (length && !pieces->sge[1].length) {
        bytes[0] = piece_reach(pieces->sge, pd, IBV_ACCESS_LOCAL_WRITE);
        return bytes[0] && memcpy(bytes[0] + offset, from, length);
    }
    if (length && !pieces_reach(pieces, pd, IBV_ACCESS_LOCAL_WRITE, bytes))
        return false;
    for (int i = 0; i < MAX_SGE && length; i++) {
        uint32_t skipped = MIN(offset, pieces->sge[i].length);
        uint32_t part = MIN(length, pieces->sge[i].length - skipped);
        if (part)
            memcpy(bytes[i] + skipped, from, part);
        offset -= skipped;
        from += part;
        length -= part;
    }
    return true;
}

#endif
