/*
 * Verbs objects for tests. A function here fails the test rather than return an error. Each object
 * is destroyed when the test ends, or earlier by test_release, and that too must succeed.
 */
#ifndef VF_TEST_OBJECTS_H
#define VF_TEST_OBJECTS_H

#include "harness.h"
#include "verbs_table.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

/* How long a test waits for what must happen, and how long it watches for what must not. */
enum { PATIENCE_MS = 20000, QUIET_MS = 100 };

/* The table under test, and a local address of its device. A program's main sets both. */
extern const struct vf_verbs *verbs;
extern struct sockaddr_storage test_address;

/* Reads a numeric IPv4 or IPv6 address, with port 0. Returns false for anything else. */
bool parse_ip(const char *text, struct sockaddr_storage *address);
uint16_t port_in(const void *address);
struct sockaddr_storage with_port(const void *address, uint16_t port);
bool same_ip(const void *left, const void *right);

/* The device that test_address resolves to. */
struct ibv_context *test_device(void);
struct ibv_device_attr test_device_limits(void);

struct ibv_pd *new_pd(void);
struct ibv_comp_channel *new_comp_channel(void);
struct ibv_cq *new_cq(int entries, struct ibv_comp_channel *channel, void *cq_context);
struct ibv_srq *new_srq(struct ibv_pd *pd, uint32_t depth);
struct ibv_srq *new_srq_ex(struct ibv_srq_init_attr_ex *attr);

/* Registers zeroed memory, which outlives the registration. */
struct ibv_mr *new_mr(struct ibv_pd *pd, size_t bytes, unsigned access);

static inline uint8_t *mr_bytes(const struct ibv_mr *mr)
{
    return mr->addr;
}

/* A pattern that depends on the seed, has no zero byte, and shows a shift by a power of two. */
void fill_pattern(void *memory, size_t bytes, unsigned seed);
bool has_pattern(const void *memory, size_t bytes, unsigned seed);
bool all_zero(const void *memory, size_t bytes);

/* Asks level-triggered epoll. */
bool readable_within(int fd, int timeout_ms);

/* Waits for this event about this queue pair or completion queue, and drops all others. */
void expect_async_event(enum ibv_event_type type, const void *object);

#endif
