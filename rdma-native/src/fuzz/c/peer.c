#include "peer.h"

#include "embedded/queue/datagram.h"

#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 17, UNSENT_CAPACITY = 1 << 20 };

static const uint64_t FIRST_STAMP = UINT64_C(0x8123456789abcdef);

/* The queue pair unmaps the rest. */
static void release_guard(void *guard)
{
    CHECK_OK(munmap(guard, GUARD_BYTES));
}

static void release_tcp(void *tcp)
{
    emb_tcp_free(tcp);
}

/* The queue pair reads the second ring, so a read past its end faults. */
static uint8_t *map_rings(void)
{
    uint8_t *mapping =
        mmap(NULL, RING_FILE_BYTES + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    CHECK_OK(mprotect(mapping, RING_FILE_BYTES, PROT_READ | PROT_WRITE));
    test_defer(release_guard, mapping + RING_FILE_BYTES);
    return mapping;
}

struct peer *new_peer(struct qp *qp, bool shares_memory, const struct negotiated_params *negotiated)
{
    static uint8_t unsent[UNSENT_CAPACITY];
    struct peer *peer = test_alloc(sizeof *peer);
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
    *peer = (struct peer){.fd = driver_own(fds[0]), .stamp = FIRST_STAMP, .unsent = unsent};
    if (shares_memory) {
        peer->mapping = map_rings();
        emb_ring_init(&peer->ring, peer->mapping, false, FIRST_STAMP);
    } else {
        CHECK_OK(emb_tcp_init(&peer->tcp, peer->fd, FIRST_STAMP));
        test_defer(release_tcp, &peer->tcp);
    }
    CHECK_OK(emb_qp_make_ready(qp, negotiated));
    CHECK_OK(emb_qp_attach(qp, fds[1], peer->mapping, true, FIRST_STAMP));
    return peer;
}

struct peer *new_datagram_peer(const struct qp *qp)
{
    struct peer *peer = test_alloc(sizeof *peer);
    struct sockaddr_storage address = with_port(&test_address, (uint16_t)qp->verbs.qp_num);
    peer->fd = driver_own(socket(AF_INET, SOCK_DGRAM, 0));
    CHECK_OK(connect(peer->fd, (struct sockaddr *)&address, sizeof(struct sockaddr_in)));
    return peer;
}

void peer_send_datagram(struct peer *peer, struct input *input)
{
    static uint8_t packet[2 * MTU_BYTES];
    struct datagram_header header = {.magic = DATAGRAM_MAGIC, .qkey = RDMA_UDP_QKEY};
    size_t bytes = sizeof header + take_length(input) % (sizeof packet - sizeof header);
    for (unsigned changes = choose(input, 3); changes; changes--) {
        unsigned offset = choose(input, sizeof header);
        ((uint8_t *)&header)[offset] = (uint8_t)take(input, 1);
    }
    if (is_rare(input))
        bytes -= choose(input, sizeof header + 1);
    memset(packet, PEER_BYTE, bytes);
    memcpy(packet, &header, sizeof header);
    CHECK_EQ(send(peer->fd, packet, bytes, 0), bytes);
}

void peer_put(struct peer *peer, struct record record, const void *payload, bool rewinds)
{
    uint32_t bytes = record_bytes(&record, peer->mapping ? LINE_BYTES : TCP_WIRE_ALIGNMENT);
    uint8_t *at;
    if (peer->mapping) {
        peer->last_offset = rewinds ? 0 : peer->offset;
        at = peer->ring.out + peer->last_offset;
        bytes = MIN(bytes, RING_BYTES - peer->last_offset);
        peer->offset = (peer->last_offset + bytes) % RING_BYTES;
    } else if (bytes <= UNSENT_CAPACITY - peer->unsent_bytes) {
        at = peer->unsent + peer->unsent_bytes;
        peer->unsent_bytes += peer->last_bytes = bytes;
    } else {
        return;
    }
    record.stamp = peer->stamp;
    peer->stamp = stamp_after(peer->stamp);
    memset(at, PEER_BYTE, bytes);
    memcpy(at, &record, header_bytes(&record));
    if (payload)
        memcpy(at + header_bytes(&record), payload,
               MIN(record.length, bytes - header_bytes(&record)));
}

void peer_scribble(struct peer *peer, struct input *input)
{
    peer->has_scribbled = true;
    uint32_t offset = choose(input, LONG_HEADER_BYTES);
    uint8_t byte = (uint8_t)take(input, 1);
    if (!peer->mapping) {
        if (offset < peer->last_bytes && peer->last_bytes <= peer->unsent_bytes)
            peer->unsent[peer->unsent_bytes - peer->last_bytes + offset] = byte;
    } else if (byte % 4) {
        peer->ring.out[peer->last_offset + offset] = (uint8_t)take(input, 1);
    } else {
        struct ring_control *control = offset % 2 ? peer->ring.ours : peer->ring.theirs;
        uint64_t word = take(input, sizeof word);
        if (byte == 0)
            control->asleep = (unsigned)word;
        else if (byte < 128)
            control->report = word;
        else
            memcpy(peer->ring.out + take(input, 2) * sizeof word % RING_BYTES, &word, sizeof word);
    }
}

void peer_report(struct peer *peer, uint32_t executed, uint32_t consumed)
{
    if (peer->mapping)
        peer->ring.ours->report = (uint64_t)executed << 32 | consumed;
}

void peer_flush(struct peer *peer, uint32_t bytes)
{
    if (peer->mapping) {
        if (atomic_exchange(&peer->ring.theirs->asleep, 0))
            send(peer->fd, "", 1, MSG_NOSIGNAL);
    } else if (peer->unsent_bytes) {
        ssize_t sent = send(peer->fd, peer->unsent, MIN(bytes, peer->unsent_bytes), MSG_NOSIGNAL);
        if (sent > 0)
            memmove(peer->unsent, peer->unsent + sent, peer->unsent_bytes -= (uint32_t)sent);
    }
}

static void check_record(const struct record *record, const uint8_t *payload)
{
    CHECK(payload != NULL);
    CHECK(record->kind >= RECORD_SEND && record->kind <= RECORD_CLOSED);
    bool may_be_atomic = record->kind == RECORD_REPLY && record->length == sizeof(uint64_t);
    bool is_list = record->kind == RECORD_READ && record->length % sizeof(struct further_read) == 0;
    CHECK(may_be_atomic || is_list || all_equal(payload, record->length, PUBLIC_BYTE));
}

void peer_read(struct peer *peer)
{
    struct record record;
    while (peer->mapping && emb_ring_has_record(&peer->ring)) {
        check_record(&record, emb_ring_take(&peer->ring, &record));
        emb_ring_consume(&peer->ring, &record);
    }
    peer->tcp.was_drained = false;
    while (!peer->mapping && emb_tcp_has_record(&peer->tcp)) {
        check_record(&record, emb_tcp_take(&peer->tcp, &record));
        emb_tcp_consume(&peer->tcp, &record);
    }
}
