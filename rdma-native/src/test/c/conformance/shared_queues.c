#include "support/requests.h"

enum { PEERS = 3, MESSAGES_EACH = 8, BUFFERS = PEERS * MESSAGES_EACH, BUFFER_BYTES = 64 };

/* Connections whose server ends share one receive queue and its completion queue. */
struct fan_in {
    struct ibv_srq *srq;
    struct ibv_cq *cq;
    struct ibv_mr *buffers;
    struct pair peers[PEERS];
};

static struct fan_in new_fan_in(void)
{
    struct ibv_pd *pd = new_pd();
    struct fan_in fan = {.buffers = new_mr(pd, BUFFERS * BUFFER_BYTES, IBV_ACCESS_LOCAL_WRITE)};
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);

    fan.cq = new_cq(2 * BUFFERS, NULL, NULL);
    fan.srq = new_srq(pd, BUFFERS);
    for (int i = 0; i < PEERS; i++)
        fan.peers[i] = new_pair_with((struct pair_options){
            .server = {.pd = pd, .recv_cq = fan.cq, .srq = fan.srq}, .listener = listener});
    return fan;
}

static void post_buffers(const struct fan_in *fan, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        submit_shared_receive(fan->srq, i, part_of(fan->buffers, i * BUFFER_BYTES, BUFFER_BYTES));
}

/* A message is two bytes: who sent it, and its number. */
static void send_numbered(const struct fan_in *fan, uint8_t peer, uint8_t number)
{
    const struct end *client = &fan->peers[peer].client;

    mr_bytes(client->mr)[2 * number] = peer;
    mr_bytes(client->mr)[2 * number + 1] = number;
    submit_send(client, number, part_of(client->mr, 2 * number, 2));
}

/* Buffers may be taken in any order, so the completion says which. */
static const uint8_t *next_message(const struct fan_in *fan)
{
    struct ibv_wc wc = next_completion(fan->cq);

    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.byte_len, 2);
    CHECK(wc.wr_id < BUFFERS);

    const uint8_t *message = mr_bytes(fan->buffers) + wc.wr_id * BUFFER_BYTES;
    CHECK_LT(message[0], PEERS);
    CHECK_EQ(wc.qp_num, fan->peers[message[0]].server.id->qp->qp_num);
    return message;
}

TEST(peers_share_the_buffers_and_each_keeps_its_order)
{
    struct fan_in fan = new_fan_in();
    uint8_t received[PEERS] = {0};

    post_buffers(&fan, BUFFERS);
    for (uint8_t number = 0; number < MESSAGES_EACH; number++)
        for (uint8_t peer = 0; peer < PEERS; peer++)
            send_numbered(&fan, peer, number);
    for (int i = 0; i < BUFFERS; i++) {
        const uint8_t *message = next_message(&fan);

        CHECK_EQ(message[1], received[message[0]]++);
    }
    expect_delivery(&fan.peers[0].server, &fan.peers[0].client);
}

TEST(an_empty_queue_makes_senders_wait)
{
    struct fan_in fan = new_fan_in();

    send_numbered(&fan, 0, 0);
    send_numbered(&fan, 2, 0);
    CHECK(stays_empty(fan.cq));
    post_buffers(&fan, 2);
    CHECK_EQ(1 << next_message(&fan)[0] | 1 << next_message(&fan)[0], 1 << 0 | 1 << 2);
}

TEST(a_failed_queue_pair_reports_its_last_request_and_flushes_no_buffer)
{
    struct fan_in fan = new_fan_in();

    post_buffers(&fan, 4);
    move_to_error(&fan.peers[0].server);
    expect_async_event(IBV_EVENT_QP_LAST_WQE_REACHED, fan.peers[0].server.id->qp);
    CHECK(stays_empty(fan.cq));

    test_release(fan.peers[0].server.id);
    for (uint8_t number = 0; number < 4; number++) {
        send_numbered(&fan, 1, number);
        CHECK_EQ(next_message(&fan)[1], number);
    }
}

TEST(a_disconnect_reports_the_last_request)
{
    struct fan_in fan = new_fan_in();

    CHECK_OK(verbs->disconnect(fan.peers[1].server.id));
    expect_async_event(IBV_EVENT_QP_LAST_WQE_REACHED, fan.peers[1].server.id->qp);
}

TEST(an_oversize_message_costs_one_buffer_and_one_connection)
{
    struct fan_in fan = new_fan_in();
    const struct end *offender = &fan.peers[0].client;

    post_buffers(&fan, 2);
    submit_send(offender, 1, part_of(offender->mr, 0, BUFFER_BYTES + 1));
    CHECK(next_completion(offender->send_cq).status != IBV_WC_SUCCESS);

    struct ibv_wc failed = next_completion(fan.cq);
    CHECK(failed.status != IBV_WC_SUCCESS);
    CHECK(failed.wr_id < 2);
    CHECK_EQ(failed.qp_num, fan.peers[0].server.id->qp->qp_num);
    send_numbered(&fan, 1, 5);
    CHECK_EQ(next_message(&fan)[1], 5);
}

TEST(a_full_queue_refuses)
{
    struct fan_in fan = new_fan_in();
    struct ibv_sge sink = part_of(fan.buffers, 0, BUFFER_BYTES);
    struct ibv_recv_wr request = {.sg_list = &sink, .num_sge = 1}, *bad = NULL;
    int result;

    while ((result = verbs->post_srq_recv(fan.srq, &request, &bad)) == 0)
        CHECK_LT(++request.wr_id, 16 * BUFFERS);
    CHECK_EQ(result, -ENOMEM);
    CHECK(bad == &request);
    CHECK_GE(request.wr_id, BUFFERS);
}

TEST(a_queue_with_a_queue_pair_is_busy_and_keeps_working)
{
    struct fan_in fan = new_fan_in();

    CHECK_EQ(verbs->destroy_srq(fan.srq), -EBUSY);
    post_buffers(&fan, 1);
    send_numbered(&fan, 2, 3);
    CHECK_EQ(next_message(&fan)[1], 3);
}
