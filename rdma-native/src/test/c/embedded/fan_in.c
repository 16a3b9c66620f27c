/* Many connections on one completion queue and one shared receive queue. */
#include "loops.h"

#include <fcntl.h>
#include <stdio.h>

enum { PEERS = 80, IN_FLIGHT = 3, ROUNDS = 100, MESSAGE_BYTES = 4200, BUFFERS = PEERS * IN_FLIGHT };

struct hub {
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    struct ibv_xrcd *xrcd;
    struct ibv_mr *buffers;
    uint32_t srq_number;
};

static void release_xrcd(void *xrcd)
{
    CHECK_OK(verbs->close_xrcd(xrcd));
}

static void post_buffer(const struct hub *hub, uint64_t index)
{
    submit_shared_receive(hub->srq, index,
                          part_of(hub->buffers, index * MESSAGE_BYTES, MESSAGE_BYTES));
}

static struct hub new_hub(bool is_xrc)
{
    struct hub hub = {.pd = new_pd(), .cq = new_cq(2 * BUFFERS, NULL, NULL)};
    hub.buffers = new_mr(hub.pd, BUFFERS * MESSAGE_BYTES, IBV_ACCESS_LOCAL_WRITE);
    if (is_xrc) {
        struct ibv_xrcd_init_attr domain = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
                                            O_CREAT};
        CHECK_OK(verbs->open_xrcd(test_device(), &domain, &hub.xrcd));
        test_defer(release_xrcd, hub.xrcd);
        hub.srq = new_srq_ex(&(struct ibv_srq_init_attr_ex){
            .attr.max_wr = BUFFERS,
            .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                         IBV_SRQ_INIT_ATTR_CQ,
            .srq_type = IBV_SRQT_XRC,
            .pd = hub.pd,
            .xrcd = hub.xrcd,
            .cq = hub.cq,
        });
        CHECK_OK(verbs->get_srq_num(hub.srq, &hub.srq_number));
    } else {
        hub.srq = new_srq(hub.pd, BUFFERS);
    }
    for (uint64_t i = 0; i < BUFFERS; i++)
        post_buffer(&hub, i);
    return hub;
}

static struct rdma_cm_id *connect_peer(const struct hub *hub, struct rdma_cm_id *listener,
                                       struct rdma_event_channel *events, struct ibv_cq *peers_cq)
{
    struct rdma_cm_id *id = new_resolved_id(events, RDMA_PS_TCP, &listener->route.addr.src_storage);
    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(events, RDMA_CM_EVENT_ROUTE_RESOLVED);
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = peers_cq,
        .recv_cq = peers_cq,
        .cap.max_send_wr = ROUNDS,
        .qp_type = hub->xrcd ? IBV_QPT_XRC_SEND : IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD,
        .pd = hub->pd,
        .xrcd = hub->xrcd,
    };
    add_qp(id, &attr);
    CHECK_OK(verbs->connect(id, NULL));
    struct rdma_cm_id *accepted =
        expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
    attr.send_cq = attr.recv_cq = hub->cq;
    attr.srq = hub->xrcd ? NULL : hub->srq;
    attr.qp_type = hub->xrcd ? IBV_QPT_XRC_RECV : IBV_QPT_RC;
    add_qp(accepted, &attr);
    CHECK_OK(verbs->accept(accepted, NULL));
    expect_cm_event(events, RDMA_CM_EVENT_ESTABLISHED);
    expect_cm_event(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    return id;
}

static void send_numbered(const struct hub *hub, struct rdma_cm_id *id, struct ibv_sge sge,
                          uint32_t number)
{
    struct ibv_send_wr request =
                           {
                               .sg_list = &sge,
                               .num_sge = 1,
                               .opcode = IBV_WR_SEND_WITH_IMM,
                               .imm_data = number,
                               .qp_type.xrc.remote_srqn = hub->srq_number,
                           },
                       *bad;
    CHECK_OK(verbs->post_send(id->qp, &request, &bad));
}

static long resident_shared_kib(void)
{
    char line[128];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "re");
    while (fgets(line, sizeof line, status) && sscanf(line, "RssShmem: %ld", &kib) != 1)
        continue;
    fclose(status);
    CHECK_GE(kib, 0);
    return kib;
}

static void expect_orderly_fan_in(bool is_xrc)
{
    struct hub hub = new_hub(is_xrc);
    struct ibv_cq *peers_cq = new_cq(PEERS * ROUNDS, NULL, NULL);
    struct ibv_sge message = part_of(new_mr(hub.pd, MESSAGE_BYTES, 0), 0, MESSAGE_BYTES);
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct rdma_event_channel *events = new_event_channel();
    struct rdma_cm_id *peers[PEERS];
    uint32_t received[PEERS] = {0};
    for (int i = 0; i < PEERS; i++)
        peers[i] = connect_peer(&hub, listener, events, peers_cq);
    for (uint32_t number = 0; number < BUFFERS; number++)
        send_numbered(&hub, peers[number % PEERS], message, number);
    for (int i = 0; i < PEERS * ROUNDS; i++) {
        struct ibv_wc wc, none;
        do
            CHECK_EQ(verbs->poll_cq(peers_cq, 1, &none), 0);
        while (verbs->poll_cq(hub.cq, 1, &wc) == 0);
        CHECK_OK(wc.status);
        CHECK_EQ(wc.imm_data / PEERS, received[wc.imm_data % PEERS]++);
        post_buffer(&hub, wc.wr_id);
        if (wc.imm_data + BUFFERS < PEERS * ROUNDS)
            send_numbered(&hub, peers[wc.imm_data % PEERS], message, wc.imm_data + BUFFERS);
    }
    CHECK_EQ(setting("rnr_events"), 0);
    /* Each peer sent more than a ring holds. Both ends' mappings are in this process. */
    CHECK_LT(resident_shared_kib() / (2 * PEERS), 120);
}

TEST(rc_peers_keep_their_order_and_touch_little_of_their_rings)
{
    expect_orderly_fan_in(false);
}

TEST(xrc_peers_keep_their_order_and_touch_little_of_their_rings)
{
    expect_orderly_fan_in(true);
}
