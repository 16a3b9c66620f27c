/* Switches, injected faults and counters. */
#include "loops.h"

#include <fcntl.h>
#include <stdio.h>

TEST(an_unknown_name_or_a_value_out_of_range_is_refused)
{
    long value;
    CHECK_EQ(vf_embedded_set("fail.nothing", 1), -ENOENT);
    CHECK_EQ(vf_embedded_get("reset", &value), -ENOENT);
    CHECK_EQ(vf_embedded_set("max_depth", 129), -EINVAL);
    CHECK_OK(vf_embedded_set("max_depth", 2));
    CHECK_EQ(test_device_limits().max_qp_rd_atom, 2);
    CHECK_OK(vf_embedded_set("reset", 1));
    CHECK_EQ(setting("max_depth"), 128);
}

TEST(a_profile_changes_the_settings_that_were_not_set_by_name)
{
    CHECK_EQ(vf_embedded_set("profile.mlx6", 1), -ENOENT);
    CHECK_OK(vf_embedded_set("max_depth", 2));
    CHECK_OK(vf_embedded_set("profile.bnxt_re", 1));
    CHECK_EQ(test_device_limits().vendor_id, 0x14e4);
    CHECK_EQ(setting("max_depth"), 2);
    CHECK_OK(vf_embedded_set("profile.mlx5", 1));
    CHECK_EQ(setting("max_inline"), 512);
    CHECK_OK(vf_embedded_set("reset", 1));
    CHECK_EQ(test_device_limits().vendor_id, 0);
}

TEST(as_mlx5_a_shared_queue_rotates_through_its_buffers)
{
    CHECK_OK(vf_embedded_set("profile.mlx5", 1));
    struct ibv_pd *pd = new_pd();
    struct ibv_srq *srq = new_srq(pd, 4);
    struct pair pair = new_pair_with((struct pair_options){.server = {.pd = pd, .srq = srq}});
    for (uint64_t id = 0; id < 3; id++)
        submit_shared_receive(srq, id, part_of(pair.server.mr, 8 * id, 8));
    for (uint64_t turn = 0; turn < 7; turn++) {
        submit_send(&pair.client, turn, part_of(pair.client.mr, 0, 8));
        EXPECT_COMPLETION(pair.server.recv_cq, turn % 3, IBV_WC_SUCCESS);
        submit_shared_receive(srq, turn % 3, part_of(pair.server.mr, turn % 3 * 8, 8));
    }
}

TEST(a_capability_that_is_off_is_neither_reported_nor_given)
{
    struct ibv_pd *pd = new_pd();
    struct ibv_mw *mw;
    struct ibv_srq *srq;
    struct ibv_srq_init_attr_ex attr = {
        .attr.max_wr = 1, .comp_mask = IBV_SRQ_INIT_ATTR_PD, .pd = pd};
    CHECK_OK(vf_embedded_set("srq", 0));
    CHECK_OK(vf_embedded_set("windows", 0));
    CHECK_OK(vf_embedded_set("atomics", 0));
    struct ibv_device_attr limits = test_device_limits();
    CHECK(limits.max_srq == 0 && limits.max_mw == 0 && limits.atomic_cap == IBV_ATOMIC_NONE);
    CHECK_EQ(verbs->create_srq_ex(pd->context, &attr, &srq), -EOPNOTSUPP);
    CHECK_OK(vf_embedded_set("windows_advertised_only", 1));
    CHECK_GE(test_device_limits().max_mw, 1);
    CHECK_EQ(verbs->alloc_mw(pd, IBV_MW_TYPE_2, &mw), -EOPNOTSUPP);
}

TEST(on_iwarp_a_send_without_a_buffer_is_fatal)
{
    CHECK_OK(vf_embedded_set("iwarp", 1));
    struct pair pair = new_loop_pair();
    CHECK_EQ(pair.client.id->verbs->device->transport_type, IBV_TRANSPORT_IWARP);
    submit_send(&pair.client, 1, part_of(pair.client.mr, 0, 8));
    EXPECT_COMPLETION(pair.client.send_cq, 1, IBV_WC_REM_OP_ERR);
    CHECK_EQ(setting("rnr_events"), 1);
}

TEST(a_fault_hits_the_nth_call_once_and_leaks_nothing)
{
    struct ibv_context *device = test_device();
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    CHECK_OK(vf_embedded_set("fail.alloc_pd", 2));
    new_pd();
    long live = setting("live_objects");
    CHECK_EQ(verbs->alloc_pd(device, &pd), -ENOMEM);
    CHECK_OK(vf_embedded_set("fail.any", 2));
    new_pd();
    CHECK_EQ(verbs->create_cq(device, 1, NULL, NULL, 0, &cq), -ENOMEM);
    CHECK_EQ(setting("live_objects"), live + 1);
}

TEST(device_events_can_be_raised)
{
    struct pair pair = new_loop_pair();
    struct ibv_async_event event;
    CHECK_OK(vf_embedded_set("raise.device_fatal", 1));
    CHECK_OK(verbs->get_async_event(pair.client.id->verbs, &event));
    CHECK_EQ(event.event_type, IBV_EVENT_DEVICE_FATAL);
    verbs->ack_async_event(&event);
    CHECK_OK(vf_embedded_set("raise.device_removal", 1));
    expect_cm_event(pair.client.id->channel, RDMA_CM_EVENT_DEVICE_REMOVAL);
}

static int descriptors_with(int flag_mask, int flags)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0 && (fcntl(fd, F_GETFD) & flag_mask) == flags;
    return count;
}

static int mapped_rings(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "memfd:verbflux") != NULL;
    fclose(maps);
    return count;
}

TEST_ON_BOTH_WIRES(a_connection_leaks_to_no_child_and_leaves_nothing_behind)
{
    int inheritable = descriptors_with(FD_CLOEXEC, 0);
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct rdma_cm_id *client =
        new_resolved_id(new_event_channel(), RDMA_PS_TCP, &listener->route.addr.src_storage);
    CHECK_OK(verbs->resolve_route(client, PATIENCE_MS));
    expect_cm_event(client->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    int open = descriptors_with(0, 0);
    long live = setting("live_objects");

    /* With no domain and no completion queues, each id gets its own, as in librdmacm. */
    const struct ibv_qp_init_attr_ex bare = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    struct ibv_qp_init_attr_ex attr = bare;
    CHECK_OK(verbs->create_qp_ex(client, &attr));
    CHECK_OK(verbs->connect(client, NULL));
    struct pair pair = {.client.id = client};
    pair.server.id = expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
    attr = bare;
    CHECK_OK(verbs->create_qp_ex(pair.server.id, &attr));
    establish_pair(&pair, usual_param());
    CHECK_EQ(descriptors_with(FD_CLOEXEC, 0), inheritable);
    CHECK_EQ(mapped_rings(), setting("wire_tcp") ? 0 : 2);

    CHECK_OK(verbs->disconnect(client));
    verbs->destroy_qp(client);
    verbs->destroy_qp(pair.server.id);
    test_release(pair.server.id);
    test_release(client);
    /* The client had its socket and its spare then. */
    CHECK_EQ(descriptors_with(0, 0), open - 2);
    CHECK_EQ(setting("live_objects"), live - 1);
    CHECK_EQ(mapped_rings(), 0);
}
