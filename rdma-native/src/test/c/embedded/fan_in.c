/* Many connections on one completion queue and one shared receive queue. */
#include "embedded/device/device.h"
#include "embedded/device/progress.h"
#include "embedded/queue/cq.h"
#include "loops.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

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
    struct hub hub = {.pd = new_pd(), .cq = new_cq(2 * BUFFERS, new_comp_channel(), NULL)};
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

struct crowd {
    struct hub hub;
    struct ibv_cq *cq;
    struct ibv_sge message;
    struct rdma_cm_id *peers[PEERS];
};

static struct crowd new_crowd(bool is_xrc)
{
    struct crowd crowd = {.hub = new_hub(is_xrc), .cq = new_cq(PEERS * ROUNDS, NULL, NULL)};
    crowd.message = part_of(new_mr(crowd.hub.pd, MESSAGE_BYTES, 0), 0, MESSAGE_BYTES);
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct rdma_event_channel *events = new_event_channel();
    for (int i = 0; i < PEERS; i++)
        crowd.peers[i] = connect_peer(&crowd.hub, listener, events, crowd.cq);
    return crowd;
}

/* The peers take turns by the number. */
static void send_numbered(struct crowd *crowd, uint32_t number, unsigned flags)
{
    struct ibv_send_wr *bad;
    struct ibv_send_wr request = {
        .wr_id = number,
        .sg_list = &crowd->message,
        .num_sge = 1,
        .opcode = IBV_WR_SEND_WITH_IMM,
        .send_flags = flags,
        .imm_data = number,
        .qp_type.xrc.remote_srqn = crowd->hub.srq_number,
    };
    CHECK_OK(verbs->post_send(crowd->peers[number % PEERS]->qp, &request, &bad));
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
    struct crowd crowd = new_crowd(is_xrc);
    uint32_t received[PEERS] = {0};
    for (uint32_t number = 0; number < BUFFERS; number++)
        send_numbered(&crowd, number, 0);
    for (int i = 0; i < PEERS * ROUNDS; i++) {
        struct ibv_wc wc, none;
        do
            CHECK_EQ(verbs->poll_cq(crowd.cq, 1, &none), 0);
        while (verbs->poll_cq(crowd.hub.cq, 1, &wc) == 0);
        CHECK_OK(wc.status);
        CHECK_EQ(wc.imm_data / PEERS, received[wc.imm_data % PEERS]++);
        post_buffer(&crowd.hub, wc.wr_id);
        if (wc.imm_data + BUFFERS < PEERS * ROUNDS)
            send_numbered(&crowd, wc.imm_data + BUFFERS, 0);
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

static void receive_some(const struct hub *hub, int count)
{
    for (int i = 0; i < count; i++) {
        struct ibv_wc wc = next_completion(hub->cq);
        CHECK_OK(wc.status);
        post_buffer(hub, wc.wr_id);
    }
}

/* Leaves both ends of every connection hot. */
static void send_one_each(struct crowd *crowd, unsigned flags)
{
    struct ibv_wc none;
    CHECK_EQ(verbs->poll_cq(crowd->cq, 1, &none), 0);
    CHECK_EQ(verbs->poll_cq(crowd->hub.cq, 1, &none), 0);
    for (uint32_t number = 0; number < PEERS; number++)
        send_numbered(crowd, number, flags);
    receive_some(&crowd->hub, PEERS);
}

static void wake_with_one_message(struct crowd *crowd, unsigned delay_us)
{
    struct ibv_cq *cq = crowd->hub.cq;
    CHECK_OK(verbs->req_notify_cq(cq));
    usleep(delay_us);
    send_numbered(crowd, delay_us, 0);
    CHECK(readable_within(cq->channel->fd, PATIENCE_MS));
    CHECK_OK(verbs->get_cq_event(cq->channel, &cq));
    verbs->ack_cq_events(cq, 1);
    receive_some(&crowd->hub, 1);
}

TEST(a_sleeper_among_a_crowd_is_woken_early_and_late_and_then_the_device_rests)
{
    struct crowd crowd = new_crowd(false);
    /* These span the time for which the crowd is watched. */
    for (unsigned delay_us = 0; delay_us < 1000; delay_us += 20) {
        send_one_each(&crowd, 0);
        wake_with_one_message(&crowd, delay_us);
    }
    send_one_each(&crowd, 0);
    CHECK_OK(verbs->req_notify_cq(crowd.hub.cq));
    expect_device_at_rest();
}

TEST(arming_again_and_again_does_not_keep_an_idle_crowd_hot)
{
    struct crowd crowd = new_crowd(false);
    const struct engine *engine = &cq_of(crowd.hub.cq)->engine;
    send_one_each(&crowd, 0);
    /* The test stands in for the device's thread, and each sleep lasts 100 us by its clock. */
    emb_lock(&emb_device_lock);
    for (int i = 0; i < 10; i++) {
        CHECK_OK(verbs->req_notify_cq(crowd.hub.cq));
        emb_engines_tend(emb_now_ns() + 100000, false);
    }
    emb_unlock(&emb_device_lock);
    CHECK_EQ(PEEK(engine->hot_count), 0);
}

static void expect_completions_beside_a_destroyed_peer(bool is_xrc)
{
    struct crowd crowd = new_crowd(is_xrc);
    bool is_complete[PEERS] = {0};
    send_one_each(&crowd, IBV_SEND_SIGNALED);
    /* It posted last, so it is among those whose completions are awaited. */
    test_release(crowd.peers[PEERS - 1]->qp);
    for (int left = PEERS - 1; left;) {
        struct ibv_wc wc = next_completion(crowd.cq);
        if (wc.wr_id == PEERS - 1)
            continue;
        CHECK_OK(wc.status);
        CHECK(!is_complete[wc.wr_id]);
        is_complete[wc.wr_id] = true;
        left--;
    }
}

TEST(each_send_of_an_rc_crowd_completes_once_though_a_sender_is_destroyed)
{
    expect_completions_beside_a_destroyed_peer(false);
}

TEST(each_send_of_an_xrc_crowd_completes_once_though_a_sender_is_destroyed)
{
    expect_completions_beside_a_destroyed_peer(true);
}
