/* Connections for tests. One thread drives both ends. Objects live as in objects.h. */
#ifndef VF_TEST_CONNECTIONS_H
#define VF_TEST_CONNECTIONS_H

#include "objects.h"

enum { END_MEMORY_BYTES = 16384, END_INLINE_BYTES = 32, RNR_RETRY_FOR_EVER = 7 };

/* A field left at zero takes the default that is named beside it. */
struct end_options {
    struct ibv_pd *pd;        /* one of its own */
    struct ibv_cq *recv_cq;   /* one of its own */
    struct ibv_srq *srq;      /* a private receive queue */
    struct ibv_xrcd *xrcd;    /* for IBV_QPT_XRC_RECV */
    enum ibv_qp_type qp_type; /* the id's: RC or UD */
    uint32_t queue_depth;     /* 32 sends and 32 receives */
};

/* One side of a connection. Its queue pair is id->qp. */
struct end {
    struct rdma_cm_id *id;
    struct ibv_pd *pd;
    struct ibv_cq *send_cq;
    struct ibv_cq *recv_cq;
    struct ibv_qp_cap cap;
    struct ibv_mr *mr; /* END_MEMORY_BYTES, for local use */
};

struct pair {
    struct end client;
    struct end server;
};

struct pair_options {
    struct end_options client;
    struct end_options server;
    const struct rdma_conn_param *param; /* usual_param(), on both sides */
    struct rdma_cm_id *listener;         /* a new one on test_address */
};

struct rdma_event_channel *new_event_channel(void);
struct rdma_cm_id *new_id(struct rdma_event_channel *events, enum rdma_port_space space);
struct rdma_cm_id *new_resolved_id(struct rdma_event_channel *events, enum rdma_port_space space,
                                   struct sockaddr_storage *target);

/* Listens with a channel of its own, which the ids of its requests share. */
struct rdma_cm_id *new_listener(enum rdma_port_space space, struct sockaddr_storage *address);

/*
 * The channel's next event, which must have this type. It is a copy, private data included, and
 * already acknowledged. The id of a CONNECT_REQUEST is destroyed like any other.
 */
struct rdma_cm_event expect_cm_event(struct rdma_event_channel *channel,
                                     enum rdma_cm_event_type type);

/* Gives an id that has a device its queues and memory. */
struct end new_end(struct rdma_cm_id *id, struct end_options options);

/* An end with a channel of its own and a route to the target, ready to connect. */
struct end new_client(enum rdma_port_space space, struct sockaddr_storage *target,
                      struct end_options options);

/* Depth 4 each way, and sends that wait for ever for a receive. */
struct rdma_conn_param usual_param(void);

/* Accepts the client's request on the server's end, and waits until both are established. */
void establish_pair(struct pair *pair, struct rdma_conn_param param);

/* An established connection. A side that is not ready has its peer retry after about 1 ms. */
struct pair new_pair_with(struct pair_options options);
struct pair new_pair(void);

struct ibv_qp_attr qp_attributes(const struct end *end);
void move_to_error(const struct end *end);

#endif
