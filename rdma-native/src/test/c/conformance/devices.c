#include "support/requests.h"

#include <fcntl.h>

static void expect_well_behaved(int fd)
{
    CHECK_GE(fcntl(fd, F_GETFL), 0);
    CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);
    CHECK(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    CHECK(!readable_within(fd, 0));
}

TEST(the_list_is_stable_and_holds_the_context_of_a_resolved_id)
{
    struct ibv_context *first[64], *again[64];
    int count = verbs->get_devices(first, 64), matches = 0;

    CHECK_GE(count, 1);
    CHECK_EQ(verbs->get_devices(again, 64), count);
    for (int i = 0; i < count; i++) {
        CHECK(first[i] == again[i]);
        CHECK(first[i]->device->name[0] != '\0');
        matches += first[i] == test_device();
    }
    CHECK_EQ(matches, 1);
}

TEST(the_device_reports_usable_limits_and_an_active_port)
{
    struct ibv_device_attr limits = test_device_limits();
    struct ibv_port_attr port;

    CHECK_GE(limits.max_qp_wr, 256);
    CHECK_GE(limits.max_cqe, 1024);
    CHECK_GE(limits.max_sge, 2);
    CHECK_GE(limits.max_qp_rd_atom, 16);
    CHECK_GE(limits.max_qp_init_rd_atom, 16);
    CHECK_GE(test_device()->num_comp_vectors, 1);

    CHECK_OK(verbs->query_port(test_device(), new_pair().client.id->port_num, &port));
    CHECK_EQ(port.state, IBV_PORT_ACTIVE);
    CHECK(port.active_mtu >= IBV_MTU_256 && port.active_mtu <= IBV_MTU_4096);
    CHECK_GE(port.max_msg_sz, 1 << 23);
    CHECK_LT(verbs->query_port(test_device(), limits.phys_port_cnt + 1, &port), 0);
}

TEST(descriptors_never_block_and_close_on_exec)
{
    struct rdma_event_channel *events = new_event_channel();
    struct ibv_comp_channel *completions = new_comp_channel();
    struct rdma_cm_event *cm_event;
    struct ibv_async_event async_event;
    struct ibv_cq *cq;

    expect_well_behaved(events->fd);
    expect_well_behaved(completions->fd);
    expect_well_behaved(test_device()->async_fd);
    CHECK_EQ(verbs->get_cm_event(events, &cm_event), -EAGAIN);
    CHECK_EQ(verbs->get_cq_event(completions, &cq), -EAGAIN);
    CHECK_EQ(verbs->get_async_event(test_device(), &async_event), -EAGAIN);
}

TEST(queues_beyond_the_limits_are_refused)
{
    struct ibv_device_attr limits = test_device_limits();
    struct sockaddr_storage target = with_port(&test_address, 1);
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), RDMA_PS_TCP, &target);
    struct ibv_cq *cq = new_cq(16, NULL, NULL), *huge;
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = cq,
        .recv_cq = cq,
        .cap = {.max_send_wr = 2 * (uint32_t)limits.max_qp_wr, 1, 1, 1},
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = new_pd(),
    };

    CHECK_EQ(verbs->create_cq(test_device(), limits.max_cqe + 1, NULL, NULL, 0, &huge), -EINVAL);
    CHECK_LT(verbs->create_qp_ex(id, &attr), 0);
    attr.cap = (struct ibv_qp_cap){1, 1, 1, 1, .max_inline_data = 1 << 20};
    CHECK_LT(verbs->create_qp_ex(id, &attr), 0);
    CHECK(id->qp == NULL);
}

TEST(remote_write_access_needs_local_write_access)
{
    struct ibv_pd *pd = new_pd();
    void *memory = test_alloc(64);
    struct ibv_mr *mr;

    CHECK_EQ(verbs->reg_mr(pd, memory, 64, IBV_ACCESS_REMOTE_WRITE, &mr), -EINVAL);
    CHECK_EQ(verbs->reg_mr(pd, memory, 64, IBV_ACCESS_REMOTE_ATOMIC, &mr), -EINVAL);
}

TEST(a_protection_domain_with_a_region_is_busy)
{
    struct ibv_pd *pd = new_pd();
    struct ibv_mr *mr = new_mr(pd, 64, 0);

    CHECK(mr->pd == pd);
    CHECK_EQ(mr->length, 64);
    CHECK_EQ(verbs->dealloc_pd(pd), -EBUSY);
}

TEST(a_completion_channel_with_a_queue_is_busy)
{
    struct ibv_comp_channel *channel = new_comp_channel();

    new_cq(16, channel, NULL);
    CHECK_EQ(verbs->destroy_comp_channel(channel), -EBUSY);
}

TEST(what_a_queue_pair_uses_is_busy_and_keeps_working)
{
    struct pair pair = new_pair();

    CHECK_EQ(verbs->destroy_cq(pair.client.send_cq), -EBUSY);
    CHECK_EQ(verbs->destroy_cq(pair.server.recv_cq), -EBUSY);
    expect_delivery(&pair.client, &pair.server);
    test_release(pair.client.mr);
    CHECK_EQ(verbs->dealloc_pd(pair.client.pd), -EBUSY);
}
