/*
 * An XRC connection is one-way, and each request names a shared queue of the target's domain.
 * The XRC calls follow rdma-core's man pages, librdmacm, the mlx5 provider and Linux's uverbs.
 */
#include "support/requests.h"

#include <fcntl.h>

enum { INBOX_BUFFERS = 4, BUFFER_BYTES = 64 };

struct inbox {
    struct ibv_srq *srq;
    struct ibv_cq *cq;
    struct ibv_mr *buffers;
    uint32_t number;
};

static void release_domain(void *domain)
{
    CHECK_OK(verbs->close_xrcd(domain));
}

static struct ibv_xrcd *new_domain(void)
{
    struct ibv_xrcd_init_attr attr = {
        .comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
        .fd = -1,
        .oflags = O_CREAT,
    };
    struct ibv_xrcd *domain;
    int result = verbs->open_xrcd(test_device(), &attr, &domain);

    if (result == -EOPNOTSUPP && !(test_device_limits().device_cap_flags & IBV_DEVICE_XRC))
        test_skip("the device has no XRC");
    CHECK_OK(result);
    test_defer(release_domain, domain);
    return domain;
}

static struct ibv_srq_init_attr_ex describe_queue(struct ibv_xrcd *domain, struct ibv_pd *pd,
                                                  struct ibv_cq *cq)
{
    return (struct ibv_srq_init_attr_ex){
        .attr = {.max_wr = INBOX_BUFFERS, .max_sge = 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                     IBV_SRQ_INIT_ATTR_CQ,
        .srq_type = IBV_SRQT_XRC,
        .pd = pd,
        .xrcd = domain,
        .cq = cq,
    };
}

/* With a protection domain of its own, and all its buffers posted. */
static struct inbox new_inbox(struct ibv_xrcd *domain)
{
    struct ibv_pd *pd = new_pd();
    struct inbox inbox = {.cq = new_cq(2 * INBOX_BUFFERS, NULL, NULL)};
    struct ibv_srq_init_attr_ex attr = describe_queue(domain, pd, inbox.cq);

    inbox.buffers = new_mr(pd, INBOX_BUFFERS * BUFFER_BYTES, IBV_ACCESS_LOCAL_WRITE);
    inbox.srq = new_srq_ex(&attr);
    CHECK_OK(verbs->get_srq_num(inbox.srq, &inbox.number));
    for (unsigned i = 0; i < INBOX_BUFFERS; i++)
        submit_shared_receive(inbox.srq, i, part_of(inbox.buffers, i * BUFFER_BYTES, BUFFER_BYTES));
    return inbox;
}

static struct pair new_xrc_pair(struct ibv_xrcd *domain)
{
    return new_pair_with((struct pair_options){
        .client.qp_type = IBV_QPT_XRC_SEND,
        .server = {.qp_type = IBV_QPT_XRC_RECV, .xrcd = domain},
    });
}

static enum ibv_wc_status perform_at(const struct end *initiator, const struct inbox *inbox,
                                     struct ibv_send_wr *request)
{
    request->qp_type.xrc.remote_srqn = inbox->number;
    return perform(initiator, request).status;
}

static enum ibv_wc_status send_to(const struct end *initiator, const struct inbox *inbox,
                                  unsigned seed)
{
    fill_pattern(mr_bytes(initiator->mr), BUFFER_BYTES, seed);
    return perform_at(initiator, inbox,
                      new_request(IBV_WR_SEND, seed, part_of(initiator->mr, 0, BUFFER_BYTES)));
}

static void expect_arrival(const struct end *initiator, const struct inbox *inbox, unsigned seed)
{
    CHECK_EQ(send_to(initiator, inbox, seed), IBV_WC_SUCCESS);

    struct ibv_wc wc = next_completion(inbox->cq);
    CHECK_EQ(wc.status, IBV_WC_SUCCESS);
    CHECK_EQ(wc.byte_len, BUFFER_BYTES);
    CHECK(wc.wr_id < INBOX_BUFFERS);
    CHECK(has_pattern(mr_bytes(inbox->buffers) + wc.wr_id * BUFFER_BYTES, BUFFER_BYTES, seed));
}

TEST(one_queue_pair_reaches_each_queue_by_its_number)
{
    struct ibv_xrcd *domain = new_domain();
    struct inbox orders = new_inbox(domain), audit = new_inbox(domain);
    struct pair pair = new_xrc_pair(domain);

    CHECK(orders.number != audit.number);
    expect_arrival(&pair.client, &audit, 1);
    expect_arrival(&pair.client, &orders, 2);
    expect_arrival(&pair.client, &audit, 3);
    CHECK(stays_empty(orders.cq));
}

TEST(many_queue_pairs_feed_one_queue_and_it_outlives_them)
{
    struct ibv_xrcd *domain = new_domain();
    struct inbox inbox = new_inbox(domain);
    struct pair first = new_xrc_pair(domain), second = new_xrc_pair(domain);

    expect_arrival(&first.client, &inbox, 1);
    expect_arrival(&second.client, &inbox, 2);
    CHECK_OK(verbs->disconnect(first.client.id));
    expect_cm_event(first.server.id->channel, RDMA_CM_EVENT_DISCONNECTED);
    test_release(first.server.id);
    expect_arrival(&second.client, &inbox, 3);
}

TEST(a_queue_of_another_domain_is_out_of_reach)
{
    struct inbox foreign = new_inbox(new_domain());
    struct pair pair = new_xrc_pair(new_domain());

    CHECK(send_to(&pair.client, &foreign, 1) != IBV_WC_SUCCESS);
    CHECK(stays_empty(foreign.cq));
    CHECK(all_zero(foreign.buffers->addr, foreign.buffers->length));
}

TEST(reads_and_writes_reach_the_named_queues_protection_domain)
{
    struct ibv_xrcd *domain = new_domain();
    struct inbox inbox = new_inbox(domain);
    struct end client = new_xrc_pair(domain).client;
    struct ibv_mr *target =
        new_mr(inbox.buffers->pd, 64,
               IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
    struct ibv_send_wr *write =
        new_transfer(IBV_WR_RDMA_WRITE, part_of(client.mr, 0, 64), target, 0);
    struct ibv_send_wr *read =
        new_transfer(IBV_WR_RDMA_READ, part_of(client.mr, 64, 64), target, 0);

    fill_pattern(mr_bytes(client.mr), 64, 1);
    CHECK_EQ(perform_at(&client, &inbox, write), IBV_WC_SUCCESS);
    CHECK_EQ(perform_at(&client, &inbox, read), IBV_WC_SUCCESS);
    CHECK(has_pattern(mr_bytes(client.mr) + 64, 64, 1));
}

TEST(a_domain_with_a_queue_is_busy)
{
    struct ibv_xrcd *domain = new_domain();

    new_inbox(domain);
    CHECK_EQ(verbs->close_xrcd(domain), -EBUSY);
}

TEST(a_domain_with_a_target_is_busy)
{
    struct ibv_xrcd *domain = new_domain();

    new_xrc_pair(domain);
    CHECK_EQ(verbs->close_xrcd(domain), -EBUSY);
}

TEST(a_queue_keeps_its_completion_queue_busy)
{
    CHECK_EQ(verbs->destroy_cq(new_inbox(new_domain()).cq), -EBUSY);
}

static int opening_with(uint32_t comp_mask)
{
    struct ibv_xrcd_init_attr attr = {.comp_mask = comp_mask, .fd = -1, .oflags = O_CREAT};
    struct ibv_xrcd *domain;

    return verbs->open_xrcd(test_device(), &attr, &domain);
}

/* mlx5 does not pass on the reason. */
TEST(a_domain_needs_its_file_and_its_flags_and_no_unknown_field)
{
    new_domain();
    CHECK_LT(opening_with(IBV_XRCD_INIT_ATTR_FD), 0);
    CHECK_LT(opening_with(IBV_XRCD_INIT_ATTR_OFLAGS), 0);
    CHECK_LT(opening_with(IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS | 1u << 30), 0);
}

static int creation_with(struct ibv_srq_init_attr_ex attr, uint32_t comp_mask)
{
    struct ibv_srq *srq;

    attr.comp_mask = comp_mask;
    return verbs->create_srq_ex(test_device(), &attr, &srq);
}

TEST(a_queue_needs_its_domains_and_its_completion_queue_and_no_unknown_field)
{
    struct ibv_xrcd *domain = new_domain();
    struct ibv_srq_init_attr_ex attr = describe_queue(domain, new_pd(), new_cq(8, NULL, NULL));

    CHECK_EQ(creation_with(attr, attr.comp_mask & ~IBV_SRQ_INIT_ATTR_PD), -EINVAL);
    CHECK_EQ(creation_with(attr, attr.comp_mask & ~IBV_SRQ_INIT_ATTR_XRCD), -EINVAL);
    CHECK_EQ(creation_with(attr, attr.comp_mask & ~IBV_SRQ_INIT_ATTR_CQ), -EINVAL);
    CHECK_EQ(creation_with(attr, attr.comp_mask | 1u << 30), -EOPNOTSUPP);
}

static int creation_of(struct ibv_qp_init_attr_ex attr)
{
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), RDMA_PS_TCP, &test_address);

    return verbs->create_qp_ex(id, &attr);
}

TEST(a_target_needs_a_domain_and_takes_no_basic_queue)
{
    struct ibv_qp_init_attr_ex attr = {.qp_type = IBV_QPT_XRC_RECV, .xrcd = new_domain()};

    CHECK_EQ(creation_of(attr), -EINVAL);
    attr.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    attr.srq = new_srq(new_pd(), INBOX_BUFFERS);
    CHECK_EQ(creation_of(attr), -EINVAL);
}

static int creation_on(struct ibv_srq *srq, enum ibv_qp_type type)
{
    struct ibv_cq *cq = new_cq(8, NULL, NULL);

    return creation_of((struct ibv_qp_init_attr_ex){.qp_type = type,
                                                    .comp_mask = IBV_QP_INIT_ATTR_PD,
                                                    .pd = srq->pd,
                                                    .send_cq = cq,
                                                    .recv_cq = cq,
                                                    .srq = srq,
                                                    .cap = {.max_send_wr = 1, .max_send_sge = 1}});
}

TEST(an_initiator_takes_no_shared_queue_and_an_rc_queue_pair_none_of_xrc)
{
    struct ibv_srq *xrc = new_inbox(new_domain()).srq;

    CHECK_EQ(creation_on(new_srq(new_pd(), INBOX_BUFFERS), IBV_QPT_XRC_SEND), -EINVAL);
    CHECK_EQ(creation_on(xrc, IBV_QPT_XRC_SEND), -EINVAL);
    CHECK_EQ(creation_on(xrc, IBV_QPT_RC), -EINVAL);
}

TEST(a_target_posts_nothing_and_an_initiator_no_receive)
{
    if (strcmp(test_device()->device->name, "embedded") != 0)
        test_skip("a card's provider need not check this");

    struct pair pair = new_xrc_pair(new_domain());
    struct ibv_sge memory = part_of(pair.client.mr, 0, BUFFER_BYTES);
    struct ibv_recv_wr receive = {.sg_list = &memory, .num_sge = 1}, *bad_receive;
    struct ibv_send_wr *send = new_request(IBV_WR_SEND, 1, memory), *bad_send;

    CHECK(verbs->post_send(pair.server.id->qp, send, &bad_send) < 0);
    CHECK(verbs->post_recv(pair.server.id->qp, &receive, &bad_receive) < 0);
    CHECK(verbs->post_recv(pair.client.id->qp, &receive, &bad_receive) < 0);
}

static int modification_of(const struct end *end, int mask)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS, .min_rnr_timer = 14, .rnr_retry = 1};

    return verbs->modify_qp(end->id->qp, &attr, IBV_QP_STATE | mask);
}

/* This is what lets a connection manager id of type RC connect XRC queue pairs. */
TEST(attributes_of_the_missing_half_are_ignored_and_other_late_changes_refused)
{
    struct pair pair = new_xrc_pair(new_domain());

    CHECK_OK(modification_of(&pair.client, IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC));
    CHECK_OK(modification_of(&pair.server, IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
    CHECK_EQ(modification_of(&pair.client, IBV_QP_RNR_RETRY), -EINVAL);
    CHECK_EQ(modification_of(&pair.server, IBV_QP_MAX_DEST_RD_ATOMIC), -EINVAL);
}
