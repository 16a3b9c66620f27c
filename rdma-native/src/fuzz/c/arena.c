#include "arena.h"

enum { GAP_BYTES = 512, ARENA_BYTES = 256 << 10, MAX_WRITABLE_RANGES = 256 };
enum { CHANGE = IBV_ACCESS_LOCAL_WRITE, REMOTE_CHANGE = CHANGE | IBV_ACCESS_REMOTE_WRITE };

static const struct {
    uint32_t bytes;
    unsigned access;
} LAYOUT[REGIONS] = {
    [WRITABLE] = {40000, REMOTE_CHANGE},
    [READABLE] = {70000, IBV_ACCESS_REMOTE_READ},
    [ATOMIC] = {32, CHANGE | IBV_ACCESS_REMOTE_ATOMIC},
    [BEHIND_MW] = {96, CHANGE | IBV_ACCESS_MW_BIND},
    [LOCAL] = {128 << 10, CHANGE},
    [FOREIGN] = {64, REMOTE_CHANGE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC},
};

static _Alignas(64) uint8_t arena[ARENA_BYTES];
static uint8_t original[ARENA_BYTES];
static struct ibv_mr regions[REGIONS];
static struct ibv_mr *registrations[REGIONS];
static struct ibv_sge writable_ranges[MAX_WRITABLE_RANGES];
static unsigned writable_count;

bool all_equal(const void *bytes, size_t length, uint8_t value)
{
    const uint8_t *first = bytes;
    return length == 0 || (*first == value && memcmp(first, first + 1, length - 1) == 0);
}

static void check_unchanged(size_t offset, size_t length)
{
    if (memcmp(arena + offset, original + offset, length) == 0)
        return;
    while (arena[offset] == original[offset])
        offset++;
    FAIL("byte %zu of the arena changed while it was not granted", offset);
}

void arena_allow_writes(uint64_t address, uint32_t length)
{
    check_unchanged(address - (uintptr_t)arena, length);
    CHECK_LT(writable_count, MAX_WRITABLE_RANGES);
    writable_ranges[writable_count++] = (struct ibv_sge){.addr = address, .length = length};
}

void arena_forbid_writes(uint64_t address)
{
    size_t offset = address - (uintptr_t)arena;
    for (unsigned i = 0; i < writable_count; i++) {
        if (writable_ranges[i].addr == address) {
            memcpy(arena + offset, original + offset, writable_ranges[i].length);
            writable_ranges[i] = writable_ranges[--writable_count];
            return;
        }
    }
}

const struct ibv_mr *arena_region(enum region region)
{
    return &regions[region];
}

struct ibv_mr *arena_registration(enum region region)
{
    return registrations[region];
}

void arena_revoke(enum region region)
{
    /* A bound memory window keeps its region. */
    if (!registrations[region] || verbs->dereg_mr(registrations[region]) == -EBUSY)
        return;
    registrations[region] = NULL;
    uint64_t start = (uintptr_t)regions[region].addr;
    for (unsigned i = writable_count; i-- > 0;)
        if (writable_ranges[i].addr - start < regions[region].length)
            arena_forbid_writes(writable_ranges[i].addr);
}

static void arena_close(void *unused)
{
    (void)unused;
    for (enum region region = 0; region < REGIONS; region++)
        arena_revoke(region);
    check_unchanged(0, ARENA_BYTES);
}

void arena_open(struct ibv_pd *pd)
{
    struct ibv_pd *foreign = new_pd();
    bool is_first = original[0] == 0;
    if (is_first)
        memset(arena, SECRET_BYTE, ARENA_BYTES);
    uint8_t *at = arena + GAP_BYTES;
    for (enum region region = 0; region < REGIONS; region++) {
        uint32_t bytes = LAYOUT[region].bytes;
        if (is_first && region == READABLE)
            memset(at, PUBLIC_BYTE, bytes);
        CHECK_OK(verbs->reg_mr(region == FOREIGN ? foreign : pd, at, bytes, LAYOUT[region].access,
                               &registrations[region]));
        regions[region] = *registrations[region];
        at += bytes + GAP_BYTES;
    }
    if (is_first)
        memcpy(original, arena, ARENA_BYTES);
    arena_allow_writes((uintptr_t)regions[WRITABLE].addr, LAYOUT[WRITABLE].bytes);
    arena_allow_writes((uintptr_t)regions[ATOMIC].addr, LAYOUT[ATOMIC].bytes);
    test_defer(arena_close, arena);
}
