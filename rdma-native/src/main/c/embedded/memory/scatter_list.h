/* The local memory of a work request: a scatter list of up to two entries. */
#ifndef EMB_SCATTER_LIST_H
#define EMB_SCATTER_LIST_H

#include "embedded/memory/memory.h"

/* An unused entry has length 0, and its key is never looked at. */
struct scatter_list {
    struct ibv_sge sge[MAX_SGE];
};

static inline void scatter_list_set(struct scatter_list *scatter, const struct ibv_sge *list,
                                    int count)
{
    /* Field by field: a wide load would stall until the caller's narrow stores had landed. */
    const volatile struct ibv_sge *from = list;
    for (int i = 0; i < MAX_SGE; i++)
        scatter->sge[i] = i < count ? (struct ibv_sge){from[i].addr, from[i].length, from[i].lkey}
                                    : (struct ibv_sge){0};
}

static inline uint64_t scatter_list_length(const struct scatter_list *scatter)
{
    return (uint64_t)scatter->sge[0].length + scatter->sge[1].length;
}

static inline struct place sge_reach(const struct ibv_sge *sge, const struct ibv_pd *pd,
                                     unsigned access)
{
    return emb_reach(pd, 0, (struct span){sge->lkey, sge->addr, sge->length}, access);
}

/* Finds each entry's bytes. Returns false if a key does not allow it. */
static inline bool scatter_list_reach(const struct scatter_list *scatter, const struct ibv_pd *pd,
                                      unsigned access, struct place places[MAX_SGE])
{
    for (int i = 0; i < MAX_SGE; i++) {
        const struct ibv_sge *sge = &scatter->sge[i];
        places[i] = sge->length ? sge_reach(sge, pd, access) : (struct place){0};
        if (sge->length && !places[i].bytes)
            return false;
    }
    return true;
}

/* Copies to a range that the caller knows to fit. Returns false for a bad key or a lost page. */
static inline bool scatter_list_write(const struct scatter_list *scatter, const struct ibv_pd *pd,
                                      uint32_t offset, const uint8_t *from, uint32_t length)
{
    struct place places[MAX_SGE];
    if (length && !scatter->sge[1].length) {
        struct place only = sge_reach(scatter->sge, pd, IBV_ACCESS_LOCAL_WRITE);
        return only.bytes && place_write(only, offset, from, length);
    }
    if (length && !scatter_list_reach(scatter, pd, IBV_ACCESS_LOCAL_WRITE, places))
        return false;
    for (int i = 0; i < MAX_SGE && length; i++) {
        uint32_t skipped = MIN(offset, scatter->sge[i].length);
        uint32_t part = MIN(length, scatter->sge[i].length - skipped);
        if (part && !place_write(places[i], skipped, from, part))
            return false;
        offset -= skipped;
        from += part;
        length -= part;
    }
    return true;
}

#endif
