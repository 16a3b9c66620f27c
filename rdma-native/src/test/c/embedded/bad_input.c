/* Bad bytes, on the listening port and on a connection's wire. */
#include "embedded/cm/handshake.h"
#include "embedded/queue/qp.h"
#include "loops.h"

#include <stdlib.h>
#include <unistd.h>

static int call(struct rdma_cm_id *listener)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(connect(fd, &listener->route.addr.src_addr, sizeof(struct sockaddr_in)));
    return fd;
}

static bool is_closed(int fd)
{
    char byte;
    return readable_within(fd, PATIENCE_MS) && read(fd, &byte, 1) <= 0;
}

TEST(garbage_and_silence_on_the_port_harm_no_other_client)
{
    struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, &test_address);
    CHECK_OK(vf_embedded_set("handshake_timeout_ms", 3600000));
    int oldest = call(listener);
    for (int i = 0; i < 300; i++)
        call(listener);
    int noisy = call(listener);
    CHECK_EQ(write(noisy, "GET /\r\n", 7), 7);
    CHECK(is_closed(noisy));
    CHECK(is_closed(oldest));
    struct pair pair = new_pair_with((struct pair_options){.listener = listener});
    expect_delivery(&pair.client, &pair.server);
}

TEST(a_silent_client_is_dropped_in_time)
{
    CHECK_OK(vf_embedded_set("handshake_timeout_ms", 50));
    CHECK(is_closed(call(new_listener(RDMA_PS_TCP, &test_address))));
}

static int status_after_answer(const void *answer, size_t bytes, enum rdma_cm_event_type type)
{
    struct sockaddr_storage address = test_address;
    socklen_t length = sizeof(struct sockaddr_in);
    int server = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(bind(server, (struct sockaddr *)&address, length));
    CHECK_OK(listen(server, 1));
    CHECK_OK(getsockname(server, (struct sockaddr *)&address, &length));
    struct end client = new_loop_client(&address);
    CHECK_EQ(write(accept(server, NULL, NULL), answer, bytes), bytes);
    return expect_cm_event(client.id->channel, type).status;
}

TEST(a_foreign_a_newer_and_a_silent_server_each_have_their_error)
{
    struct handshake newer = emb_handshake_new(HANDSHAKE_REJECT);
    newer.version++;
    CHECK_EQ(status_after_answer("SSH-", 4, RDMA_CM_EVENT_CONNECT_ERROR), -EPROTO);
    CHECK_EQ(status_after_answer(&newer, sizeof newer, RDMA_CM_EVENT_CONNECT_ERROR),
             -EPROTONOSUPPORT);
    CHECK_OK(vf_embedded_set("handshake_timeout_ms", 20));
    CHECK_EQ(status_after_answer("", 0, RDMA_CM_EVENT_UNREACHABLE), -ETIMEDOUT);
}

/* Writes a record on the end's wire, behind the back of its send queue. */
static void inject(const struct end *end, struct record record, uint32_t executed)
{
    static const uint8_t payload[UINT16_MAX] = {1, 2, 3};
    struct qp *qp = qp_of(end->id->qp);
    emb_lock(&qp->engine->lock);
    qp->responder.executed = executed;
    emb_qp_put(qp, &record, payload);
    emb_qp_transmit(qp);
    emb_unlock(&qp->engine->lock);
}

static void expect_fatal(struct record record, uint32_t executed)
{
    struct pair pair = new_loop_pair();
    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, END_MEMORY_BYTES));
    inject(&pair.client, record, executed);
    expect_async_event(IBV_EVENT_QP_FATAL, pair.server.id->qp);
    EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
    CHECK(all_zero(pair.server.mr->addr, END_MEMORY_BYTES));
}

TEST_ON_BOTH_WIRES(a_malformed_record_ends_its_own_connection_only)
{
    struct pair bystander = new_loop_pair();
    expect_fatal((struct record){.kind = 0}, 0);
    expect_fatal((struct record){.kind = RECORD_SEND, .length = MAX_CHUNK_BYTES + 1}, 0);
    expect_fatal((struct record){.kind = RECORD_WRITE, .length = 8}, 0);
    expect_fatal((struct record){.kind = RECORD_REPLY, .length = 8, .flags = RECORD_LAST}, 0);
    expect_fatal((struct record){.kind = RECORD_NOT_READY, .flags = RECORD_LONG}, 0);
    expect_fatal((struct record){.kind = RECORD_REPORT}, 5);
    expect_delivery(&bystander.client, &bystander.server);
}

static void expect_interruption_refused(struct record begun, struct record other)
{
    struct pair pair = new_loop_pair();
    struct ibv_mr *grant = new_mr(pair.server.pd, END_MEMORY_BYTES, ALL_ACCESS);
    begun.key = other.key = grant->rkey;
    begun.address = other.address = (uintptr_t)grant->addr;
    begun.flags |= RECORD_LONG;
    other.flags |= RECORD_LONG | RECORD_LAST;
    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 64));
    inject(&pair.client, begun, 0);
    inject(&pair.client, other, 0);
    EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
    expect_async_event(IBV_EVENT_QP_REQ_ERR, pair.server.id->qp);
}

TEST_ON_BOTH_WIRES(no_request_of_another_kind_adds_to_the_length_of_a_message)
{
    struct record send = {.kind = RECORD_SEND, .length = 8};
    struct record write = {.kind = RECORD_WRITE, .length = 32};
    struct record notifying_write = {.kind = RECORD_WRITE, .length = 32, .flags = RECORD_IMMEDIATE};
    expect_interruption_refused(send, write);
    expect_interruption_refused(send, notifying_write);
    expect_interruption_refused(send, (struct record){.kind = RECORD_READ});
    expect_interruption_refused(notifying_write, send);
    expect_interruption_refused(notifying_write, write);
}

TEST_ON_BOTH_WIRES(a_list_of_reads_that_is_torn_or_beyond_the_depth_is_refused)
{
    size_t beyond_depth = usual_param().responder_resources * sizeof(struct further_read);
    const uint16_t lengths[] = {sizeof(struct further_read) - 1, (uint16_t)beyond_depth};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        struct pair pair = new_loop_pair();
        struct record read = {.kind = RECORD_READ, .length = lengths[i], .flags = RECORD_LONG};
        inject(&pair.client, read, 0);
        expect_async_event(IBV_EVENT_QP_REQ_ERR, pair.server.id->qp);
    }
}

TEST_ON_BOTH_WIRES(random_records_touch_nothing_outside_the_grant)
{
    enum { GUARD_BYTES = 4096, ROUNDS = 40, RECORDS = 8 };
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct pair pair = new_loop_pair();
        uint8_t *memory = test_alloc(3 * GUARD_BYTES);
        struct ibv_mr *grant;
        CHECK_OK(
            verbs->reg_mr(pair.server.pd, memory + GUARD_BYTES, GUARD_BYTES, ALL_ACCESS, &grant));
        submit_receive(&pair.server, 1, part_of(grant, 0, GUARD_BYTES));
        for (int i = 0; i < RECORDS; i++) {
            struct record record = {.key = grant->rkey};
            record.kind =
                (uint8_t)(1 + rand_r(&seed) % (i < RECORDS / 2 ? RECORD_READ : RECORD_CLOSED));
            record.flags = (uint8_t)rand_r(&seed) | RECORD_LONG;
            record.length = (uint16_t)(rand_r(&seed) % (GUARD_BYTES / 2));
            record.address = (uintptr_t)grant->addr - 200 + (unsigned)rand_r(&seed) % GUARD_BYTES;
            record.total = (uint32_t)rand_r(&seed) % (GUARD_BYTES / 4);
            inject(&pair.client, record, 0);
        }
        CHECK_OK(verbs->disconnect(pair.client.id));
        expect_cm_event(pair.server.id->channel, RDMA_CM_EVENT_DISCONNECTED);
        CHECK_OK(verbs->dereg_mr(grant));
        CHECK(all_zero(memory, GUARD_BYTES) && all_zero(memory + 2 * GUARD_BYTES, GUARD_BYTES));
    }
}
