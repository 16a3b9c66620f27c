/* Records arrive whole and in order, however little of them the socket takes at a time. */
#include "embedded/wire/tcp.h"
#include "support/objects.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCHES = 300, MAX_RECORDS = MAX_BORROWED_PAYLOADS + 4, SOCKET_BYTES = 50000 };

static void release_wire(void *object)
{
    struct tcp_wire *wire = object;
    close(wire->fd);
    emb_tcp_free(wire);
}

static struct tcp_wire *new_wire(int fd)
{
    struct tcp_wire *wire = test_alloc(sizeof *wire);
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int)));
    CHECK_OK(emb_tcp_init(wire, fd, 77));
    test_defer(release_wire, wire);
    return wire;
}

/* Each record says in `key` which pattern it has. */
static void take_all(struct tcp_wire *reader, uint32_t *taken)
{
    for (reader->was_drained = false; emb_tcp_has_record(reader);) {
        struct record record;
        const uint8_t *payload = emb_tcp_take(reader, &record);
        CHECK(payload);
        CHECK_EQ(record.key, (*taken)++);
        CHECK(has_pattern(payload, record.length, record.key));
        emb_tcp_consume(reader, &record);
    }
}

TEST(payloads_may_change_after_a_flush_that_left_some_unsent)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    struct tcp_wire *writer = new_wire(ends[0]), *reader = new_wire(ends[1]);
    uint8_t(*payloads)[MAX_CHUNK_BYTES] = test_alloc(MAX_RECORDS * MAX_CHUNK_BYTES);
    unsigned seed = 1, partial_flushes = 0;
    uint32_t put = 0, taken = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = rand_r(&seed) % MAX_RECORDS; i >= 0; i--) {
            struct record record = {.length = (uint16_t)(1 + rand_r(&seed) % MAX_CHUNK_BYTES),
                                    .flags = RECORD_LONG,
                                    .key = put};
            fill_pattern(payloads[i], record.length, put);
            put += emb_tcp_put(writer, &record, payloads[i]);
        }
        emb_tcp_flush(writer);
        memset(payloads, 0, MAX_RECORDS * MAX_CHUNK_BYTES);
        partial_flushes += emb_tcp_has_output(writer);
        if (rand_r(&seed) % 4)
            take_all(reader, &taken);
    }
    for (int rounds = 0; taken != put && rounds < BATCHES; rounds++) {
        emb_tcp_flush(writer);
        take_all(reader, &taken);
    }
    CHECK_EQ(taken, put);
    CHECK_GE(partial_flushes, BATCHES / 4);
}
