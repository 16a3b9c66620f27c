#include "support/requests.h"

enum { HEADER_BYTES = sizeof(struct ibv_grh), PAYLOAD_BYTES = 100 };
enum { REQUEST_DATA_BYTES = 180, REPLY_DATA_BYTES = 136 };

/* Two datagram queue pairs, and what the client learnt by resolving the server's port. */
struct service {
    struct end client;
    struct end server;
    struct rdma_ud_param request;
    struct rdma_ud_param reply;
    struct ibv_ah *to_server;
};

static void release_handle(void *handle)
{
    CHECK_OK(verbs->destroy_ah(handle));
}

static struct end ask(struct rdma_cm_id *listener)
{
    struct rdma_conn_param param = {.private_data = "ask", .private_data_len = 3};
    struct end client =
        new_client(RDMA_PS_UDP, &listener->route.addr.src_storage, (struct end_options){0});

    CHECK_OK(verbs->connect(client.id, &param));
    return client;
}

static struct service new_service(void)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP, &test_address);
    struct service service = {.client = ask(listener)};
    struct rdma_cm_event request =
        expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);

    service.request = request.param.ud;
    service.server = new_end(request.id, (struct end_options){0});

    struct rdma_conn_param answer = {
        .private_data = "answer", .private_data_len = 6, .qp_num = request.id->qp->qp_num};
    CHECK_OK(verbs->accept(request.id, &answer));
    service.reply = expect_cm_event(service.client.id->channel, RDMA_CM_EVENT_ESTABLISHED).param.ud;
    CHECK_OK(verbs->create_ah(service.client.pd, &service.reply.ah_attr, &service.to_server));
    test_defer(release_handle, service.to_server);
    return service;
}

static struct ibv_send_wr *new_datagram(const struct end *sender, struct ibv_ah *handle,
                                        uint32_t qp_num, unsigned seed)
{
    struct ibv_send_wr *request =
        new_request(IBV_WR_SEND, seed, part_of(sender->mr, 1024, PAYLOAD_BYTES));

    fill_pattern(mr_bytes(sender->mr) + 1024, PAYLOAD_BYTES, seed);
    request->wr.ud.ah = handle;
    request->wr.ud.remote_qpn = qp_num;
    request->wr.ud.remote_qkey = RDMA_UDP_QKEY;
    return request;
}

static struct ibv_send_wr *to_server(const struct service *service, unsigned seed)
{
    return new_datagram(&service->client, service->to_server, service->reply.qp_num, seed);
}

static void make_room(const struct end *receiver)
{
    submit_receive(receiver, 0, part_of(receiver->mr, 0, HEADER_BYTES + PAYLOAD_BYTES));
}

static struct ibv_wc expect_datagram(const struct end *sender, struct ibv_send_wr *request,
                                     const struct end *receiver)
{
    CHECK_EQ(perform(sender, request).status, IBV_WC_SUCCESS);

    struct ibv_wc wc = EXPECT_COMPLETION(receiver->recv_cq, 0, IBV_WC_SUCCESS);
    CHECK_EQ(wc.opcode, IBV_WC_RECV);
    CHECK_EQ(wc.byte_len, HEADER_BYTES + PAYLOAD_BYTES);
    CHECK_EQ(wc.src_qp, sender->id->qp->qp_num);
    CHECK(has_pattern(mr_bytes(receiver->mr) + HEADER_BYTES, PAYLOAD_BYTES, request->wr_id));
    return wc;
}

TEST(resolving_a_service_gives_its_queue_pair_and_key)
{
    struct service service = new_service();

    CHECK_EQ(service.client.id->qp->qp_type, IBV_QPT_UD);
    CHECK_EQ(service.reply.qp_num, service.server.id->qp->qp_num);
    CHECK_EQ(service.reply.qkey, RDMA_UDP_QKEY);
    CHECK_EQ(service.request.private_data_len, REQUEST_DATA_BYTES);
    CHECK_EQ(service.reply.private_data_len, REPLY_DATA_BYTES);
    CHECK_OK(strcmp(service.request.private_data, "ask"));
    CHECK_OK(strcmp(service.reply.private_data, "answer"));
}

TEST(a_refused_service_is_unreachable)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP, &test_address);
    struct end client = ask(listener);

    CHECK_OK(verbs->reject(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id,
                           NULL, 0));
    CHECK(expect_cm_event(client.id->channel, RDMA_CM_EVENT_UNREACHABLE).status != 0);
}

TEST(a_datagram_lands_after_the_routing_header)
{
    struct service service = new_service();

    make_room(&service.server);

    struct ibv_wc wc = expect_datagram(&service.client, to_server(&service, 1), &service.server);
    CHECK_EQ(!!(wc.wc_flags & IBV_WC_GRH), service.reply.ah_attr.is_global);
    CHECK(!(wc.wc_flags & IBV_WC_WITH_IMM));
}

TEST(a_datagram_carries_immediate_data)
{
    struct service service = new_service();
    struct ibv_send_wr *request = to_server(&service, 1);

    request->opcode = IBV_WR_SEND_WITH_IMM;
    request->imm_data = 0x0A0B0C0D;
    make_room(&service.server);

    struct ibv_wc wc = expect_datagram(&service.client, request, &service.server);
    CHECK(wc.wc_flags & IBV_WC_WITH_IMM);
    CHECK_EQ(wc.imm_data, 0x0A0B0C0D);
}

TEST(a_completion_and_its_header_are_enough_to_reply)
{
    struct service service = new_service();
    struct end *server = &service.server;
    struct ibv_ah *back;

    make_room(server);
    make_room(&service.client);

    struct ibv_wc wc = expect_datagram(&service.client, to_server(&service, 1), server);
    CHECK_OK(
        verbs->create_ah_from_wc(server->pd, &wc, server->mr->addr, server->id->port_num, &back));
    test_defer(release_handle, back);
    expect_datagram(server, new_datagram(server, back, wc.src_qp, 2), &service.client);
}

TEST(a_datagram_with_the_wrong_key_is_dropped)
{
    struct service service = new_service();
    struct ibv_send_wr *stray = to_server(&service, 1);

    stray->wr.ud.remote_qkey = RDMA_UDP_QKEY + 1;
    make_room(&service.server);
    CHECK_EQ(perform(&service.client, stray).status, IBV_WC_SUCCESS);
    CHECK(stays_empty(service.server.recv_cq));
    expect_datagram(&service.client, to_server(&service, 2), &service.server);
}

TEST(a_datagram_with_no_receive_posted_is_dropped)
{
    struct service service = new_service();

    CHECK_EQ(perform(&service.client, to_server(&service, 1)).status, IBV_WC_SUCCESS);
    CHECK(stays_empty(service.server.recv_cq));
    make_room(&service.server);
    expect_datagram(&service.client, to_server(&service, 2), &service.server);
}
