#include "support/requests.h"

static void expect_disconnected(const struct end *end)
{
    CHECK(expect_cm_event(end->id->channel, RDMA_CM_EVENT_DISCONNECTED).id == end->id);
}

static void expect_both_ends_flush(const struct end *closer, const struct end *other)
{
    submit_receive(closer, 1, part_of(closer->mr, 0, 8));
    submit_receive(other, 2, part_of(other->mr, 0, 8));

    CHECK_OK(verbs->disconnect(closer->id));
    EXPECT_COMPLETION(closer->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
    expect_disconnected(other);
    CHECK_OK(verbs->disconnect(other->id));
    EXPECT_COMPLETION(other->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
    expect_disconnected(closer);
    CHECK_EQ(qp_attributes(closer).qp_state, IBV_QPS_ERR);
    CHECK_EQ(qp_attributes(other).qp_state, IBV_QPS_ERR);
}

TEST(the_client_ends_the_connection_for_both)
{
    struct pair pair = new_pair();

    expect_both_ends_flush(&pair.client, &pair.server);
}

TEST(the_server_ends_the_connection_for_both)
{
    struct pair pair = new_pair();

    expect_both_ends_flush(&pair.server, &pair.client);
}

TEST(both_sides_may_disconnect_at_once)
{
    struct pair pair = new_pair();

    CHECK_OK(verbs->disconnect(pair.client.id));
    CHECK_OK(verbs->disconnect(pair.server.id));
    expect_disconnected(&pair.client);
    expect_disconnected(&pair.server);
}

TEST(destroying_a_connected_id_disconnects_the_peer)
{
    struct pair pair = new_pair();

    test_release(pair.client.id); /* its queue pair */
    test_release(pair.client.id);
    expect_disconnected(&pair.server);
}

TEST(a_completed_send_is_received_despite_the_disconnect_behind_it)
{
    struct pair pair = new_pair();

    fill_pattern(mr_bytes(pair.client.mr), 64, 1);
    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 64));
    submit_send(&pair.client, 2, part_of(pair.client.mr, 0, 64));
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_SUCCESS);
    CHECK_OK(verbs->disconnect(pair.client.id));
    expect_disconnected(&pair.server);
    CHECK_OK(verbs->disconnect(pair.server.id));
    EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS);
    CHECK(has_pattern(mr_bytes(pair.server.mr), 64, 1));
}

TEST(a_connection_outlives_its_listener)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct pair pair = new_pair_with((struct pair_options){.listener = listener});

    test_release(listener);
    expect_delivery(&pair.client, &pair.server);
}
