#include "support/requests.h"

enum { SLOT_BYTES = 64 };

static struct ibv_sge slot(const struct end *end, unsigned index)
{
    return part_of(end->mr, index * SLOT_BYTES, SLOT_BYTES);
}

/* Receive i will take message i, which has pattern i. Returns the sends as one chain. */
static struct ibv_send_wr *prepare_chain(const struct pair *pair, unsigned count)
{
    struct ibv_send_wr *first = NULL, **link = &first;

    for (unsigned i = 0; i < count; i++) {
        fill_pattern(mr_bytes(pair->client.mr) + i * SLOT_BYTES, SLOT_BYTES, i);
        submit_receive(&pair->server, i, slot(&pair->server, i));
        *link = new_request(IBV_WR_SEND, i, slot(&pair->client, i));
        link = &(*link)->next;
    }
    return first;
}

static void expect_chain_received(const struct end *receiver, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        EXPECT_COMPLETION(receiver->recv_cq, i, IBV_WC_SUCCESS);
        CHECK(has_pattern(mr_bytes(receiver->mr) + i * SLOT_BYTES, SLOT_BYTES, i));
    }
}

TEST(a_message_completes_on_both_sides)
{
    struct pair pair = new_pair();

    fill_pattern(mr_bytes(pair.client.mr), 100, 1);
    submit_receive(&pair.server, UINT64_MAX, part_of(pair.server.mr, 0, 200));
    submit_send(&pair.client, UINT64_MAX - 1, part_of(pair.client.mr, 0, 100));

    struct ibv_wc sent = EXPECT_COMPLETION(pair.client.send_cq, UINT64_MAX - 1, IBV_WC_SUCCESS);
    CHECK_EQ(sent.opcode, IBV_WC_SEND);
    CHECK_EQ(sent.qp_num, pair.client.id->qp->qp_num);

    struct ibv_wc received = EXPECT_COMPLETION(pair.server.recv_cq, UINT64_MAX, IBV_WC_SUCCESS);
    CHECK_EQ(received.opcode, IBV_WC_RECV);
    CHECK_EQ(received.byte_len, 100);
    CHECK_EQ(received.qp_num, pair.server.id->qp->qp_num);
    CHECK(!(received.wc_flags & IBV_WC_WITH_IMM));
    CHECK(has_pattern(mr_bytes(pair.server.mr), 100, 1));
    CHECK(all_zero(mr_bytes(pair.server.mr) + 100, 100));
}

TEST(an_empty_message_takes_a_receive)
{
    struct pair pair = new_pair();

    submit_receive(&pair.server, 1, slot(&pair.server, 0));
    submit_send(&pair.client, 2, (struct ibv_sge){0});
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_SUCCESS);
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, 0);
}

TEST(a_message_of_any_small_length_arrives_whole)
{
    enum { MAX_BYTES = 520 };
    struct pair pair = new_pair();

    for (unsigned length = 1; length <= MAX_BYTES; length++) {
        fill_pattern(mr_bytes(pair.client.mr), length, length);
        submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 2 * MAX_BYTES));
        submit_send(&pair.client, 2, part_of(pair.client.mr, 0, length));
        CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, length);
        EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_SUCCESS);
        CHECK(has_pattern(mr_bytes(pair.server.mr), length, length));
        CHECK(all_zero(mr_bytes(pair.server.mr) + length, MAX_BYTES));
    }
}

TEST(a_large_message_arrives_whole)
{
    enum { BYTES = (1 << 20) + 3 };
    struct pair pair = new_pair();
    struct ibv_mr *source = new_mr(pair.client.pd, BYTES, 0);
    struct ibv_mr *sink = new_mr(pair.server.pd, BYTES, IBV_ACCESS_LOCAL_WRITE);

    fill_pattern(source->addr, BYTES, 1);
    submit_receive(&pair.server, 1, part_of(sink, 0, BYTES));
    submit_send(&pair.client, 2, part_of(source, 0, BYTES));
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_SUCCESS);
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, BYTES);
    CHECK(has_pattern(sink->addr, BYTES, 1));
}

TEST(inline_data_is_copied_at_the_post_and_needs_no_key)
{
    struct pair pair = new_pair();
    uint8_t data[END_INLINE_BYTES];
    struct ibv_send_wr *request =
        new_request(IBV_WR_SEND, 1, (struct ibv_sge){(uintptr_t)data, sizeof data, 0});

    CHECK_GE(pair.client.cap.max_inline_data, sizeof data);
    fill_pattern(data, sizeof data, 1);
    request->send_flags |= IBV_SEND_INLINE;
    submit(&pair.client, request);
    explicit_bzero(data, sizeof data);

    submit_receive(&pair.server, 2, slot(&pair.server, 0));
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 2, IBV_WC_SUCCESS).byte_len, sizeof data);
    CHECK(has_pattern(mr_bytes(pair.server.mr), sizeof data, 1));
}

TEST(inline_and_other_messages_keep_their_order)
{
    enum { COUNT = 8 };
    struct pair pair = new_pair();
    struct ibv_send_wr *first = prepare_chain(&pair, COUNT);

    for (struct ibv_send_wr *each = first; each != NULL; each = each->next) {
        each->sg_list->length = END_INLINE_BYTES;
        each->send_flags |= each->wr_id % 3 == 2 ? 0 : IBV_SEND_INLINE;
    }
    submit(&pair.client, first);
    for (unsigned i = 0; i < COUNT; i++) {
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
        EXPECT_COMPLETION(pair.server.recv_cq, i, IBV_WC_SUCCESS);
        CHECK(has_pattern(mr_bytes(pair.server.mr) + i * SLOT_BYTES, END_INLINE_BYTES, i));
    }
    CHECK(stays_empty(pair.server.recv_cq));
}

TEST(an_inline_message_is_sent_again_until_the_receiver_is_ready)
{
    struct pair pair = new_pair();
    uint8_t data[END_INLINE_BYTES];

    for (unsigned i = 0; i < 3; i++) {
        struct ibv_send_wr *request =
            new_request(IBV_WR_SEND, i, (struct ibv_sge){(uintptr_t)data, sizeof data, 0});

        request->send_flags |= IBV_SEND_INLINE;
        fill_pattern(data, sizeof data, i);
        submit(&pair.client, request);
        explicit_bzero(data, sizeof data);
        CHECK(stays_empty(pair.client.send_cq));
    }
    for (unsigned i = 0; i < 3; i++)
        submit_receive(&pair.server, i, slot(&pair.server, i));
    for (unsigned i = 0; i < 3; i++) {
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
        EXPECT_COMPLETION(pair.server.recv_cq, i, IBV_WC_SUCCESS);
        CHECK(has_pattern(mr_bytes(pair.server.mr) + i * SLOT_BYTES, sizeof data, i));
    }
}

TEST(a_chain_stops_at_a_request_with_too_much_inline_data)
{
    struct pair pair = new_pair();
    struct ibv_send_wr *first = prepare_chain(&pair, 3), *second = first->next, *bad = NULL;

    second->send_flags |= IBV_SEND_INLINE;
    second->sg_list->length = END_MEMORY_BYTES / 2;
    CHECK_LT(verbs->post_send(pair.client.id->qp, first, &bad), 0);
    CHECK(bad == second);
    EXPECT_COMPLETION(pair.client.send_cq, 0, IBV_WC_SUCCESS);
    expect_chain_received(&pair.server, 1);
    CHECK(stays_empty(pair.server.recv_cq));
}

TEST(a_chain_completes_and_arrives_in_order)
{
    struct pair pair = new_pair();

    submit(&pair.client, prepare_chain(&pair, 32));
    for (unsigned i = 0; i < 32; i++)
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
    expect_chain_received(&pair.server, 32);
}

TEST(a_signalled_send_frees_the_slots_of_the_unsignalled_before_it)
{
    struct pair pair = new_pair_with((struct pair_options){.client.queue_depth = 8});

    for (int round = 0; round < 20; round++) {
        struct ibv_send_wr *chain = prepare_chain(&pair, 8);

        for (struct ibv_send_wr *each = chain; each->next != NULL; each = each->next)
            each->send_flags = 0;
        submit(&pair.client, chain);
        EXPECT_COMPLETION(pair.client.send_cq, 7, IBV_WC_SUCCESS);
        expect_chain_received(&pair.server, 8);
    }
    CHECK(stays_empty(pair.client.send_cq));
}

TEST(a_message_is_gathered_and_scattered)
{
    struct pair pair = new_pair();
    uint8_t message[100], *source = mr_bytes(pair.client.mr), *sink = mr_bytes(pair.server.mr);
    struct ibv_sge gather[] = {part_of(pair.client.mr, 500, 30), part_of(pair.client.mr, 0, 70)};
    struct ibv_sge scatter[] = {part_of(pair.server.mr, 900, 55), part_of(pair.server.mr, 0, 80)};
    struct ibv_recv_wr receive = {.wr_id = 1, .sg_list = scatter, .num_sge = 2}, *bad;
    struct ibv_send_wr send = {.sg_list = gather, .num_sge = 2, .opcode = IBV_WR_SEND};

    fill_pattern(message, sizeof message, 1);
    memcpy(source + 500, message, 30);
    memcpy(source, message + 30, 70);
    CHECK_OK(verbs->post_recv(pair.server.id->qp, &receive, &bad));
    submit(&pair.client, &send);
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, 100);
    CHECK_OK(memcmp(sink + 900, message, 55));
    CHECK_OK(memcmp(sink, message + 55, 45));
}

TEST(immediate_data_arrives_with_the_message)
{
    struct pair pair = new_pair();
    struct ibv_send_wr *request = new_request(IBV_WR_SEND_WITH_IMM, 1, slot(&pair.client, 0));

    request->imm_data = 0xA1B2C3D4;
    submit_receive(&pair.server, 2, slot(&pair.server, 0));
    CHECK_EQ(perform(&pair.client, request).status, IBV_WC_SUCCESS);

    struct ibv_wc received = EXPECT_COMPLETION(pair.server.recv_cq, 2, IBV_WC_SUCCESS);
    CHECK(received.wc_flags & IBV_WC_WITH_IMM);
    CHECK_EQ(received.imm_data, 0xA1B2C3D4);
}

TEST(a_poll_returns_no_more_than_it_is_asked_for)
{
    struct pair pair = new_pair();
    struct ibv_wc batch[4] = {[3].wr_id = 99};
    unsigned seen = 0;

    submit(&pair.client, prepare_chain(&pair, 10));
    for (unsigned i = 0; i < 10; i++)
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
    while (seen < 10) {
        int count = verbs->poll_cq(pair.server.recv_cq, 3, batch);

        CHECK(count >= 0 && count <= 3);
        for (int i = 0; i < count; i++)
            CHECK_EQ(batch[i].wr_id, seen++);
    }
    CHECK_EQ(batch[3].wr_id, 99);
}
