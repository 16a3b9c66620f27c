/* Work requests and their completions, for tests. Objects live as in objects.h. */
#ifndef VF_TEST_REQUESTS_H
#define VF_TEST_REQUESTS_H

#include "connections.h"

struct ibv_sge part_of(const struct ibv_mr *mr, size_t offset, uint32_t bytes);

/* A signalled request on this local memory. A length of 0 gives it no scatter entry. */
struct ibv_send_wr *new_request(enum ibv_wr_opcode opcode, uint64_t wr_id, struct ibv_sge local);

/* The same for a READ or a WRITE, at this offset in the target's region. */
struct ibv_send_wr *new_transfer(enum ibv_wr_opcode opcode, struct ibv_sge local,
                                 const struct ibv_mr *target, size_t offset);

/* The same for an atomic, whose old value lands at the start of the end's memory. */
struct ibv_send_wr *new_atomic(enum ibv_wr_opcode opcode, const struct end *end,
                               const struct ibv_mr *target, size_t offset, uint64_t compare_add);

void submit(const struct end *end, struct ibv_send_wr *request);
void submit_send(const struct end *end, uint64_t wr_id, struct ibv_sge local);
void submit_receive(const struct end *end, uint64_t wr_id, struct ibv_sge local);
void submit_shared_receive(struct ibv_srq *srq, uint64_t wr_id, struct ibv_sge local);

/* Submits one request and waits for its completion, polling that end's send queue alone. */
struct ibv_wc perform(const struct end *end, struct ibv_send_wr *request);

struct ibv_wc next_completion(struct ibv_cq *cq);

/* For a fault found on the sending side, which Soft-RoCE reports as a mere flush. */
static inline bool failed_with(struct ibv_wc wc, enum ibv_wc_status local_fault)
{
    return wc.status == local_fault || wc.status == IBV_WC_WR_FLUSH_ERR;
}

/* Watches for QUIET_MS. */
bool stays_empty(struct ibv_cq *cq);

/* The queue's next completion, which must have this id and status. */
#define EXPECT_COMPLETION(cq, wr_id, status)                                                       \
    expect_completion_at(__FILE__, __LINE__, cq, wr_id, status)
struct ibv_wc expect_completion_at(const char *file, int line, struct ibv_cq *cq, uint64_t wr_id,
                                   enum ibv_wc_status status);

/* Proves that a message gets through intact. The receiver must have no receive posted. */
void expect_delivery(const struct end *sender, const struct end *receiver);

#endif
