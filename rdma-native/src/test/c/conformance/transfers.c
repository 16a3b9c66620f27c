/* READ and WRITE. No test polls the target while a transfer is under way. */
#include "support/requests.h"

enum { TARGET_BYTES = 4096 };
enum {
    READABLE = IBV_ACCESS_REMOTE_READ,
    WRITABLE = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
};

TEST(a_read_fetches_just_the_named_bytes)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, TARGET_BYTES, READABLE);

    memset(target->addr, 0xFF, TARGET_BYTES);
    fill_pattern(mr_bytes(target) + 13, 101, 1);

    struct ibv_wc wc = perform(
        &pair.client, new_transfer(IBV_WR_RDMA_READ, part_of(pair.client.mr, 1, 101), target, 13));
    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.opcode, IBV_WC_RDMA_READ);
    CHECK_EQ(wc.byte_len, 101);
    CHECK(has_pattern(mr_bytes(pair.client.mr) + 1, 101, 1));
    CHECK(mr_bytes(pair.client.mr)[0] == 0 && mr_bytes(pair.client.mr)[102] == 0);
}

TEST(a_write_places_just_the_named_bytes_and_takes_no_receive)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.client.pd, TARGET_BYTES, WRITABLE);
    size_t offset = TARGET_BYTES - 101;

    fill_pattern(mr_bytes(pair.server.mr), 200, 1);
    submit_receive(&pair.client, 1, part_of(pair.client.mr, 0, 200));

    struct ibv_wc wc =
        perform(&pair.server,
                new_transfer(IBV_WR_RDMA_WRITE, part_of(pair.server.mr, 0, 101), target, offset));
    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.opcode, IBV_WC_RDMA_WRITE);
    CHECK(stays_empty(pair.client.recv_cq));
    CHECK(all_zero(target->addr, offset));
    CHECK(has_pattern(mr_bytes(target) + offset, 101, 1));
}

TEST(an_empty_write_needs_no_key_and_no_receive)
{
    struct pair pair = new_pair();

    CHECK_EQ(perform(&pair.client, new_request(IBV_WR_RDMA_WRITE, 1, (struct ibv_sge){0})).status,
             IBV_WC_SUCCESS);
    expect_delivery(&pair.client, &pair.server);
}

TEST(a_large_write_reads_back_intact)
{
    enum { BYTES = (1 << 20) + 5 };
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, BYTES, READABLE | WRITABLE);
    struct ibv_mr *source = new_mr(pair.client.pd, BYTES, 0);
    struct ibv_mr *sink = new_mr(pair.client.pd, BYTES, IBV_ACCESS_LOCAL_WRITE);

    fill_pattern(source->addr, BYTES, 1);
    submit(&pair.client, new_transfer(IBV_WR_RDMA_WRITE, part_of(source, 0, BYTES), target, 0));
    submit(&pair.client, new_transfer(IBV_WR_RDMA_READ, part_of(sink, 0, BYTES), target, 0));
    CHECK_EQ(EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
    CHECK_EQ(EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_READ);
    CHECK(has_pattern(sink->addr, BYTES, 1));
}

TEST(a_message_is_seen_after_the_write_before_it)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, END_MEMORY_BYTES, WRITABLE);
    struct ibv_send_wr *chain =
        new_transfer(IBV_WR_RDMA_WRITE, part_of(pair.client.mr, 0, END_MEMORY_BYTES), target, 0);

    fill_pattern(mr_bytes(pair.client.mr), END_MEMORY_BYTES, 1);
    chain->next = new_request(IBV_WR_SEND, 1, (struct ibv_sge){0});
    submit_receive(&pair.server, 2, part_of(pair.server.mr, 0, 8));
    submit(&pair.client, chain);
    EXPECT_COMPLETION(pair.server.recv_cq, 2, IBV_WC_SUCCESS);
    CHECK(has_pattern(target->addr, END_MEMORY_BYTES, 1));
}

TEST(reads_beyond_the_depth_wait_and_complete_in_order)
{
    enum { READS = 16, BLOCK_BYTES = TARGET_BYTES / READS };
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, TARGET_BYTES, READABLE);

    fill_pattern(target->addr, TARGET_BYTES, 1);
    for (unsigned i = 0; i < READS; i++) {
        struct ibv_sge sink = part_of(pair.client.mr, i * BLOCK_BYTES, BLOCK_BYTES);
        struct ibv_send_wr *read = new_transfer(IBV_WR_RDMA_READ, sink, target, i * BLOCK_BYTES);

        read->wr_id = i;
        submit(&pair.client, read);
    }
    submit(&pair.client, new_request(IBV_WR_RDMA_WRITE, READS, (struct ibv_sge){0}));
    for (unsigned i = 0; i <= READS; i++)
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
    CHECK(has_pattern(mr_bytes(pair.client.mr), TARGET_BYTES, 1));
}

static struct pair new_deep_pair(void)
{
    struct rdma_conn_param param = usual_param();
    param.initiator_depth = param.responder_resources = 16;
    return new_pair_with((struct pair_options){.param = &param});
}

/* A chain of READs with their index as id, each to the offset that it comes from. */
static void chain_reads(struct ibv_send_wr **reads, const uint32_t *lengths, unsigned count,
                        const struct ibv_mr *sink, const struct ibv_mr *target)
{
    for (size_t i = 0, at = 0; i < count; at += lengths[i++]) {
        reads[i] = new_transfer(IBV_WR_RDMA_READ, part_of(sink, at, lengths[i]), target, at);
        reads[i]->wr_id = i;
        if (i)
            reads[i - 1]->next = reads[i];
    }
}

TEST(a_chain_of_short_and_long_reads_lands_each_in_its_place)
{
    static const uint32_t LENGTHS[] = {1,  512, 1024, 1025, 7,  40000, 3, 64, 65, 2,
                                       90, 11,  500,  13,   17, 1000,  5, 19, 23, 29};
    enum { READS = sizeof LENGTHS / sizeof *LENGTHS, BYTES = 65536 };
    struct pair pair = new_deep_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, BYTES, READABLE);
    struct ibv_mr *sink = new_mr(pair.client.pd, BYTES, IBV_ACCESS_LOCAL_WRITE);
    struct ibv_send_wr *reads[READS];
    fill_pattern(target->addr, BYTES, 1);
    chain_reads(reads, LENGTHS, READS, sink, target);
    struct ibv_send_wr *probe = new_request(IBV_WR_RDMA_WRITE, READS, (struct ibv_sge){0});
    probe->send_flags = 0;
    probe->next = reads[10];
    reads[9]->next = probe;

    submit(&pair.client, reads[0]);
    size_t bytes = 0;
    for (unsigned i = 0; i < READS; bytes += LENGTHS[i++])
        CHECK_EQ(EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS).byte_len, LENGTHS[i]);
    CHECK(has_pattern(sink->addr, bytes, 1));
    CHECK(all_zero(mr_bytes(sink) + bytes, BYTES - bytes));
}

static void expect_fault_in_chain(bool is_local)
{
    enum { READS = 6, FAULTY = 3, BYTES = 100 };
    static const uint32_t LENGTHS[READS] = {BYTES, BYTES, BYTES, BYTES, BYTES, BYTES};
    struct pair pair = new_deep_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, TARGET_BYTES, READABLE);
    struct ibv_send_wr *reads[READS];
    fill_pattern(target->addr, TARGET_BYTES, 1);
    chain_reads(reads, LENGTHS, READS, pair.client.mr, target);
    if (is_local)
        *reads[FAULTY]->sg_list = part_of(new_mr(pair.client.pd, BYTES, 0), 0, BYTES);
    else
        reads[FAULTY]->wr.rdma.remote_addr = (uintptr_t)target->addr + TARGET_BYTES - BYTES + 1;

    submit(&pair.client, reads[0]);
    enum ibv_wc_status fault = is_local ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR;
    for (unsigned i = 0; i < READS; i++)
        EXPECT_COMPLETION(pair.client.send_cq, i,
                          i < FAULTY    ? IBV_WC_SUCCESS
                          : i == FAULTY ? fault
                                        : IBV_WC_WR_FLUSH_ERR);
    CHECK(has_pattern(pair.client.mr->addr, FAULTY * BYTES, 1));
    CHECK(all_zero(mr_bytes(pair.client.mr) + FAULTY * BYTES, (READS - FAULTY) * BYTES));
}

TEST(a_fault_in_a_chain_of_reads_is_reported_for_its_own_request)
{
    expect_fault_in_chain(false);
    expect_fault_in_chain(true);
}

enum fault { FORGED_KEY, STALE_KEY, OTHER_DOMAIN, PAST_THE_END, BEFORE_THE_START, MISSING_RIGHT };

static void expect_refusal(enum ibv_wr_opcode opcode, enum fault fault)
{
    struct pair pair = new_pair();
    unsigned all_but_the_needed = opcode == IBV_WR_RDMA_READ ? WRITABLE : READABLE;
    struct ibv_mr *target = new_mr(
        fault == OTHER_DOMAIN ? new_pd() : pair.server.pd, TARGET_BYTES,
        fault == MISSING_RIGHT ? IBV_ACCESS_LOCAL_WRITE | all_but_the_needed : READABLE | WRITABLE);
    uint8_t *remote = target->addr;
    struct ibv_send_wr *request = new_transfer(opcode, part_of(pair.client.mr, 0, 64), target, 0);

    fill_pattern(remote, TARGET_BYTES, 1);
    if (fault == FORGED_KEY)
        request->wr.rdma.rkey ^= 1;
    else if (fault == STALE_KEY)
        test_release(target);
    else if (fault == PAST_THE_END)
        request->wr.rdma.remote_addr += TARGET_BYTES - 63;
    else if (fault == BEFORE_THE_START)
        request->wr.rdma.remote_addr -= 1;

    request->next = new_request(IBV_WR_RDMA_WRITE, 1, (struct ibv_sge){0});
    CHECK_EQ(perform(&pair.client, request).status, IBV_WC_REM_ACCESS_ERR);
    EXPECT_COMPLETION(pair.client.send_cq, 1, IBV_WC_WR_FLUSH_ERR);
    CHECK_EQ(qp_attributes(&pair.client).qp_state, IBV_QPS_ERR);
    CHECK(has_pattern(remote, TARGET_BYTES, 1));
    CHECK(all_zero(mr_bytes(pair.client.mr), 64));
}

static void expect_both_refused(enum fault fault)
{
    expect_refusal(IBV_WR_RDMA_READ, fault);
    expect_refusal(IBV_WR_RDMA_WRITE, fault);
}

TEST(a_forged_key_moves_no_byte)
{
    expect_both_refused(FORGED_KEY);
}

TEST(the_key_of_a_deregistered_region_moves_no_byte)
{
    expect_both_refused(STALE_KEY);
}

TEST(a_key_of_another_protection_domain_moves_no_byte)
{
    expect_both_refused(OTHER_DOMAIN);
}

TEST(a_range_one_byte_out_of_bounds_moves_no_byte)
{
    expect_both_refused(PAST_THE_END);
    expect_both_refused(BEFORE_THE_START);
}

TEST(a_missing_right_moves_no_byte)
{
    expect_both_refused(MISSING_RIGHT);
}

TEST(a_refusal_breaks_the_targets_queue_pair_too)
{
    struct pair pair = new_pair();

    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 8));
    submit(&pair.client,
           new_transfer(IBV_WR_RDMA_READ, part_of(pair.client.mr, 0, 8), pair.server.mr, 0));
    EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_REM_ACCESS_ERR);
    EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST(a_read_into_read_only_memory_fails_locally)
{
    struct pair pair = new_pair();
    struct ibv_mr *target = new_mr(pair.server.pd, 64, READABLE);
    struct ibv_mr *sink = new_mr(pair.client.pd, 64, 0);

    fill_pattern(target->addr, 64, 1);
    submit(&pair.client, new_transfer(IBV_WR_RDMA_READ, part_of(sink, 0, 64), target, 0));
    EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_LOC_PROT_ERR);
    CHECK(all_zero(sink->addr, 64));
}
