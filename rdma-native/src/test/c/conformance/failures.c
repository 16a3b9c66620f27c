/* Full queues, a receiver that is not ready, and what becomes of a queue pair after an error. */
#include "support/requests.h"

enum { MORE_THAN_ANY_ROUNDING = 256 };

static struct ibv_sge word(const struct end *end)
{
    return part_of(end->mr, 0, 8);
}

static void expect_broken(const struct end *end)
{
    submit_send(end, 77, word(end));
    EXPECT_COMPLETION(end->send_cq, 77, IBV_WC_WR_FLUSH_ERR);
    CHECK_EQ(qp_attributes(end).qp_state, IBV_QPS_ERR);
}

/* Devices disagree on the status at both ends. */
TEST(a_message_too_large_for_its_buffer_fails_both_sides)
{
    struct pair pair = new_pair();

    fill_pattern(mr_bytes(pair.client.mr), 65, 1);
    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 64));
    submit_receive(&pair.server, 2, part_of(pair.server.mr, 1000, 1000));

    struct ibv_wc sent =
        perform(&pair.client, new_request(IBV_WR_SEND, 3, part_of(pair.client.mr, 0, 65)));
    CHECK(sent.status == IBV_WC_REM_INV_REQ_ERR || sent.status == IBV_WC_REM_OP_ERR);

    struct ibv_wc received = next_completion(pair.server.recv_cq);
    CHECK_EQ(received.wr_id, 1);
    CHECK(received.status != IBV_WC_SUCCESS);
    EXPECT_COMPLETION(pair.server.recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
    CHECK(all_zero(mr_bytes(pair.server.mr) + 64, END_MEMORY_BYTES - 64));
    expect_broken(&pair.client);
}

static void expect_protection_error(const struct pair *pair, struct ibv_sge source)
{
    struct ibv_send_wr *request = new_request(IBV_WR_SEND, 1, source);

    /* A failure completes even when it was not asked to. */
    request->send_flags = 0;
    submit_receive(&pair->server, 2, part_of(pair->server.mr, 0, 64));

    struct ibv_wc failed = perform(&pair->client, request);
    CHECK(failed_with(failed, IBV_WC_LOC_PROT_ERR));
    CHECK_EQ(failed.qp_num, pair->client.id->qp->qp_num);
    expect_broken(&pair->client);
}

TEST(a_send_with_a_bad_local_key_fails)
{
    struct pair pair = new_pair();
    struct ibv_sge source = word(&pair.client);

    source.lkey ^= 0x5A5A5A;
    expect_protection_error(&pair, source);
}

TEST(a_send_from_another_protection_domain_fails)
{
    struct pair pair = new_pair();

    expect_protection_error(&pair, word(&pair.server));
}

TEST(a_send_from_beyond_its_region_fails)
{
    struct pair pair = new_pair();

    expect_protection_error(&pair, part_of(pair.client.mr, END_MEMORY_BYTES - 7, 8));
}

TEST(a_receive_into_read_only_memory_fails_both_sides)
{
    struct pair pair = new_pair();
    struct ibv_mr *read_only = new_mr(pair.server.pd, 64, 0);

    fill_pattern(mr_bytes(pair.client.mr), 8, 1);
    submit_receive(&pair.server, 1, part_of(read_only, 0, 64));
    submit_send(&pair.client, 2, word(&pair.client));
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_REM_OP_ERR);
    CHECK(next_completion(pair.server.recv_cq).status != IBV_WC_SUCCESS);
    CHECK(all_zero(read_only->addr, 64));
}

/* With no receive posted nothing completes, so even a software device fills up. */
TEST(a_full_send_queue_refuses_until_it_drains)
{
    struct pair pair = new_pair_with((struct pair_options){
        .client.queue_depth = 8, .server.queue_depth = MORE_THAN_ANY_ROUNDING});
    struct ibv_send_wr *request = new_request(IBV_WR_SEND, 0, word(&pair.client)), *bad = NULL;
    int result;

    while ((result = verbs->post_send(pair.client.id->qp, request, &bad)) == 0)
        CHECK_LT(++request->wr_id, MORE_THAN_ANY_ROUNDING);
    CHECK_EQ(result, -ENOMEM);
    CHECK(bad == request);
    CHECK_GE(pair.client.cap.max_send_wr, 8);
    CHECK_GE(request->wr_id, pair.client.cap.max_send_wr);

    for (uint64_t i = 0; i < request->wr_id; i++) {
        submit_receive(&pair.server, i, word(&pair.server));
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
        EXPECT_COMPLETION(pair.server.recv_cq, i, IBV_WC_SUCCESS);
    }
    expect_delivery(&pair.client, &pair.server);
}

TEST(a_full_receive_queue_refuses)
{
    struct end end = new_pair_with((struct pair_options){.server.queue_depth = 8}).server;
    struct ibv_sge sink = word(&end);
    struct ibv_recv_wr request = {.sg_list = &sink, .num_sge = 1}, *bad = NULL;
    int result;

    while ((result = verbs->post_recv(end.id->qp, &request, &bad)) == 0)
        CHECK_LT(++request.wr_id, MORE_THAN_ANY_ROUNDING);
    CHECK_EQ(result, -ENOMEM);
    CHECK(bad == &request);
    CHECK_GE(end.cap.max_recv_wr, 8);
    CHECK_GE(request.wr_id, end.cap.max_recv_wr);
}

static void expect_rnr_failure(uint8_t retries)
{
    struct rdma_conn_param param = usual_param();

    param.rnr_retry_count = retries;
    struct pair pair = new_pair_with((struct pair_options){.param = &param});
    submit_send(&pair.client, 1, word(&pair.client));
    submit_send(&pair.client, 2, word(&pair.client));
    EXPECT_COMPLETION(pair.client.send_cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_WR_FLUSH_ERR);
    expect_broken(&pair.client);
}

TEST(a_receiver_that_is_not_ready_fails_a_send_without_retries)
{
    expect_rnr_failure(0);
}

TEST(a_receiver_that_stays_not_ready_exhausts_the_retries)
{
    expect_rnr_failure(6);
}

TEST(a_retried_send_arrives_once_and_in_order)
{
    struct pair pair = new_pair();

    submit_send(&pair.client, 1, part_of(pair.client.mr, 0, 1));
    submit_send(&pair.client, 2, part_of(pair.client.mr, 0, 2));
    CHECK(stays_empty(pair.client.send_cq));
    for (uint64_t i = 1; i <= 3; i++)
        submit_receive(&pair.server, i, word(&pair.server));
    for (uint64_t i = 1; i <= 2; i++) {
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
        CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, i, IBV_WC_SUCCESS).byte_len, i);
    }
    CHECK(stays_empty(pair.server.recv_cq));
}

TEST(the_rnr_delay_can_change_on_a_live_connection)
{
    struct pair pair = new_pair();
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS, .min_rnr_timer = 3};

    CHECK_OK(verbs->modify_qp(pair.server.id->qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER));
    CHECK_EQ(qp_attributes(&pair.server).min_rnr_timer, 3);
    expect_delivery(&pair.client, &pair.server);
}

TEST(an_error_flushes_all_that_is_posted_in_order)
{
    struct pair pair = new_pair();

    for (uint64_t i = 0; i < 4; i++) {
        submit_receive(&pair.client, i, word(&pair.client));
        submit_send(&pair.client, i, word(&pair.client));
    }
    move_to_error(&pair.client);
    for (uint64_t i = 0; i < 4; i++) {
        struct ibv_wc flushed = EXPECT_COMPLETION(pair.client.recv_cq, i, IBV_WC_WR_FLUSH_ERR);

        CHECK_EQ(flushed.qp_num, pair.client.id->qp->qp_num);
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_WR_FLUSH_ERR);
    }
}

/* A card flushes a late receive too, but Soft-RoCE leaves it posted. */
TEST(a_send_posted_after_an_error_is_flushed)
{
    struct pair pair = new_pair();

    move_to_error(&pair.client);
    expect_broken(&pair.client);
}
