/* The local memory of a work request: a scatter list of up to two entries. */
#ifndef EMB_PIECES_H
#define EMB_PIECES_H

#include "embedded/memory/memory.h"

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

static inline struct place piece_reach(const struct ibv_sge *sge, const struct ibv_pd *pd,
                                       unsigned access)
{
    return emb_reach(pd, 0, (struct span){sge->lkey, sge->addr, sge->length}, access);
}

/* Finds each entry's bytes. Returns false if a key does not allow it. */
static inline bool pieces_reach(const struct pieces *pieces, const struct ibv_pd *pd,
                                unsigned access, struct place places[MAX_SGE])
{
    for (int i = 0; i < MAX_SGE; i++) {
        const struct ibv_sge *sge = &pieces->sge[i];
        places[i] = sge->length ? piece_reach(sge, pd, access) : (struct place){0};
        if (sge->length && !places[i].bytes)
            return false;
    }
    return true;
}

/* Copies to a range that the caller knows to fit. Returns false for a bad key or a lost page. */
static inline bool pieces_scatter(const struct pieces *pieces, const struct ibv_pd *pd,
                                  uint32_t offset, const uint8_t *from, uint32_t length)
{
    struct place places[MAX_SGE];
    if (length && !pieces->sge[1].length) {
        struct place only = piece_reach(pieces->sge, pd, IBV_ACCESS_LOCAL_WRITE);
        return only.bytes && place_write(only, offset, from, length);
    }
    if (length && !pieces_reach(pieces, pd, IBV_ACCESS_LOCAL_WRITE, places))
        return false;
    for (int i = 0; i < MAX_SGE && length; i++) {
        uint32_t skipped = MIN(offset, pieces->sge[i].length);
        uint32_t part = MIN(length, pieces->sge[i].length - skipped);
        if (part && !place_write(places[i], skipped, from, part))
            return false;
        offset -= skipped;
        from += part;
        length -= part;
    }
    return true;
}

#endif
