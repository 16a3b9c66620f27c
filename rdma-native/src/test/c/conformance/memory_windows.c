/* Type 2 memory windows. The server grants, and the client uses the grant. */
#include "support/requests.h"

enum { REGION_BYTES = 4096, MW_OFFSET = 1024, MW_BYTES = 256 };
enum { BINDABLE = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND };

struct grant {
    struct pair pair;
    struct ibv_mr *region;
    struct ibv_mw *mw;
    uint32_t key;
};

static void release_mw(void *mw)
{
    CHECK_OK(verbs->dealloc_mw(mw));
}

/* The region itself gives a peer no right. The memory window is not bound yet. */
static struct grant new_unbound(unsigned region_access)
{
    struct grant grant = {.pair = new_pair()};

    grant.region = new_mr(grant.pair.server.pd, REGION_BYTES, region_access);
    fill_pattern(mr_bytes(grant.region) + MW_OFFSET, MW_BYTES, 1);

    int result = verbs->alloc_mw(grant.pair.server.pd, IBV_MW_TYPE_2, &grant.mw);
    if (result == -EOPNOTSUPP)
        test_skip("the device has no type 2 memory windows");
    CHECK_OK(result);
    test_defer(release_mw, grant.mw);
    grant.key = grant.mw->rkey;
    return grant;
}

static struct ibv_wc bind_mw(struct grant *grant, size_t offset, unsigned access)
{
    struct ibv_send_wr *request = new_request(IBV_WR_BIND_MW, 1, (struct ibv_sge){0});

    grant->key = ibv_inc_rkey(grant->key);
    request->bind_mw.mw = grant->mw;
    request->bind_mw.rkey = grant->key;
    request->bind_mw.bind_info = (struct ibv_mw_bind_info){
        grant->region, (uintptr_t)grant->region->addr + offset, MW_BYTES, access};

    /* Posting does not update the struct, and the next bind names the memory window by its current
     * key. */
    struct ibv_wc wc = perform(&grant->pair.server, request);
    if (wc.status == IBV_WC_SUCCESS)
        grant->mw->rkey = grant->key;
    return wc;
}

static void expect_bind_failure(struct grant *grant, size_t offset, unsigned access)
{
    CHECK(failed_with(bind_mw(grant, offset, access), IBV_WC_MW_BIND_ERR));
    CHECK_EQ(qp_attributes(&grant->pair.server).qp_state, IBV_QPS_ERR);
}

static struct grant new_grant(unsigned access)
{
    struct grant grant = new_unbound(BINDABLE);
    struct ibv_wc bound = bind_mw(&grant, MW_OFFSET, access);

    CHECK_EQ(bound.status, IBV_WC_SUCCESS);
    CHECK_EQ(bound.opcode, IBV_WC_BIND_MW);
    return grant;
}

static void invalidate(const struct grant *grant)
{
    struct ibv_send_wr *request = new_request(IBV_WR_LOCAL_INV, 2, (struct ibv_sge){0});

    request->invalidate_rkey = grant->key;
    struct ibv_wc wc = perform(&grant->pair.server, request);
    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.opcode, IBV_WC_LOCAL_INV);
}

/* Transfers the whole memory window. */
static enum ibv_wc_status use(const struct grant *grant, const struct end *user,
                              enum ibv_wr_opcode opcode, uint32_t key)
{
    struct ibv_send_wr *request =
        new_transfer(opcode, part_of(user->mr, 0, MW_BYTES), grant->region, MW_OFFSET);

    request->wr.rdma.rkey = key;
    return perform(user, request).status;
}

static void expect_readable(const struct grant *grant)
{
    const struct end *client = &grant->pair.client;

    CHECK_EQ(use(grant, client, IBV_WR_RDMA_READ, grant->key), IBV_WC_SUCCESS);
    CHECK(has_pattern(mr_bytes(client->mr), MW_BYTES, 1));
}

static void expect_unreadable(const struct grant *grant, const struct end *user, uint32_t key)
{
    memset(mr_bytes(user->mr), 0, MW_BYTES);
    CHECK_EQ(use(grant, user, IBV_WR_RDMA_READ, key), IBV_WC_REM_ACCESS_ERR);
    CHECK(all_zero(mr_bytes(user->mr), MW_BYTES));
}

TEST(a_memory_window_grants_what_its_region_does_not)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
    const struct end *client = &grant.pair.client;

    expect_readable(&grant);
    fill_pattern(mr_bytes(client->mr), MW_BYTES, 2);
    CHECK_EQ(use(&grant, client, IBV_WR_RDMA_WRITE, grant.key), IBV_WC_SUCCESS);
    CHECK(has_pattern(mr_bytes(grant.region) + MW_OFFSET, MW_BYTES, 2));
    expect_unreadable(&grant, client, grant.region->rkey);
}

TEST(a_memory_window_can_grant_atomics)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_ATOMIC);
    uint64_t *counter = (uint64_t *)(mr_bytes(grant.region) + MW_OFFSET);
    struct ibv_send_wr *add =
        new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &grant.pair.client, grant.region, MW_OFFSET, 2);

    *counter = 40;
    add->wr.atomic.rkey = grant.key;
    CHECK_EQ(perform(&grant.pair.client, add).status, IBV_WC_SUCCESS);
    CHECK_EQ(*counter, 42);
}

TEST(a_memory_window_for_reading_refuses_a_write)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);

    CHECK_EQ(use(&grant, &grant.pair.client, IBV_WR_RDMA_WRITE, grant.key), IBV_WC_REM_ACCESS_ERR);
    CHECK(has_pattern(mr_bytes(grant.region) + MW_OFFSET, MW_BYTES, 1));
}

TEST(a_memory_window_is_useless_on_another_connection_of_its_domain)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);
    struct pair other = new_pair_with((struct pair_options){.server.pd = grant.pair.server.pd});

    expect_unreadable(&grant, &other.client, grant.key);
    expect_readable(&grant);
}

/* A card stops at the memory window's bounds, but Soft-RoCE only at the region's. */
TEST(a_memory_window_gives_no_access_past_the_end_of_its_region)
{
    struct grant grant = new_unbound(BINDABLE);
    size_t offset = REGION_BYTES - MW_BYTES;
    struct ibv_sge sink = part_of(grant.pair.client.mr, 0, MW_BYTES);
    struct ibv_send_wr *read = new_transfer(IBV_WR_RDMA_READ, sink, grant.region, offset);

    CHECK_EQ(bind_mw(&grant, offset, IBV_ACCESS_REMOTE_READ).status, IBV_WC_SUCCESS);
    read->wr.rdma.rkey = grant.key;
    CHECK_EQ(perform(&grant.pair.client, read).status, IBV_WC_SUCCESS);
    read->wr.rdma.remote_addr++;
    CHECK_EQ(perform(&grant.pair.client, read).status, IBV_WC_REM_ACCESS_ERR);
}

TEST(an_unbound_memory_window_grants_nothing)
{
    struct grant grant = new_unbound(BINDABLE);

    expect_unreadable(&grant, &grant.pair.client, grant.key);
}

TEST(invalidation_ends_the_grant)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);

    expect_readable(&grant);
    invalidate(&grant);
    expect_unreadable(&grant, &grant.pair.client, grant.key);
}

TEST(binding_again_makes_a_new_key_and_leaves_the_old_dead)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);
    uint32_t old_key = grant.key;

    invalidate(&grant);
    CHECK_EQ(bind_mw(&grant, MW_OFFSET, IBV_ACCESS_REMOTE_READ).status, IBV_WC_SUCCESS);
    expect_readable(&grant);
    expect_unreadable(&grant, &grant.pair.client, old_key);
}

TEST(freeing_a_bound_memory_window_ends_the_grant)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);

    expect_readable(&grant);
    test_release(grant.mw);
    expect_unreadable(&grant, &grant.pair.client, grant.key);
}

TEST(a_bound_memory_window_cannot_be_bound_again)
{
    struct grant grant = new_grant(IBV_ACCESS_REMOTE_READ);

    expect_bind_failure(&grant, 0, IBV_ACCESS_REMOTE_READ);
}

TEST(a_memory_window_cannot_reach_beyond_its_region)
{
    struct grant grant = new_unbound(BINDABLE);

    expect_bind_failure(&grant, REGION_BYTES - MW_BYTES + 1, IBV_ACCESS_REMOTE_READ);
}

TEST(binding_needs_the_regions_consent)
{
    struct grant unbindable = new_unbound(IBV_ACCESS_LOCAL_WRITE);
    struct grant read_only = new_unbound(IBV_ACCESS_MW_BIND);

    expect_bind_failure(&unbindable, 0, IBV_ACCESS_REMOTE_READ);
    expect_bind_failure(&read_only, 0, IBV_ACCESS_REMOTE_WRITE);
}
