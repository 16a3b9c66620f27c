/* Ends that send and receive on one completion queue, as a loop does, and so take the fast path. */
#ifndef VF_TEST_LOOPS_H
#define VF_TEST_LOOPS_H

#include "support/requests.h"

enum {
    LOOP_DEPTH = 64,
    ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
};

#define TEST_ON_BOTH_WIRES(name)                                                                   \
    static void name(void);                                                                        \
    TEST(name##_in_shared_memory)                                                                  \
    {                                                                                              \
        name();                                                                                    \
    }                                                                                              \
    TEST(name##_on_tcp)                                                                            \
    {                                                                                              \
        CHECK_OK(vf_embedded_set("wire_tcp", 1));                                                  \
        name();                                                                                    \
    }                                                                                              \
    static void name(void)

long setting(const char *name);
/* Creates the id's queue pair, whose release is deferred. */
void add_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr);
struct end new_loop_end(struct rdma_cm_id *id);
struct end new_loop_client(struct sockaddr_storage *target);
struct pair new_loop_pair(void);
/* The device's thread soon neither ticks nor spins. */
void expect_device_idle(void);

#endif
