#include "requests.h"

#include <time.h>
#include <unistd.h>

struct ibv_sge part_of(const struct ibv_mr *mr, size_t offset, uint32_t bytes)
{
    return (struct ibv_sge){(uintptr_t)mr->addr + offset, bytes, mr->lkey};
}

struct ibv_send_wr *new_request(enum ibv_wr_opcode opcode, uint64_t wr_id, struct ibv_sge local)
{
    struct ibv_send_wr *request = test_alloc(sizeof *request);

    request->wr_id = wr_id;
    request->opcode = opcode;
    request->send_flags = IBV_SEND_SIGNALED;
    if (local.length > 0) {
        request->sg_list = memcpy(test_alloc(sizeof local), &local, sizeof local);
        request->num_sge = 1;
    }
    return request;
}

struct ibv_send_wr *new_transfer(enum ibv_wr_opcode opcode, struct ibv_sge local,
                                 const struct ibv_mr *target, size_t offset)
{
    struct ibv_send_wr *request = new_request(opcode, 0, local);

    request->wr.rdma.remote_addr = (uintptr_t)target->addr + offset;
    request->wr.rdma.rkey = target->rkey;
    return request;
}

struct ibv_send_wr *new_atomic(enum ibv_wr_opcode opcode, const struct end *end,
                               const struct ibv_mr *target, size_t offset, uint64_t compare_add)
{
    struct ibv_send_wr *request = new_request(opcode, 0, part_of(end->mr, 0, sizeof(uint64_t)));

    request->wr.atomic.remote_addr = (uintptr_t)target->addr + offset;
    request->wr.atomic.rkey = target->rkey;
    request->wr.atomic.compare_add = compare_add;
    return request;
}

void submit(const struct end *end, struct ibv_send_wr *request)
{
    struct ibv_send_wr *bad;

    CHECK_OK(verbs->post_send(end->id->qp, request, &bad));
}

void submit_send(const struct end *end, uint64_t wr_id, struct ibv_sge local)
{
    submit(end, new_request(IBV_WR_SEND, wr_id, local));
}

void submit_receive(const struct end *end, uint64_t wr_id, struct ibv_sge local)
{
    struct ibv_recv_wr request = {.wr_id = wr_id, .sg_list = &local, .num_sge = 1}, *bad;

    CHECK_OK(verbs->post_recv(end->id->qp, &request, &bad));
}

void submit_shared_receive(struct ibv_srq *srq, uint64_t wr_id, struct ibv_sge local)
{
    struct ibv_recv_wr request = {.wr_id = wr_id, .sg_list = &local, .num_sge = 1}, *bad;

    CHECK_OK(verbs->post_srq_recv(srq, &request, &bad));
}

static int64_t monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* It sleeps between polls, because a software device may need this very CPU. */
static bool poll_within(struct ibv_cq *cq, int timeout_ms, struct ibv_wc *wc)
{
    for (int64_t deadline_ms = monotonic_ms() + timeout_ms;; usleep(200)) {
        bool late = monotonic_ms() > deadline_ms;
        int count = verbs->poll_cq(cq, 1, wc);

        CHECK_GE(count, 0);
        if (count > 0 || late)
            return count > 0;
    }
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
    struct ibv_wc wc;

    if (!poll_within(cq, PATIENCE_MS, &wc))
        FAIL("no completion within %d ms", PATIENCE_MS);
    return wc;
}

bool stays_empty(struct ibv_cq *cq)
{
    struct ibv_wc wc;

    return !poll_within(cq, QUIET_MS, &wc);
}

struct ibv_wc expect_completion_at(const char *file, int line, struct ibv_cq *cq, uint64_t wr_id,
                                   enum ibv_wc_status status)
{
    struct ibv_wc wc;

    if (!poll_within(cq, PATIENCE_MS, &wc))
        test_fail(file, line, "request %llu did not complete within %d ms",
                  (unsigned long long)wr_id, PATIENCE_MS);
    if (wc.wr_id != wr_id || wc.status != status)
        test_fail(file, line, "request %llu completed with status %d, expected %llu with %d",
                  (unsigned long long)wc.wr_id, wc.status, (unsigned long long)wr_id, status);
    return wc;
}

struct ibv_wc perform(const struct end *end, struct ibv_send_wr *request)
{
    submit(end, request);

    struct ibv_wc wc = next_completion(end->send_cq);
    CHECK_EQ(wc.wr_id, request->wr_id);
    return wc;
}

void expect_delivery(const struct end *sender, const struct end *receiver)
{
    enum { BYTES = 100, SEND_ID = 9001, RECEIVE_ID = 9002 };

    fill_pattern(mr_bytes(sender->mr), BYTES, SEND_ID);
    memset(mr_bytes(receiver->mr), 0, BYTES);
    submit_receive(receiver, RECEIVE_ID, part_of(receiver->mr, 0, BYTES));
    submit_send(sender, SEND_ID, part_of(sender->mr, 0, BYTES));
    EXPECT_COMPLETION(sender->send_cq, SEND_ID, IBV_WC_SUCCESS);
    CHECK_EQ(EXPECT_COMPLETION(receiver->recv_cq, RECEIVE_ID, IBV_WC_SUCCESS).byte_len, BYTES);
    CHECK(has_pattern(mr_bytes(receiver->mr), BYTES, SEND_ID));
}
