/* A correct user of one queue pair, who checks every completion. */
#ifndef VF_FUZZ_APPLICATION_H
#define VF_FUZZ_APPLICATION_H

#include "peer.h"

enum { QUEUE_DEPTH = 16, MW_OFFSET = 32, MW_BYTES = 32 };

struct work {
    struct ibv_sge scatter[2];
    enum ibv_wr_opcode opcode;
    bool is_pending;
};

struct work_queue {
    struct work entries[QUEUE_DEPTH];
    unsigned posted;
    unsigned completed;
};

struct application {
    struct ibv_qp *qp;
    struct ibv_cq *cq;
    struct ibv_srq *srq;
    uint32_t srq_number;
    struct ibv_mw *mw;
    bool has_bound;
    struct work_queue sends;
    struct work_queue receives;
    uint32_t local_bytes_used;
    struct peer *peer;
};

/* The input chooses the kind of queue pair, its wire and its parameters. */
struct application *new_application(struct input *input);
bool gets_answer(enum ibv_wr_opcode opcode);
void post_receive(struct application *app, struct input *input);
void post_request(struct application *app, struct input *input);
void poll_completions(struct application *app);
/* Stops the queue pair, and checks that all its requests have completed. */
void stop_application(struct application *app, bool drains);

#endif
