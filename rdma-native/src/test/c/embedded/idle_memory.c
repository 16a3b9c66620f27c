/* Queues and rings take memory only as they are used. */
#include "embedded/queue/qp.h"
#include "loops.h"

#include <unistd.h>

TEST_ON_BOTH_WIRES(a_send_queue_that_grows_keeps_the_inline_data_that_waits)
{
    enum { EARLIER = 5, WAITING = 27 };
    struct pair pair = new_pair();
    const struct requester *queue = &qp_of(pair.client.id->qp)->requester;
    for (int i = 0; i < EARLIER; i++)
        expect_delivery(&pair.client, &pair.server);
    CHECK_EQ(queue->mask + 1, 2);

    uint8_t data[END_INLINE_BYTES];
    for (unsigned i = 0; i < WAITING; i++) {
        struct ibv_send_wr *request =
            new_request(IBV_WR_SEND, i, (struct ibv_sge){(uintptr_t)data, sizeof data, 0});
        request->send_flags |= IBV_SEND_INLINE;
        fill_pattern(data, sizeof data, i);
        submit(&pair.client, request);
    }
    CHECK_EQ(queue->mask + 1, 32);
    CHECK(stays_empty(pair.client.send_cq));

    for (unsigned i = 0; i < WAITING; i++) {
        submit_receive(&pair.server, i, part_of(pair.server.mr, 0, sizeof data));
        CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, i, IBV_WC_SUCCESS).byte_len, sizeof data);
        CHECK(has_pattern(mr_bytes(pair.server.mr), sizeof data, i));
        EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
    }
}

static uint64_t take(struct ibv_srq *srq)
{
    struct receive receive;
    CHECK(emb_srq_take(srq_of(srq), &receive));
    return receive.wr_id;
}

TEST(a_shared_queue_takes_the_buffers_with_which_it_grew_last)
{
    enum { BUFFERS = 4 };
    struct ibv_pd *pd = new_pd();
    struct ibv_sge buffer = part_of(new_mr(pd, 64, IBV_ACCESS_LOCAL_WRITE), 0, 64);
    struct ibv_srq *srq = new_srq(pd, BUFFERS);

    submit_shared_receive(srq, 0, buffer);
    for (unsigned added = 1; added < BUFFERS; added++) {
        submit_shared_receive(srq, added, buffer);
        CHECK_EQ(take(srq), 0);
        submit_shared_receive(srq, 0, buffer);
    }

    for (unsigned i = 0; i < BUFFERS; i++)
        CHECK_EQ(take(srq), i);
    CHECK(!emb_srq_take(srq_of(srq), &(struct receive){0}));
}

static void open_ring(struct ring *writer, struct ring *reader)
{
    void *mapping;
    int fd = emb_ring_create(&mapping);
    CHECK_GE(fd, 0);
    test_defer(emb_ring_unmap, mapping);
    emb_ring_init(writer, mapping, true, 1);
    emb_ring_init(reader, mapping, false, 1);
    close(fd);
}

/* Writes that many records, and then reads them all. Returns where the reader looks next. */
static uint32_t pass(struct ring *writer, struct ring *reader, uint16_t length, int count)
{
    static const uint8_t payload[MAX_CHUNK_BYTES];
    struct record record = {
        .length = length, .kind = RECORD_WRITE, .flags = RECORD_LONG | RECORD_LAST};
    for (int i = 0; i < count; i++) {
        CHECK(emb_ring_put(writer, &record, payload));
    }
    emb_ring_flush(writer);
    for (int i = 0; i < count; i++) {
        CHECK(emb_ring_has_record(reader));
        CHECK(emb_ring_take(reader, &record));
        emb_ring_consume(reader, &record);
    }
    CHECK(emb_ring_release(writer, reader->consumed));
    return reader->consumed % RING_BYTES;
}

TEST(only_long_records_that_follow_one_another_use_the_whole_ring)
{
    enum { BYTES = 16384, LAP = RING_BYTES / BYTES };
    struct ring writer, reader;
    open_ring(&writer, &reader);
    for (int i = 0; i < LAP; i++)
        CHECK_LT(pass(&writer, &reader, BYTES, 1), 2 * BYTES);

    uint32_t furthest = pass(&writer, &reader, BYTES, 2);
    for (int i = 0; i < 3 * LAP; i++) {
        uint32_t offset = pass(&writer, &reader, BYTES, 1);
        furthest = MAX(furthest, offset);
    }
    CHECK_GE(furthest, RING_BYTES - 2 * BYTES);
    CHECK_LT(pass(&writer, &reader, 0, 1), 4096);
}

TEST(probes_stay_within_one_page_of_a_ring)
{
    struct ring writer, reader;
    open_ring(&writer, &reader);
    for (int i = 0; i < 1000; i++)
        CHECK_LT(pass(&writer, &reader, 0, 1), 4096);
}
