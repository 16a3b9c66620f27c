/*
 * Measures the embedded device alone, between two processes that spin on the function table:
 *
 *   pingpong latency|stream|read|pull|write BYTES MILLISECONDS [tcp]
 *
 * "pull" READs shareable memory through a memory window, which the reader maps.
 */
#include "support/requests.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    DEPTH = 128,
    CHAIN = 16,
    MIN_TRANSFERS = 4,
    FLIGHT_BYTES = 1 << 20,
    BATCH = 32,
    ARENA_SEED = 2,
    MAX_SAMPLES = 1 << 22,
    INLINE_BYTES = 128
};

struct peer {
    struct rdma_cm_id *id;
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    struct ibv_mr *inbound;
    struct ibv_mr *outbound;
    struct ibv_mr remote;
    unsigned sends_in_flight;
    uint64_t sent;
    uint64_t received;
};

static uint32_t size_bytes;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct rdma_conn_param deep_param(void)
{
    struct rdma_conn_param param = usual_param();
    param.initiator_depth = param.responder_resources = DEPTH;
    return param;
}

static void post_buffer(struct peer *peer, uint64_t index)
{
    submit_shared_receive(peer->srq, index, part_of(peer->inbound, index * size_bytes, size_bytes));
}

static struct peer new_peer(struct rdma_cm_id *id)
{
    struct ibv_pd *pd = new_pd();
    unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    struct peer peer = {
        .id = id,
        .cq = new_cq(8 * DEPTH, NULL, NULL),
        .srq = new_srq(pd, 4 * DEPTH),
        .inbound = new_mr(pd, (size_t)4 * DEPTH * size_bytes, access),
        .outbound = new_mr(pd, size_bytes, access),
    };
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = peer.cq,
        .recv_cq = peer.cq,
        .srq = peer.srq,
        .cap = {.max_send_wr = DEPTH, .max_send_sge = 1, .max_inline_data = INLINE_BYTES},
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = pd,
    };
    CHECK_OK(verbs->create_qp_ex(id, &attr));
    fill_pattern(peer.outbound->addr, size_bytes, 1);
    for (unsigned i = 0; i < 4 * DEPTH; i++)
        post_buffer(&peer, i);
    return peer;
}

/* Posts a chain whose last request is signalled, and has the chain's length as its id. */
static void post_chain(struct peer *peer, enum ibv_wr_opcode opcode, unsigned count)
{
    struct ibv_sge sge = part_of(peer->outbound, 0, size_bytes);
    struct ibv_send_wr chain[CHAIN], *bad;
    unsigned flags = opcode == IBV_WR_SEND && size_bytes <= INLINE_BYTES ? IBV_SEND_INLINE : 0;
    for (unsigned i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        chain[i].wr_id = count;
        chain[i].next = is_last ? NULL : &chain[i + 1];
        chain[i].sg_list = &sge;
        chain[i].num_sge = 1;
        chain[i].opcode = opcode;
        chain[i].send_flags = flags | (is_last ? IBV_SEND_SIGNALED : 0);
        chain[i].wr.rdma.remote_addr = (uintptr_t)peer->remote.addr;
        chain[i].wr.rdma.rkey = peer->remote.rkey;
    }
    CHECK_OK(verbs->post_send(peer->id->qp, chain, &bad));
    peer->sends_in_flight += count;
}

/* Returns false once the connection has ended. */
static bool poll_once(struct peer *peer, bool echoes)
{
    struct ibv_wc wc[BATCH];
    int count = verbs->poll_cq(peer->cq, BATCH, wc);
    for (int i = 0; i < count; i++) {
        if (wc[i].status != IBV_WC_SUCCESS)
            return false;
        if (wc[i].opcode == IBV_WC_RECV) {
            if (echoes)
                post_chain(peer, IBV_WR_SEND, 1);
            post_buffer(peer, wc[i].wr_id);
            peer->received++;
        } else {
            peer->sends_in_flight -= (unsigned)wc[i].wr_id;
            peer->sent += wc[i].wr_id;
        }
    }
    return true;
}

/* Returns the request that binds a read-only memory window over new shareable memory. */
static struct ibv_send_wr *new_arena(struct ibv_pd *pd)
{
    struct ibv_send_wr *bind = new_request(IBV_WR_BIND_MW, 0, (struct ibv_sge){0});
    struct ibv_mr *mr;
    void *memory;
    CHECK_OK(vf_shareable_map(size_bytes, &memory));
    fill_pattern(memory, size_bytes, ARENA_SEED);
    CHECK_OK(verbs->reg_mr(pd, memory, size_bytes, IBV_ACCESS_MW_BIND, &mr));
    CHECK_OK(verbs->alloc_mw(pd, IBV_MW_TYPE_2, &bind->bind_mw.mw));
    bind->bind_mw.rkey = ibv_inc_rkey(bind->bind_mw.mw->rkey);
    bind->bind_mw.bind_info =
        (struct ibv_mw_bind_info){mr, (uintptr_t)memory, size_bytes, IBV_ACCESS_REMOTE_READ};
    return bind;
}

static void serve(int to_client, const char *mode)
{
    bool echoes = strcmp(mode, "latency") == 0;
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    CHECK_EQ(write(to_client, &listener->route.addr.src_storage, sizeof test_address),
             sizeof test_address);
    struct peer peer =
        new_peer(expect_cm_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id);
    struct rdma_conn_param param = deep_param();
    struct ibv_mr offer = {.addr = peer.outbound->addr, .rkey = peer.outbound->rkey};
    struct ibv_send_wr *bind = strcmp(mode, "pull") == 0 ? new_arena(peer.outbound->pd) : NULL,
                       *bad;
    if (bind)
        offer =
            (struct ibv_mr){.addr = bind->bind_mw.bind_info.mr->addr, .rkey = bind->bind_mw.rkey};
    param.private_data = &offer;
    param.private_data_len = sizeof offer;
    CHECK_OK(verbs->accept(peer.id, &param));
    expect_cm_event(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    if (bind) {
        CHECK_OK(verbs->post_send(peer.id->qp, bind, &bad));
        post_chain(&peer, IBV_WR_SEND, 1);
    }
    struct rdma_cm_event *event;
    for (unsigned polls = 1; poll_once(&peer, echoes); polls++)
        if (polls % (1 << 16) == 0 && verbs->get_cm_event(listener->channel, &event) == 0)
            break;
}

static int compare(const void *left, const void *right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) -
           (*(const uint32_t *)left < *(const uint32_t *)right);
}

static void measure_latency(struct peer *peer, uint64_t end_ns)
{
    static uint32_t samples_ns[MAX_SAMPLES];
    size_t count = 0;
    for (uint64_t start_ns; count < MAX_SAMPLES && ((start_ns = now_ns()) < end_ns || count == 0);
         count++) {
        post_chain(peer, IBV_WR_SEND, 1);
        while (peer->received == count)
            CHECK(poll_once(peer, false));
        samples_ns[count] = (uint32_t)(now_ns() - start_ns);
    }
    qsort(samples_ns, count, sizeof *samples_ns, compare);
    /* "verbflux bench compare" reads these. */
    static const double ranks[] = {50, 75, 90, 95, 99, 99.5, 99.9, 99.95, 99.99};
    printf("%zu round trips", count);
    for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++)
        printf("%s p%g %u ns", i == 0 ? ":" : ",", ranks[i],
               samples_ns[(size_t)((double)count * ranks[i] / 100)]);
    printf("\n");
}

static void measure_rate(struct peer *peer, enum ibv_wr_opcode opcode, uint64_t end_ns)
{
    unsigned transfers = MIN(DEPTH, MAX(MIN_TRANSFERS, FLIGHT_BYTES / size_bytes));
    unsigned limit = opcode == IBV_WR_SEND ? DEPTH : transfers;
    unsigned chain = MIN(CHAIN, limit / MIN_TRANSFERS);
    uint64_t start_ns = now_ns();
    while (now_ns() < end_ns) {
        if (peer->sends_in_flight + chain <= limit)
            post_chain(peer, opcode, chain);
        CHECK(poll_once(peer, false));
    }
    double per_ns = (double)peer->sent / (double)(now_ns() - start_ns);
    printf("%.3f million a second, %.2f GB/s\n", per_ns * 1000, per_ns * size_bytes);
}

static void drive(int from_server, const char *mode, long duration_ms)
{
    struct sockaddr_storage target;
    CHECK_EQ(read(from_server, &target, sizeof target), sizeof target);
    struct rdma_cm_id *id = new_resolved_id(new_event_channel(), RDMA_PS_TCP, &target);
    CHECK_OK(verbs->resolve_route(id, PATIENCE_MS));
    expect_cm_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    struct peer peer = new_peer(id);
    struct rdma_conn_param param = deep_param();
    CHECK_OK(verbs->connect(id, &param));
    param = expect_cm_event(id->channel, RDMA_CM_EVENT_ESTABLISHED).param.conn;
    memcpy(&peer.remote, param.private_data, sizeof peer.remote);

    /* The server says when its memory window is bound. */
    bool pulls = strcmp(mode, "pull") == 0;
    while (pulls && !peer.received)
        CHECK(poll_once(&peer, false));

    uint64_t end_ns = now_ns() + (uint64_t)duration_ms * 1000000;
    if (strcmp(mode, "latency") == 0)
        measure_latency(&peer, end_ns);
    else if (strcmp(mode, "stream") == 0)
        measure_rate(&peer, IBV_WR_SEND, end_ns);
    else
        measure_rate(&peer, strcmp(mode, "write") == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
                     end_ns);
    CHECK(!pulls || !peer.sent || has_pattern(peer.outbound->addr, size_bytes, ARENA_SEED));
    CHECK_OK(verbs->disconnect(id));
}

static bool is_mode(const char *text)
{
    return !strcmp(text, "latency") || !strcmp(text, "stream") || !strcmp(text, "read") ||
           !strcmp(text, "pull") || !strcmp(text, "write");
}

int main(int argc, char **argv)
{
    bool forces_tcp = argc == 5 && strcmp(argv[4], "tcp") == 0;
    if (argc != 4 + forces_tcp || !is_mode(argv[1]) || atoi(argv[2]) < 1 || atol(argv[3]) < 1) {
        fprintf(stderr,
                "usage: pingpong latency|stream|read|pull|write BYTES MILLISECONDS [tcp]\n");
        return 2;
    }
    size_bytes = (uint32_t)atoi(argv[2]);
    verbs = vf_embedded_verbs();
    CHECK_OK(vf_embedded_set("wire_tcp", forces_tcp));
    CHECK(parse_ip("127.0.0.1", &test_address));
    int ends[2];
    CHECK_OK(pipe(ends));
    pid_t server = fork();
    CHECK_GE(server, 0);
    close(ends[server != 0]);
    if (server == 0) {
        serve(ends[1], argv[1]);
        _exit(0);
    }
    drive(ends[0], argv[1], atol(argv[3]));
    waitpid(server, NULL, 0);
    return 0;
}
