/* Work gets done whether or not anybody polls, and idleness is free. */
#include "loops.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 3 << 20 };

TEST_ON_BOTH_WIRES(a_stalled_target_still_serves_writes_and_reads)
{
    struct pair pair = new_loop_pair();
    struct ibv_mr *local = new_mr(pair.client.pd, 2 * LARGE_BYTES, ALL_ACCESS);
    struct ibv_mr *remote = new_mr(pair.server.pd, LARGE_BYTES, ALL_ACCESS);
    expect_delivery(&pair.client, &pair.server);
    fill_pattern(local->addr, LARGE_BYTES, 7);
    struct ibv_sge from = part_of(local, 0, LARGE_BYTES),
                   to = part_of(local, LARGE_BYTES, LARGE_BYTES);
    CHECK_OK(perform(&pair.client, new_transfer(IBV_WR_RDMA_WRITE, from, remote, 0)).status);
    CHECK_OK(perform(&pair.client, new_transfer(IBV_WR_RDMA_READ, to, remote, 0)).status);
    CHECK(has_pattern(mr_bytes(local) + LARGE_BYTES, LARGE_BYTES, 7));
}

TEST_ON_BOTH_WIRES(a_large_send_arrives_while_both_sides_sleep)
{
    struct pair pair = new_loop_pair();
    struct ibv_mr *from = new_mr(pair.client.pd, LARGE_BYTES, ALL_ACCESS);
    struct ibv_mr *to = new_mr(pair.server.pd, LARGE_BYTES, ALL_ACCESS);
    fill_pattern(from->addr, LARGE_BYTES, 3);
    submit_receive(&pair.server, 1, part_of(to, 0, LARGE_BYTES));
    CHECK_OK(verbs->req_notify_cq(pair.server.recv_cq));
    CHECK_OK(verbs->req_notify_cq(pair.client.send_cq));
    submit_send(&pair.client, 2, part_of(from, 0, LARGE_BYTES));
    CHECK(readable_within(pair.server.recv_cq->channel->fd, PATIENCE_MS));
    CHECK(readable_within(pair.client.send_cq->channel->fd, PATIENCE_MS));
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, LARGE_BYTES);
    CHECK(has_pattern(to->addr, LARGE_BYTES, 3));
}

TEST(a_region_reaches_past_4_gib)
{
    const size_t bytes = (size_t)5 << 30, offset = bytes - 100;
    struct pair pair = new_loop_pair();
    uint8_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct ibv_mr *remote;
    CHECK(memory != MAP_FAILED);
    fill_pattern(memory + offset, 100, 5);
    CHECK_OK(verbs->reg_mr(pair.server.pd, memory, bytes, ALL_ACCESS, &remote));
    struct ibv_sge sink = part_of(pair.client.mr, 0, 100);
    CHECK_OK(perform(&pair.client, new_transfer(IBV_WR_RDMA_READ, sink, remote, offset)).status);
    CHECK(has_pattern(pair.client.mr->addr, 100, 5));
    CHECK_OK(verbs->dereg_mr(remote));
}

enum { MESSAGES = 6000, SLOT_BYTES = 40000, SLOTS = 32 };

static uint32_t size_of(uint64_t message)
{
    return (uint32_t)(message * 2654435761u) % (message % 5 ? 300 : SLOT_BYTES);
}

static struct ibv_wc sleep_for_completion(struct ibv_cq *cq)
{
    struct ibv_wc wc;
    while (verbs->poll_cq(cq, 1, &wc) == 0) {
        CHECK_OK(verbs->req_notify_cq(cq));
        if (verbs->poll_cq(cq, 1, &wc) == 1)
            break;
        CHECK(readable_within(cq->channel->fd, PATIENCE_MS));
        CHECK_OK(verbs->get_cq_event(cq->channel, &cq));
        verbs->ack_cq_events(cq, 1);
    }
    CHECK_OK(wc.status);
    return wc;
}

static void *send_all(void *argument)
{
    const struct end *end = argument;
    for (uint64_t sent = 0, done = 0; done < MESSAGES;) {
        if (sent == MESSAGES || sent - done == SLOTS) {
            CHECK_EQ(sleep_for_completion(end->send_cq).wr_id, done++);
            continue;
        }
        struct ibv_sge sge = part_of(end->mr, sent % SLOTS * SLOT_BYTES, size_of(sent));
        struct ibv_send_wr request = {.wr_id = sent,
                                      .sg_list = &sge,
                                      .num_sge = 1,
                                      .opcode = IBV_WR_SEND,
                                      .send_flags = IBV_SEND_SIGNALED};
        fill_pattern((void *)(uintptr_t)sge.addr, sge.length, (unsigned)sent++);
        submit(end, &request);
    }
    return NULL;
}

TEST_ON_BOTH_WIRES(sleepers_and_retries_lose_no_message_and_keep_the_order)
{
    struct pair pair = new_loop_pair();
    struct ibv_qp_attr quick = {.min_rnr_timer = 1};
    struct ibv_mr *inbound = new_mr(pair.server.pd, SLOTS * SLOT_BYTES, ALL_ACCESS);
    pair.client.mr = new_mr(pair.client.pd, SLOTS * SLOT_BYTES, ALL_ACCESS);
    CHECK_OK(verbs->modify_qp(pair.server.id->qp, &quick, IBV_QP_MIN_RNR_TIMER));
    pthread_t sender;
    CHECK_OK(pthread_create(&sender, NULL, send_all, &pair.client));
    while (setting("rnr_events") == 0)
        usleep(100);
    for (uint64_t i = 0; i < SLOTS; i++)
        submit_receive(&pair.server, i, part_of(inbound, i * SLOT_BYTES, SLOT_BYTES));
    for (uint64_t i = 0; i < MESSAGES; i++) {
        struct ibv_wc wc = sleep_for_completion(pair.server.recv_cq);
        CHECK_EQ(wc.byte_len, size_of(i));
        CHECK(has_pattern(mr_bytes(inbound) + wc.wr_id * SLOT_BYTES, wc.byte_len, (unsigned)i));
        submit_receive(&pair.server, wc.wr_id, part_of(inbound, wc.wr_id * SLOT_BYTES, SLOT_BYTES));
    }
    CHECK_OK(pthread_join(sender, NULL));
}

TEST_ON_BOTH_WIRES(an_idle_connection_stops_the_ticks)
{
    struct pair pair = new_loop_pair();
    expect_delivery(&pair.client, &pair.server);
    expect_device_idle();
}
