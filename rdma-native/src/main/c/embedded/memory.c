#include "memory.h"

#include "engine.h"
#include "settings.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

enum {
    REMOTE_CHANGE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
    REMOTE_ACCESS = REMOTE_CHANGE | IBV_ACCESS_REMOTE_READ,
    REGION_ACCESS =
        REMOTE_ACCESS | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | IBV_ACCESS_OPTIONAL_RANGE,
};

struct region {
    struct ibv_mr verbs;
    struct grant grant;
    atomic_uint windows;
};

struct window {
    struct ibv_mw verbs;
    struct grant grant;
    struct region *region;
};

struct numbers emb_keys;

struct ibv_pd *emb_default_pd(void)
{
    static struct pd pd = {.verbs.context = &emb_context, .users = 1};
    return &pd.verbs;
}

int emb_alloc_pd(struct ibv_context *context, struct ibv_pd **pd)
{
    static uint32_t handles;
    struct pd *created = emb_object_new(sizeof *created);
    if (!created)
        return -ENOMEM;
    created->verbs = (struct ibv_pd){.context = context, .handle = ++handles};
    *pd = &created->verbs;
    return 0;
}

int emb_dealloc_pd(struct ibv_pd *pd)
{
    if (pd_of(pd)->users)
        return -EBUSY;
    emb_object_free(pd);
    return 0;
}

/* Enters a grant in the table. Returns its number, or 0 if the table is full. */
static uint32_t publish(struct ibv_pd *pd, struct grant *grant)
{
    uint32_t number = emb_number_take(&emb_keys);
    if (!number)
        return 0;
    grant->key = number << KEY_TAG_BITS | (uint8_t)emb_keys.laps;
    grant->pd = pd;
    emb_number_set(&emb_keys, number, grant);
    pd_of(pd)->users++;
    return number;
}

static void hide(uint32_t number)
{
    emb_number_set(&emb_keys, number, NULL);
    emb_engines_quiesce();
}

/* A card finds bad memory when it pins it. Here it would be a crash at the first access. */
static bool is_usable(void *address, size_t length, unsigned access)
{
    size_t lead = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)address - lead);
    if (msync(page, lead + length, MS_ASYNC) < 0 && errno == ENOMEM)
        return false;
    /* Where reading cannot be probed, the kernel is too old to tell. */
    return !(access & IBV_ACCESS_LOCAL_WRITE) || madvise(page, 1, MADV_POPULATE_WRITE) == 0 ||
           madvise(page, 1, MADV_POPULATE_READ) < 0;
}

int emb_reg_mr(struct ibv_pd *pd, void *address, size_t length, unsigned access, struct ibv_mr **mr)
{
    if (length == 0 || (uintptr_t)address + length < length || (access & ~REGION_ACCESS) ||
        ((access & REMOTE_CHANGE) && !(access & IBV_ACCESS_LOCAL_WRITE)))
        return -EINVAL;
    if (!is_usable(address, length, access))
        return -EFAULT;
    struct region *region = emb_object_new(sizeof *region);
    if (!region)
        return -ENOMEM;
    region->grant.access = access;
    region->grant.start = (uintptr_t)address;
    region->grant.bytes = address;
    region->grant.length = length;
    uint32_t number = publish(pd, &region->grant);
    if (!number) {
        emb_object_free(region);
        return -ENOMEM;
    }
    region->verbs = (struct ibv_mr){
        .context = pd->context,
        .pd = pd,
        .addr = address,
        .length = length,
        .handle = number,
        .lkey = region->grant.key,
        .rkey = region->grant.key,
    };
    *mr = &region->verbs;
    return 0;
}

int emb_dereg_mr(struct ibv_mr *mr)
{
    struct region *region = (struct region *)mr;
    if (region->windows)
        return -EBUSY;
    hide(mr->handle);
    if (region->windows) {
        /* A bind was under way. */
        emb_number_set(&emb_keys, mr->handle, &region->grant);
        return -EBUSY;
    }
    emb_number_release(&emb_keys, mr->handle);
    pd_of(mr->pd)->users--;
    emb_object_free(region);
    return 0;
}

int emb_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **mw)
{
    if (type != IBV_MW_TYPE_2 || !emb_setting(HAS_WINDOWS) || emb_setting(WINDOWS_ADVERTISED_ONLY))
        return -EOPNOTSUPP;
    struct window *window = emb_object_new(sizeof *window);
    if (!window)
        return -ENOMEM;
    window->grant.is_window = true;
    uint32_t number = publish(pd, &window->grant);
    if (!number) {
        emb_object_free(window);
        return -ENOMEM;
    }
    window->verbs = (struct ibv_mw){
        .context = pd->context,
        .pd = pd,
        .rkey = window->grant.key,
        .handle = number,
        .type = type,
    };
    *mw = &window->verbs;
    return 0;
}

int emb_dealloc_mw(struct ibv_mw *mw)
{
    struct window *window = (struct window *)mw;
    hide(mw->handle);
    emb_number_release(&emb_keys, mw->handle);
    if (window->grant.bound_to)
        window->region->windows--;
    pd_of(mw->pd)->users--;
    emb_object_free(window);
    return 0;
}

static struct window *find_window(uint32_t key)
{
    struct grant *grant = emb_number_find(&emb_keys, key >> KEY_TAG_BITS);
    return grant && grant->is_window ? OWNER(grant, struct window, grant) : NULL;
}

bool emb_window_bind(const struct ibv_pd *pd, uint64_t qp_serial, const struct binding *binding)
{
    unsigned needed =
        IBV_ACCESS_MW_BIND | (binding->access & REMOTE_CHANGE ? IBV_ACCESS_LOCAL_WRITE : 0);
    struct window *window = find_window(binding->window_key);
    struct grant *backing = emb_number_find(&emb_keys, binding->region.key >> KEY_TAG_BITS);
    uint8_t *bytes = emb_reach(pd, 0, binding->region, needed);
    uint64_t unbound = 0;
    if (!window || !backing || !bytes || window->grant.pd != pd ||
        binding->region.length > (uint64_t)emb_setting(MAX_WINDOW_BYTES) ||
        !atomic_compare_exchange_strong(&window->grant.bound_to, &unbound, qp_serial))
        return false;
    window->region = OWNER(backing, struct region, grant);
    window->region->windows++;
    window->grant.key = binding->window_key;
    window->grant.access = binding->access & REMOTE_ACCESS;
    window->grant.start = binding->access & IBV_ACCESS_ZERO_BASED ? 0 : binding->region.address;
    window->grant.bytes = bytes;
    window->grant.length = binding->region.length;
    return true;
}

bool emb_window_invalidate(uint64_t qp_serial, uint32_t key)
{
    struct window *window = find_window(key);
    if (!window || window->grant.bound_to != qp_serial || window->grant.key != key)
        return false;
    window->region->windows--;
    window->grant.bound_to = 0;
    return true;
}
