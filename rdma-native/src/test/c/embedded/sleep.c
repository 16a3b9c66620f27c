/* A poller that sleeps receives by itself, and the device's thread does at all other times. */
#include "embedded/queue/cq.h"
#include "loops.h"

enum { ROUNDS = 20, MESSAGE_BYTES = 64 };

/* A connection whose server's queue has a traffic descriptor. */
static struct pair new_sleeping_pair(int *traffic_fd)
{
    struct pair pair = new_loop_pair();
    *traffic_fd = verbs->traffic_fd(pair.server.recv_cq);
    CHECK_GE(*traffic_fd, 0);
    CHECK_EQ(verbs->traffic_fd(pair.server.recv_cq), *traffic_fd);
    return pair;
}

static void fall_asleep(struct ibv_cq *cq)
{
    verbs->begin_sleep(cq);
    CHECK_OK(verbs->req_notify_cq(cq));
}

TEST_ON_BOTH_WIRES(a_message_wakes_the_sleeper_itself)
{
    int traffic_fd;
    struct pair pair = new_sleeping_pair(&traffic_fd);
    struct ibv_cq *cq = pair.server.recv_cq;
    expect_delivery(&pair.client, &pair.server);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        submit_receive(&pair.server, round, part_of(pair.server.mr, 0, MESSAGE_BYTES));
        fall_asleep(cq);
        submit_send(&pair.client, round, part_of(pair.client.mr, 0, MESSAGE_BYTES));
        CHECK(readable_within(traffic_fd, PATIENCE_MS));
        CHECK(!readable_within(cq->channel->fd, round ? 0 : QUIET_MS));
        verbs->end_sleep(cq, true);
        CHECK_EQ(EXPECT_COMPLETION(cq, round, IBV_WC_SUCCESS).byte_len, MESSAGE_BYTES);
        CHECK(!readable_within(cq->channel->fd, 0));
        CHECK_OK(verbs->req_notify_cq(cq));
        EXPECT_COMPLETION(pair.client.send_cq, round, IBV_WC_SUCCESS);
    }
}

/* The client's READ of new memory of the server's, which has that pattern. */
static struct ibv_send_wr *new_read(const struct pair *pair, int pattern)
{
    struct ibv_mr *remote = new_mr(pair->server.pd, MESSAGE_BYTES, ALL_ACCESS);
    fill_pattern(remote->addr, MESSAGE_BYTES, pattern);
    return new_transfer(IBV_WR_RDMA_READ, part_of(pair->client.mr, 0, MESSAGE_BYTES), remote, 0);
}

static void expect_read_of(const struct pair *pair, int pattern)
{
    CHECK_OK(next_completion(pair->client.send_cq).status);
    CHECK(has_pattern(pair->client.mr->addr, MESSAGE_BYTES, pattern));
}

static void expect_read_served(const struct pair *pair, bool arrives_in_sleep, int traffic_fd)
{
    struct ibv_send_wr *read = new_read(pair, 8 + arrives_in_sleep);
    fall_asleep(pair->server.recv_cq);
    if (arrives_in_sleep) {
        submit(&pair->client, read);
        CHECK(readable_within(traffic_fd, PATIENCE_MS));
    }
    verbs->end_sleep(pair->server.recv_cq, arrives_in_sleep);
    if (!arrives_in_sleep)
        submit(&pair->client, read);
    expect_read_of(pair, 8 + arrives_in_sleep);
}

TEST_ON_BOTH_WIRES(a_poller_that_stalls_after_waking_still_serves_reads)
{
    int traffic_fd;
    struct pair pair = new_sleeping_pair(&traffic_fd);
    expect_delivery(&pair.client, &pair.server);
    expect_read_served(&pair, true, traffic_fd);
    expect_read_served(&pair, false, traffic_fd);
    expect_device_idle();
}

/* The device's thread is held meanwhile, or it might take the sockets back itself. */
TEST_ON_BOTH_WIRES(a_poller_gives_the_sockets_back_with_its_second_poll_after_waking)
{
    int traffic_fd;
    struct pair pair = new_sleeping_pair(&traffic_fd);
    struct ibv_cq *cq = pair.server.recv_cq;
    struct engine *engine = &cq_of(cq)->engine;
    struct ibv_wc wc;
    expect_delivery(&pair.client, &pair.server);
    fall_asleep(cq);
    emb_lock(&emb_device_lock);
    engine->is_watched = true;
    emb_progress_wake();
    verbs->end_sleep(cq, false);
    int first = verbs->poll_cq(cq, 1, &wc);
    uint32_t events_after_first = engine->traffic.events;
    int second = verbs->poll_cq(cq, 1, &wc);
    uint32_t events_after_second = engine->traffic.events;
    emb_unlock(&emb_device_lock);

    CHECK_EQ(first + second, 0);
    CHECK_EQ(events_after_first, 0);
    CHECK_EQ(events_after_second, EPOLLIN);
}

TEST_ON_BOTH_WIRES(a_poller_that_stalls_between_those_polls_still_serves_reads)
{
    int traffic_fd;
    struct pair pair = new_sleeping_pair(&traffic_fd);
    struct ibv_cq *cq = pair.server.recv_cq;
    struct ibv_wc wc;
    for (int round = 0; round < 3; round++) {
        expect_delivery(&pair.client, &pair.server);
        struct ibv_send_wr *read = new_read(&pair, round);
        fall_asleep(cq);
        verbs->end_sleep(cq, false);
        CHECK_EQ(verbs->poll_cq(cq, 1, &wc), 0);
        submit(&pair.client, read);
        expect_read_of(&pair, round);
    }
    expect_device_idle();
}

TEST_ON_BOTH_WIRES(a_peer_that_has_gone_lets_the_poller_sleep)
{
    int traffic_fd;
    struct pair pair = new_sleeping_pair(&traffic_fd);
    expect_delivery(&pair.client, &pair.server);
    test_release(pair.client.id->qp);
    bool has_traffic = true;
    for (int round = 0; round < ROUNDS && has_traffic; round++) {
        fall_asleep(pair.server.recv_cq);
        has_traffic = readable_within(traffic_fd, QUIET_MS);
        verbs->end_sleep(pair.server.recv_cq, has_traffic);
    }
    CHECK(!has_traffic);
}
