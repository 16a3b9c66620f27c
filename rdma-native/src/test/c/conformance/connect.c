#include "support/requests.h"

enum { REQUEST_DATA_BYTES = 56, ACCEPT_DATA_BYTES = 196, REJECT_DATA_BYTES = 148 };
enum { REJECTED_NO_LISTENER = 8, REJECTED_BY_APPLICATION = 28 };

/* A listener, and a client that has not asked to connect yet. */
struct attempt {
    struct rdma_cm_id *listener;
    struct pair pair;
};

static struct attempt new_attempt(void)
{
    struct attempt attempt = {.listener = new_listener(RDMA_PS_TCP, &test_address)};

    attempt.pair.client =
        new_client(RDMA_PS_TCP, &attempt.listener->route.addr.src_storage, (struct end_options){0});
    return attempt;
}

static struct rdma_cm_event send_request(struct attempt *attempt, struct rdma_conn_param param)
{
    CHECK_OK(verbs->connect(attempt->pair.client.id, &param));

    struct rdma_cm_event request =
        expect_cm_event(attempt->listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    attempt->pair.server = new_end(request.id, (struct end_options){0});
    return request;
}

static struct rdma_cm_event send_reply(struct attempt *attempt, struct rdma_conn_param param)
{
    CHECK_OK(verbs->accept(attempt->pair.server.id, &param));
    return expect_cm_event(attempt->pair.client.id->channel, RDMA_CM_EVENT_ESTABLISHED);
}

static struct rdma_conn_param with_data(uint8_t bytes)
{
    struct rdma_conn_param param = usual_param();
    void *data = test_alloc(UINT8_MAX);

    fill_pattern(data, UINT8_MAX, bytes);
    param.private_data = data;
    param.private_data_len = bytes;
    return param;
}

static struct rdma_conn_param with_depths(uint8_t initiator_depth, uint8_t responder_resources)
{
    struct rdma_conn_param param = usual_param();

    param.initiator_depth = initiator_depth;
    param.responder_resources = responder_resources;
    return param;
}

static void expect_padded_data(struct rdma_cm_event event, uint8_t sent_bytes, uint8_t padded_bytes)
{
    const uint8_t *data = event.param.conn.private_data;

    CHECK_EQ(event.param.conn.private_data_len, padded_bytes);
    CHECK(has_pattern(data, sent_bytes, sent_bytes));
    CHECK(all_zero(data + sent_bytes, padded_bytes - sent_bytes));
}

TEST(a_request_names_its_listener_and_inherits_its_context)
{
    struct attempt attempt = new_attempt();

    attempt.listener->context = &attempt;
    struct rdma_cm_event request = send_request(&attempt, usual_param());
    CHECK_EQ(request.status, 0);
    CHECK(request.listen_id == attempt.listener);
    CHECK(request.id != attempt.listener);
    CHECK(request.id->context == &attempt);
    CHECK(request.id->channel == attempt.listener->channel);
    CHECK(request.id->verbs == test_device());
    CHECK_EQ(request.param.conn.qp_num, attempt.pair.client.id->qp->qp_num);
}

TEST(short_private_data_arrives_padded_with_zeros)
{
    struct attempt attempt = new_attempt();

    expect_padded_data(send_request(&attempt, with_data(5)), 5, REQUEST_DATA_BYTES);
    expect_padded_data(send_reply(&attempt, with_data(7)), 7, ACCEPT_DATA_BYTES);
}

TEST(the_longest_private_data_arrives_whole)
{
    struct attempt attempt = new_attempt();

    expect_padded_data(send_request(&attempt, with_data(REQUEST_DATA_BYTES)), REQUEST_DATA_BYTES,
                       REQUEST_DATA_BYTES);
    expect_padded_data(send_reply(&attempt, with_data(ACCEPT_DATA_BYTES)), ACCEPT_DATA_BYTES,
                       ACCEPT_DATA_BYTES);
}

TEST(too_much_private_data_is_refused)
{
    struct attempt first = new_attempt(), second = new_attempt();
    struct rdma_conn_param request = with_data(REQUEST_DATA_BYTES + 1);
    struct rdma_conn_param reply = with_data(ACCEPT_DATA_BYTES + 1);

    CHECK_EQ(verbs->connect(first.pair.client.id, &request), -EINVAL);
    CHECK_EQ(verbs->accept(send_request(&second, usual_param()).id, &reply), -EINVAL);
}

TEST(depths_arrive_swapped_to_the_local_view)
{
    struct attempt attempt = new_attempt();

    struct rdma_conn_param request = send_request(&attempt, with_depths(5, 9)).param.conn;
    CHECK_EQ(request.initiator_depth, 9);
    CHECK_EQ(request.responder_resources, 5);

    struct rdma_conn_param reply = send_reply(&attempt, with_depths(3, 5)).param.conn;
    CHECK_EQ(reply.initiator_depth, 5);
    CHECK_EQ(reply.responder_resources, 3);
}

/* At least, because a device may round a depth up to a power of two. */
TEST(queue_pairs_report_at_least_the_agreed_depths)
{
    static const uint8_t depths[][2] = {{0, 0}, {0, 16}, {1, 2}, {5, 1}, {16, 5}};

    for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
        uint8_t client_depth = depths[i][0], server_depth = depths[i][1];
        struct attempt attempt = new_attempt();

        send_request(&attempt, with_depths(client_depth, 16));
        establish_pair(&attempt.pair, with_depths(server_depth, client_depth));

        struct ibv_qp_attr client = qp_attributes(&attempt.pair.client);
        struct ibv_qp_attr server = qp_attributes(&attempt.pair.server);
        CHECK_EQ(client.qp_state, IBV_QPS_RTS);
        CHECK_EQ(server.qp_state, IBV_QPS_RTS);
        CHECK_GE(client.max_rd_atomic, client_depth);
        CHECK_GE(server.max_dest_rd_atomic, client_depth);
        CHECK_GE(server.max_rd_atomic, server_depth);
        CHECK_GE(client.max_dest_rd_atomic, server_depth);
        expect_delivery(&attempt.pair.client, &attempt.pair.server);
    }
}

TEST(a_depth_above_the_limit_is_refused)
{
    struct ibv_device_attr limits = test_device_limits();
    if (limits.max_qp_init_rd_atom >= RDMA_MAX_INIT_DEPTH - 1 ||
        limits.max_qp_rd_atom >= RDMA_MAX_RESP_RES - 1)
        test_skip("the device allows every depth that a request can name");

    struct rdma_conn_param deep_initiator = with_depths(limits.max_qp_init_rd_atom + 1, 1);
    struct rdma_conn_param deep_responder = with_depths(1, limits.max_qp_rd_atom + 1);
    struct attempt attempt = new_attempt();

    CHECK_EQ(verbs->connect(attempt.pair.client.id, &deep_initiator), -EINVAL);
    CHECK_EQ(verbs->connect(attempt.pair.client.id, &deep_responder), -EINVAL);
    send_request(&attempt, with_depths(limits.max_qp_init_rd_atom, limits.max_qp_rd_atom));
    CHECK_EQ(verbs->accept(attempt.pair.server.id, &deep_initiator), -EINVAL);
    CHECK_EQ(verbs->accept(attempt.pair.server.id, &deep_responder), -EINVAL);
}

static struct rdma_cm_event expect_rejection(const struct attempt *attempt)
{
    return expect_cm_event(attempt->pair.client.id->channel, RDMA_CM_EVENT_REJECTED);
}

TEST(a_port_with_no_listener_rejects_with_status_8)
{
    /* Bound and not listening, so that no other program can be there. */
    struct rdma_cm_id *holder = new_id(new_event_channel(), RDMA_PS_TCP);
    struct rdma_conn_param param = usual_param();

    CHECK_OK(verbs->bind_addr(holder, (struct sockaddr *)&test_address));
    struct end client =
        new_client(RDMA_PS_TCP, &holder->route.addr.src_storage, (struct end_options){0});
    CHECK_OK(verbs->connect(client.id, &param));
    CHECK_EQ(expect_cm_event(client.id->channel, RDMA_CM_EVENT_REJECTED).status,
             REJECTED_NO_LISTENER);
}

TEST(a_refusal_rejects_with_status_28_and_its_private_data)
{
    struct attempt attempt = new_attempt();

    CHECK_OK(verbs->reject(send_request(&attempt, usual_param()).id, with_data(9).private_data, 9));

    struct rdma_cm_event rejection = expect_rejection(&attempt);
    CHECK_EQ(rejection.status, REJECTED_BY_APPLICATION);
    expect_padded_data(rejection, 9, REJECT_DATA_BYTES);
}

TEST(destroying_a_request_unanswered_rejects_it)
{
    struct attempt attempt = new_attempt();
    struct rdma_conn_param param = usual_param();

    CHECK_OK(verbs->connect(attempt.pair.client.id, &param));
    test_release(expect_cm_event(attempt.listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    CHECK_EQ(expect_rejection(&attempt).status, REJECTED_BY_APPLICATION);
}

TEST(receives_may_be_posted_before_accepting)
{
    struct attempt attempt = new_attempt();
    struct end *client = &attempt.pair.client, *server = &attempt.pair.server;

    send_request(&attempt, usual_param());
    submit_receive(server, 1, part_of(server->mr, 0, 8));
    send_reply(&attempt, usual_param());
    submit_send(client, 2, part_of(client->mr, 0, 8));
    EXPECT_COMPLETION(server->recv_cq, 1, IBV_WC_SUCCESS);
    expect_cm_event(server->id->channel, RDMA_CM_EVENT_ESTABLISHED);
}

TEST(the_rnr_retry_count_governs_the_other_sides_sends)
{
    struct attempt attempt = new_attempt();
    struct rdma_conn_param request = usual_param(), reply = usual_param();

    request.rnr_retry_count = 2;
    reply.rnr_retry_count = 5;
    send_request(&attempt, request);
    establish_pair(&attempt.pair, reply);
    CHECK_EQ(qp_attributes(&attempt.pair.client).rnr_retry, 5);
    CHECK_EQ(qp_attributes(&attempt.pair.server).rnr_retry, 2);
}

TEST(the_ack_timeout_and_traffic_class_options_are_accepted)
{
    struct attempt attempt = {.listener = new_listener(RDMA_PS_TCP, &test_address)};
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), RDMA_PS_TCP,
                                            &attempt.listener->route.addr.src_storage);
    uint8_t ack_timeout = 17, traffic_class = 104;

    CHECK_OK(verbs->set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1));
    CHECK_OK(verbs->set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1));
    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    attempt.pair.client = new_end(id, (struct end_options){0});
    send_request(&attempt, usual_param());
    establish_pair(&attempt.pair, usual_param());
    expect_delivery(&attempt.pair.client, &attempt.pair.server);
}
