/* Keys are random, and each leads to its own memory however many there are. */
#include "embedded/memory/memory.h"
#include "loops.h"

enum { SAMPLES = 256, MANY = 3 * FIRST_KEY_SLOTS };

/* For random keys, the chance that a bit changes this seldom or this often is below 1e-20. */
static void expect_every_bit_to_vary(const uint32_t keys[SAMPLES])
{
    for (int bit = 0; bit < 32; bit++) {
        int changes = 0;
        for (int i = 1; i < SAMPLES; i++)
            changes += (keys[i] ^ keys[i - 1]) >> bit & 1;
        CHECK_GE(changes, SAMPLES / 8);
        CHECK_LT(changes, SAMPLES - SAMPLES / 8);
    }
}

TEST(no_bit_of_a_key_follows_from_the_key_before)
{
    struct ibv_pd *pd = new_pd();
    uint32_t of_regions[SAMPLES], of_memory_windows[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        struct ibv_mw *mw;
        of_regions[i] = new_mr(pd, 1, ALL_ACCESS)->rkey;
        CHECK_OK(verbs->alloc_mw(pd, IBV_MW_TYPE_2, &mw));
        of_memory_windows[i] = mw->rkey;
        CHECK_OK(verbs->dealloc_mw(mw));
    }
    expect_every_bit_to_vary(of_regions);
    expect_every_bit_to_vary(of_memory_windows);
}

TEST(keys_keep_working_as_the_table_grows_and_shrinks)
{
    struct ibv_pd *pd = new_pd();
    uint8_t *bytes = test_alloc(MANY);
    struct ibv_mr **regions = test_alloc(MANY * sizeof *regions);
    for (int i = 0; i < MANY; i++)
        CHECK_OK(verbs->reg_mr(pd, bytes + i, 1, ALL_ACCESS, &regions[i]));
    for (int i = 0; i < MANY; i++) {
        uint32_t key = regions[i]->rkey;
        CHECK(grant_of(key)->bytes == bytes + i);
        CHECK_OK(verbs->dereg_mr(regions[i]));
        CHECK(grant_of(key) == NULL);
    }
}
