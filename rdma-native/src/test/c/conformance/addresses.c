#include "addresses.h"
#include "support/requests.h"

void expect_connection_through(struct sockaddr_storage bound, struct sockaddr_storage local)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &bound);
    struct sockaddr_storage target = with_port(&local, port_in(&listener->route.addr.src_storage));
    struct rdma_conn_param param = usual_param();
    struct pair pair = {.client = new_client(RDMA_PS_TCP, &target, (struct end_options){0})};

    CHECK_OK(verbs->connect(pair.client.id, &param));
    pair.server = new_end(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id,
                          (struct end_options){0});
    establish_pair(&pair, param);
    expect_delivery(&pair.client, &pair.server);
    expect_delivery(&pair.server, &pair.client);

    struct rdma_addr *client = &pair.client.id->route.addr, *server = &pair.server.id->route.addr;
    CHECK(same_ip(&client->dst_storage, &target));
    CHECK(same_ip(&server->src_storage, &target));
    CHECK(same_ip(&server->dst_storage, &client->src_storage));
    CHECK_EQ(port_in(&client->dst_storage), port_in(&target));
    CHECK_EQ(port_in(&server->src_storage), port_in(&target));
    CHECK_EQ(port_in(&server->dst_storage), port_in(&client->src_storage));
    CHECK(port_in(&client->src_storage) != 0);
}

TEST(both_ends_agree_on_their_addresses)
{
    expect_connection_through(test_address, test_address);
}

TEST(a_wildcard_listener_reports_the_address_that_the_client_used)
{
    expect_connection_through((struct sockaddr_storage){.ss_family = test_address.ss_family},
                              test_address);
}

TEST(port_0_binds_a_free_port)
{
    struct rdma_addr *first = &new_listener(RDMA_PS_TCP, &test_address)->route.addr;
    struct rdma_addr *second = &new_listener(RDMA_PS_TCP, &test_address)->route.addr;

    CHECK(same_ip(&first->src_storage, &test_address));
    CHECK(port_in(&first->src_storage) != 0);
    CHECK(port_in(&second->src_storage) != 0);
    CHECK(port_in(&first->src_storage) != port_in(&second->src_storage));
}

TEST(a_port_is_in_use_until_its_listener_is_destroyed)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct sockaddr_storage address = listener->route.addr.src_storage;

    CHECK_EQ(verbs->bind_addr(new_id(listener->channel, RDMA_PS_TCP), (struct sockaddr *)&address),
             -EADDRINUSE);
    test_release(listener);
    CHECK_EQ(port_in(&new_listener(RDMA_PS_TCP, &address)->route.addr.src_storage),
             port_in(&address));
}

TEST(a_client_may_name_its_source_address)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct rdma_cm_id *id = new_id(new_event_channel(), RDMA_PS_TCP);

    CHECK_OK(verbs->resolve_addr(id, (struct sockaddr *)&test_address,
                                 &listener->route.addr.src_addr, PATIENCE_MS));
    expect_cm_event(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
    CHECK(same_ip(&id->route.addr.src_storage, &test_address));
    CHECK(id->verbs == test_device());
}

TEST(an_id_with_no_address_has_no_route_and_no_connection)
{
    struct rdma_cm_id *id = new_id(new_event_channel(), RDMA_PS_TCP);
    struct rdma_conn_param param = usual_param();

    CHECK_EQ(verbs->resolve_route(id, PATIENCE_MS), -EINVAL);
    CHECK_EQ(verbs->connect(id, &param), -EINVAL);
    CHECK_EQ(verbs->accept(id, &param), -EINVAL);
    CHECK_EQ(verbs->disconnect(id), -EINVAL);
}
