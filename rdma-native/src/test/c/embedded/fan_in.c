/* Many connections on one completion queue and one shared receive queue. */
#include "embedded/device/device.h"
#include "embedded/device/progress.h"
#include "embedded/queue/cq.h"
#include "embedded/queue/qp.h"
#include "loops.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PEERS = 80, IN_FLIGHT = 3, ROUNDS = 150, MESSAGE_BYTES = 4200, BUFFERS = PEERS * IN_FLIGHT };

struct receiver {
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

static void post_buffer(const struct receiver *receiver, uint64_t index)
{
    submit_shared_receive(receiver->srq, index,
                          part_of(receiver->buffers, index * MESSAGE_BYTES, MESSAGE_BYTES));
}

static struct receiver new_receiver(bool is_xrc)
{
    struct receiver receiver = {.pd = new_pd(),
                                .cq = new_cq(2 * BUFFERS, new_comp_channel(), NULL)};
    receiver.buffers = new_mr(receiver.pd, BUFFERS * MESSAGE_BYTES, IBV_ACCESS_LOCAL_WRITE);
    if (is_xrc) {
        struct ibv_xrcd_init_attr domain = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
                                            O_CREAT};
        CHECK_OK(verbs->open_xrcd(test_device(), &domain, &receiver.xrcd));
        test_defer(release_xrcd, receiver.xrcd);
        receiver.srq = new_srq_ex(&(struct ibv_srq_init_attr_ex){
            .attr.max_wr = BUFFERS,
            .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                         IBV_SRQ_INIT_ATTR_CQ,
            .srq_type = IBV_SRQT_XRC,
            .pd = receiver.pd,
            .xrcd = receiver.xrcd,
            .cq = receiver.cq,
        });
        CHECK_OK(verbs->get_srq_num(receiver.srq, &receiver.srq_number));
    } else {
        receiver.srq = new_srq(receiver.pd, BUFFERS);
    }
    for (uint64_t i = 0; i < BUFFERS; i++)
        post_buffer(&receiver, i);
    return receiver;
}

static struct rdma_cm_id *connect_peer(const struct receiver *receiver, struct rdma_cm_id *listener,
                                       struct rdma_event_channel *events, struct ibv_cq *peers_cq)
{
    struct rdma_cm_id *id = new_resolved_id(events, RDMA_PS_TCP, &listener->route.addr.src_storage);
    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(events, RDMA_CM_EVENT_ROUTE_RESOLVED);
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = peers_cq,
        .recv_cq = peers_cq,
        .cap.max_send_wr = ROUNDS,
        .qp_type = receiver->xrcd ? IBV_QPT_XRC_SEND : IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD,
        .pd = receiver->pd,
        .xrcd = receiver->xrcd,
    };
    add_qp(id, &attr);
    CHECK_OK(verbs->connect(id, NULL));
    struct rdma_cm_id *accepted =
        expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
    attr.send_cq = attr.recv_cq = receiver->cq;
    attr.srq = receiver->xrcd ? NULL : receiver->srq;
    attr.qp_type = receiver->xrcd ? IBV_QPT_XRC_RECV : IBV_QPT_RC;
    add_qp(accepted, &attr);
    CHECK_OK(verbs->accept(accepted, NULL));
    expect_cm_event(events, RDMA_CM_EVENT_ESTABLISHED);
    expect_cm_event(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    return id;
}

struct connections {
    struct receiver receiver;
    struct ibv_cq *cq;
    struct ibv_sge message;
    struct rdma_cm_id *peers[PEERS];
};

static struct connections new_connections(bool is_xrc)
{
    struct connections connections = {.receiver = new_receiver(is_xrc),
                                      .cq = new_cq(PEERS * ROUNDS, NULL, NULL)};
    connections.message =
        part_of(new_mr(connections.receiver.pd, MESSAGE_BYTES, 0), 0, MESSAGE_BYTES);
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct rdma_event_channel *events = new_event_channel();
    for (int i = 0; i < PEERS; i++)
        connections.peers[i] =
            connect_peer(&connections.receiver, listener, events, connections.cq);
    return connections;
}

/* The peers take turns by the number. */
static void send_numbered(struct connections *connections, uint32_t number, unsigned flags)
{
    struct ibv_send_wr *bad;
    struct ibv_send_wr request = {
        .wr_id = number,
        .sg_list = &connections->message,
        .num_sge = 1,
        .opcode = IBV_WR_SEND_WITH_IMM,
        .send_flags = flags,
        .imm_data = number,
        .qp_type.xrc.remote_srqn = connections->receiver.srq_number,
    };
    CHECK_OK(verbs->post_send(connections->peers[number % PEERS]->qp, &request, &bad));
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
    struct connections connections = new_connections(is_xrc);
    uint32_t received[PEERS] = {0};
    for (uint32_t number = 0; number < BUFFERS; number++)
        send_numbered(&connections, number, 0);
    for (int i = 0; i < PEERS * ROUNDS; i++) {
        struct ibv_wc wc, none;
        do
            CHECK_EQ(verbs->poll_cq(connections.cq, 1, &none), 0);
        while (verbs->poll_cq(connections.receiver.cq, 1, &wc) == 0);
        CHECK_OK(wc.status);
        CHECK_EQ(wc.imm_data / PEERS, received[wc.imm_data % PEERS]++);
        post_buffer(&connections.receiver, wc.wr_id);
        if (wc.imm_data + BUFFERS < PEERS * ROUNDS)
            send_numbered(&connections, wc.imm_data + BUFFERS, 0);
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

static void receive_some(const struct receiver *receiver, int count)
{
    for (int i = 0; i < count; i++) {
        struct ibv_wc wc = next_completion(receiver->cq);
        CHECK_OK(wc.status);
        post_buffer(receiver, wc.wr_id);
    }
}

/* Leaves both ends of every connection hot. */
static void send_one_each(struct connections *connections, unsigned flags)
{
    struct ibv_wc none;
    CHECK_EQ(verbs->poll_cq(connections->cq, 1, &none), 0);
    CHECK_EQ(verbs->poll_cq(connections->receiver.cq, 1, &none), 0);
    for (uint32_t number = 0; number < PEERS; number++)
        send_numbered(connections, number, flags);
    receive_some(&connections->receiver, PEERS);
}

static void wake_with_one_message(struct connections *connections, unsigned delay_us)
{
    struct ibv_cq *cq = connections->receiver.cq;
    CHECK_OK(verbs->req_notify_cq(cq));
    usleep(delay_us);
    send_numbered(connections, delay_us, 0);
    CHECK(readable_within(cq->channel->fd, PATIENCE_MS));
    CHECK_OK(verbs->get_cq_event(cq->channel, &cq));
    verbs->ack_cq_events(cq, 1);
    receive_some(&connections->receiver, 1);
}

TEST(a_sleeper_with_many_connections_is_woken_early_and_late_and_then_the_device_idles)
{
    struct connections connections = new_connections(false);
    /* These span the time for which the device's thread spins on the connections. */
    for (unsigned delay_us = 0; delay_us < 1000; delay_us += 20) {
        send_one_each(&connections, 0);
        wake_with_one_message(&connections, delay_us);
    }
    send_one_each(&connections, 0);
    CHECK_OK(verbs->req_notify_cq(connections.receiver.cq));
    expect_device_idle();
}

TEST(arming_again_and_again_does_not_keep_many_idle_connections_hot)
{
    struct connections connections = new_connections(false);
    const struct engine *engine = &cq_of(connections.receiver.cq)->engine;
    send_one_each(&connections, 0);
    /* The test stands in for the device's thread, and each sleep lasts 100 us by its clock. */
    emb_lock(&emb_device_lock);
    for (int i = 0; i < 10; i++) {
        CHECK_OK(verbs->req_notify_cq(connections.receiver.cq));
        emb_engines_progress(emb_now_ns() + 100000, false);
    }
    emb_unlock(&emb_device_lock);
    CHECK_EQ(PEEK(engine->hot_count), 0);
}

/* Returns how many stay hot, after each has had one message beyond that many bytes, long ago. */
static unsigned hot_after_pause(uint64_t earlier_bytes)
{
    struct connections connections = new_connections(false);
    struct ibv_cq *cq = connections.receiver.cq;
    struct engine *engine = &cq_of(cq)->engine;
    struct ibv_wc none;
    send_one_each(&connections, 0);
    /* The device's thread is held, or it might cool them itself. */
    emb_lock(&emb_device_lock);
    LIST_EACH(item, &engine->members)
    {
        struct qp *qp = OWNER(item, struct qp, member);
        emb_engine_on_doorbell(qp);
        /* It began when the machine did, so no pause of a slow test ends it. */
        qp->burst = (struct burst){earlier_bytes, 1, emb_now_ns()};
    }
    send_one_each(&connections, 0);
    LIST_EACH(item, &engine->members)
    {
        OWNER(item, struct qp, member)->burst.last_ns = 1;
    }
    /* These are too few polls to cool any by their count. */
    for (int poll = 0; poll < 20; poll++)
        verbs->poll_cq(cq, 1, &none);
    unsigned hot_count = PEEK(engine->hot_count);
    emb_unlock(&emb_device_lock);
    /* Those that have cooled still get their messages. */
    send_one_each(&connections, 0);
    return hot_count;
}

TEST(among_many_hot_connections_one_cools_soon_after_a_burst)
{
    CHECK_GE(32, hot_after_pause(MIN_BURST_BYTES - 1));
}

TEST(among_many_hot_connections_one_stays_hot_after_a_few_messages)
{
    CHECK_EQ(hot_after_pause(0), PEERS);
}

static void expect_completions_beside_a_destroyed_peer(bool is_xrc)
{
    struct connections connections = new_connections(is_xrc);
    bool is_complete[PEERS] = {0};
    send_one_each(&connections, IBV_SEND_SIGNALED);
    /* It posted last, so it is among those whose completions are awaited. */
    test_release(connections.peers[PEERS - 1]->qp);
    for (int left = PEERS - 1; left;) {
        struct ibv_wc wc = next_completion(connections.cq);
        if (wc.wr_id == PEERS - 1)
            continue;
        CHECK_OK(wc.status);
        CHECK(!is_complete[wc.wr_id]);
        is_complete[wc.wr_id] = true;
        left--;
    }
}

TEST(each_send_of_many_rc_connections_completes_once_though_a_sender_is_destroyed)
{
    expect_completions_beside_a_destroyed_peer(false);
}

TEST(each_send_of_many_xrc_connections_completes_once_though_a_sender_is_destroyed)
{
    expect_completions_beside_a_destroyed_peer(true);
}
