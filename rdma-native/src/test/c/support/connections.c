#include "connections.h"

enum { DEFAULT_QUEUE_DEPTH = 32, RNR_TIMER_1280_US = 14 };

static void release_channel(void *channel)
{
    verbs->destroy_event_channel(channel);
}

static void release_id(void *id)
{
    CHECK_OK(verbs->destroy_id(id));
}

/* Deferred under the id too, so the first test_release of an id destroys its queue pair. */
static void release_qp(void *id)
{
    verbs->destroy_qp(id);
    CHECK(((struct rdma_cm_id *)id)->qp == NULL);
}

struct rdma_event_channel *new_event_channel(void)
{
    struct rdma_event_channel *channel;

    CHECK_OK(verbs->create_event_channel(&channel));
    test_defer(release_channel, channel);
    return channel;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *events, enum rdma_port_space space)
{
    struct rdma_cm_id *id;

    CHECK_OK(verbs->create_id(events, NULL, space, &id));
    test_defer(release_id, id);
    return id;
}

struct rdma_cm_id *new_resolved_id(struct rdma_event_channel *events, enum rdma_port_space space,
                                   struct sockaddr_storage *target)
{
    struct rdma_cm_id *id = new_id(events, space);

    CHECK_OK(verbs->resolve_addr(id, NULL, (struct sockaddr *)target, PATIENCE_MS));
    CHECK(expect_cm_event(events, RDMA_CM_EVENT_ADDR_RESOLVED).id == id);
    return id;
}

struct rdma_cm_id *new_listener(enum rdma_port_space space, struct sockaddr_storage *address)
{
    struct rdma_cm_id *id = new_id(new_event_channel(), space);

    CHECK_OK(verbs->bind_addr(id, (struct sockaddr *)address));
    CHECK_OK(verbs->listen(id, 16));
    return id;
}

static struct rdma_cm_event next_cm_event(struct rdma_event_channel *channel,
                                          enum rdma_cm_event_type awaited)
{
    struct rdma_cm_event *event;

    if (!readable_within(channel->fd, PATIENCE_MS))
        FAIL("no connection event of type %d within %d ms", awaited, PATIENCE_MS);
    CHECK_OK(verbs->get_cm_event(channel, &event));

    /* param.ud begins with the same two fields. */
    struct rdma_cm_event copy = *event;
    struct rdma_conn_param *param = &copy.param.conn;
    if (param->private_data != NULL)
        param->private_data =
            memcpy(test_alloc(UINT8_MAX), param->private_data, param->private_data_len);
    CHECK_OK(verbs->ack_cm_event(event));
    return copy;
}

struct rdma_cm_event expect_cm_event(struct rdma_event_channel *channel,
                                     enum rdma_cm_event_type type)
{
    struct rdma_cm_event event;

    do
        event = next_cm_event(channel, type);
    while (event.event == RDMA_CM_EVENT_TIMEWAIT_EXIT);
    if (event.event != type)
        FAIL("connection event %d with status %d, expected event %d", event.event, event.status,
             type);
    if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
        test_defer(release_id, event.id);
    return event;
}

struct end new_end(struct rdma_cm_id *id, struct end_options options)
{
    uint32_t depth = options.queue_depth != 0 ? options.queue_depth : DEFAULT_QUEUE_DEPTH;
    struct end end = {.id = id, .pd = options.pd != NULL ? options.pd : new_pd()};

    /* A device may round the depth up, and a test may fill whatever it got. */
    int cq_entries = 4 * (int)depth + 256;
    end.send_cq = new_cq(cq_entries, NULL, NULL);
    end.recv_cq = options.recv_cq != NULL ? options.recv_cq : new_cq(cq_entries, NULL, NULL);
    end.mr = new_mr(end.pd, END_MEMORY_BYTES, IBV_ACCESS_LOCAL_WRITE);

    struct ibv_qp_init_attr_ex attr = {.qp_type = options.qp_type ? options.qp_type : id->qp_type};
    if (attr.qp_type == IBV_QPT_XRC_RECV) {
        attr.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        attr.xrcd = options.xrcd;
    } else {
        attr.comp_mask = IBV_QP_INIT_ATTR_PD;
        attr.pd = end.pd;
        attr.send_cq = end.send_cq;
        attr.cap.max_send_wr = depth;
        attr.cap.max_send_sge = 2;
        attr.cap.max_inline_data = END_INLINE_BYTES;
    }
    if (attr.qp_type == IBV_QPT_RC || attr.qp_type == IBV_QPT_UD) {
        attr.recv_cq = end.recv_cq;
        attr.srq = options.srq;
        attr.cap.max_recv_wr = options.srq != NULL ? 0 : depth;
        attr.cap.max_recv_sge = options.srq != NULL ? 0 : 2;
    }
    CHECK_OK(verbs->create_qp_ex(id, &attr));
    test_defer(release_qp, id);
    end.cap = attr.cap;
    return end;
}

struct end new_client(enum rdma_port_space space, struct sockaddr_storage *target,
                      struct end_options options)
{
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), space, target);

    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    return new_end(id, options);
}

struct rdma_conn_param usual_param(void)
{
    return (struct rdma_conn_param){.initiator_depth = 4,
                                    .responder_resources = 4,
                                    .retry_count = 7,
                                    .rnr_retry_count = RNR_RETRY_FOR_EVER};
}

void establish_pair(struct pair *pair, struct rdma_conn_param param)
{
    struct rdma_cm_id *client = pair->client.id, *server = pair->server.id;

    CHECK_OK(verbs->accept(server, &param));
    CHECK(expect_cm_event(client->channel, RDMA_CM_EVENT_ESTABLISHED).id == client);
    CHECK(expect_cm_event(server->channel, RDMA_CM_EVENT_ESTABLISHED).id == server);
}

static void shorten_rnr_delay(const struct end *end)
{
    struct ibv_qp_attr attr = {.min_rnr_timer = RNR_TIMER_1280_US};

    if (end->id->qp->qp_type == IBV_QPT_RC)
        CHECK_OK(verbs->modify_qp(end->id->qp, &attr, IBV_QP_MIN_RNR_TIMER));
}

struct pair new_pair_with(struct pair_options options)
{
    struct rdma_conn_param param = options.param != NULL ? *options.param : usual_param();
    struct rdma_cm_id *listener =
        options.listener != NULL ? options.listener : new_listener(RDMA_PS_TCP, &test_address);
    struct pair pair;

    pair.client = new_client(RDMA_PS_TCP, &listener->route.addr.src_storage, options.client);
    CHECK_OK(verbs->connect(pair.client.id, &param));
    pair.server = new_end(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id,
                          options.server);
    establish_pair(&pair, param);
    shorten_rnr_delay(&pair.client);
    shorten_rnr_delay(&pair.server);
    return pair;
}

struct pair new_pair(void)
{
    return new_pair_with((struct pair_options){0});
}

struct ibv_qp_attr qp_attributes(const struct end *end)
{
    struct ibv_qp_attr attr = {0};
    struct ibv_qp_init_attr init;
    int mask = IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
               IBV_QP_MIN_RNR_TIMER | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;

    CHECK_OK(verbs->query_qp(end->id->qp, &attr, mask, &init));
    return attr;
}

void move_to_error(const struct end *end)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    CHECK_OK(verbs->modify_qp(end->id->qp, &attr, IBV_QP_STATE));
}
