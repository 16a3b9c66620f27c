#include "loops.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

long setting(const char *name)
{
    long value;
    CHECK_OK(vf_embedded_get(name, &value));
    return value;
}

static void release_qp(void *qp)
{
    verbs->destroy_qp(((struct ibv_qp *)qp)->qp_context);
}

void add_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    attr->qp_context = id;
    CHECK_OK(verbs->create_qp_ex(id, attr));
    test_defer(release_qp, id->qp);
}

struct end new_loop_end(struct rdma_cm_id *id)
{
    struct end end = {.id = id, .pd = new_pd()};
    end.send_cq = end.recv_cq = new_cq(4 * LOOP_DEPTH, new_comp_channel(), NULL);
    end.mr = new_mr(end.pd, END_MEMORY_BYTES, ALL_ACCESS);
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = end.send_cq,
        .recv_cq = end.recv_cq,
        .cap = {LOOP_DEPTH, LOOP_DEPTH, 1, 1, END_INLINE_BYTES},
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = end.pd,
    };
    add_qp(id, &attr);
    return end;
}

struct end new_loop_client(struct sockaddr_storage *target)
{
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), RDMA_PS_TCP, target);
    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    struct end end = new_loop_end(id);
    struct rdma_conn_param param = usual_param();
    CHECK_OK(verbs->connect(id, &param));
    return end;
}

struct pair new_loop_pair(void)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    struct pair pair = {.client = new_loop_client(&listener->route.addr.src_storage)};
    pair.server =
        new_loop_end(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    establish_pair(&pair, usual_param());
    CHECK_EQ(verbs->wire(pair.client.id),
             setting("wire_tcp") ? VF_WIRE_TCP : VF_WIRE_SHARED_MEMORY);
    return pair;
}

static long sleeps_of_other_threads(void)
{
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return all.ru_nvcsw - own.ru_nvcsw;
}

void expect_device_idle(void)
{
    usleep(3 * QUIET_MS * 1000);
    long before = sleeps_of_other_threads();
    clock_t start = clock();
    usleep(2 * QUIET_MS * 1000);
    /* Ticks would make 100. A sanitizer's own thread makes a few. */
    CHECK_LT(sleeps_of_other_threads() - before, 8);
    /* A thread that spins makes none. */
    CHECK_LT((clock() - start) * 1000 / CLOCKS_PER_SEC, QUIET_MS / 2);
}
