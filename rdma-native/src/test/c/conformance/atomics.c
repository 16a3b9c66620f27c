/* No test polls the target. */
#include "support/requests.h"

enum { COUNTERS_BYTES = 64, ATOMIC = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC };

static struct ibv_mr *new_counters(struct ibv_pd *pd, unsigned access)
{
    if (test_device_limits().atomic_cap == IBV_ATOMIC_NONE)
        test_skip("the device has no atomics");
    return new_mr(pd, COUNTERS_BYTES, access);
}

static uint64_t *counters_of(const struct ibv_mr *mr)
{
    return mr->addr;
}

static uint64_t old_value(const struct end *end, struct ibv_send_wr *request,
                          enum ibv_wc_opcode opcode)
{
    struct ibv_wc wc = perform(end, request);

    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.opcode, opcode);
    return counters_of(end->mr)[0];
}

TEST(fetch_and_add_returns_the_old_value_and_wraps)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_counters(pair.server.pd, ATOMIC);
    struct ibv_send_wr *add = new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &pair.client, target, 8, 5);

    counters_of(target)[1] = UINT64_MAX - 1;
    CHECK_EQ(old_value(&pair.client, add, IBV_WC_FETCH_ADD), UINT64_MAX - 1);
    CHECK_EQ(old_value(&pair.client, add, IBV_WC_FETCH_ADD), 3);
    CHECK_EQ(counters_of(target)[1], 8);
    CHECK(counters_of(target)[0] == 0 && counters_of(target)[2] == 0);
}

TEST(compare_and_swap_stores_only_on_a_match)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_counters(pair.server.pd, ATOMIC);
    struct ibv_send_wr *swap = new_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, &pair.client, target, 0, 7);

    counters_of(target)[0] = 7;
    swap->wr.atomic.swap = 0x0102030405060708;
    CHECK_EQ(old_value(&pair.client, swap, IBV_WC_COMP_SWAP), 7);
    swap->wr.atomic.swap = 9;
    CHECK_EQ(old_value(&pair.client, swap, IBV_WC_COMP_SWAP), 0x0102030405060708);
    CHECK_EQ(counters_of(target)[0], 0x0102030405060708);
}

TEST(additions_from_two_connections_all_count)
{
    enum { EACH = 24 };
    struct pair first = new_pair();
    struct pair second = new_pair_with((struct pair_options){.server.pd = first.server.pd});
    struct ibv_mr *target = new_counters(first.server.pd, ATOMIC);

    for (int i = 0; i < EACH; i++) {
        submit(&first.client, new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &first.client, target, 0, 1));
        submit(&second.client,
               new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &second.client, target, 0, 1000));
    }
    for (int i = 0; i < EACH; i++) {
        EXPECT_COMPLETION(first.client.send_cq, 0, IBV_WC_SUCCESS);
        EXPECT_COMPLETION(second.client.send_cq, 0, IBV_WC_SUCCESS);
    }
    CHECK_EQ(counters_of(target)[0], EACH * 1001);
}

static void expect_refusal(unsigned access, size_t offset, uint32_t key_damage,
                           enum ibv_wc_status status)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_counters(pair.server.pd, access);
    struct ibv_send_wr *add =
        new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &pair.client, target, offset, 1);

    add->wr.atomic.rkey ^= key_damage;
    CHECK_EQ(perform(&pair.client, add).status, status);
    CHECK(all_zero(target->addr, COUNTERS_BYTES));
}

TEST(a_forged_key_changes_nothing)
{
    expect_refusal(ATOMIC, 0, 1, IBV_WC_REM_ACCESS_ERR);
}

TEST(an_address_out_of_bounds_changes_nothing)
{
    expect_refusal(ATOMIC, COUNTERS_BYTES, 0, IBV_WC_REM_ACCESS_ERR);
}

TEST(the_rights_to_read_and_write_are_not_enough)
{
    expect_refusal(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE, 0, 0,
                   IBV_WC_REM_ACCESS_ERR);
}

/* Soft-RoCE refuses the post. A card takes it, and the target refuses. */
TEST(a_misaligned_address_changes_nothing)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_counters(pair.server.pd, ATOMIC);
    struct ibv_send_wr *add = new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, &pair.client, target, 4, 1);
    struct ibv_send_wr *bad;
    int result = verbs->post_send(pair.client.id->qp, add, &bad);

    if (result == 0)
        EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_REM_INV_REQ_ERR);
    else
        CHECK_EQ(result, -EINVAL);
    CHECK(all_zero(target->addr, COUNTERS_BYTES));
}
