/*
 * The copies that a message takes on the shared-memory wire, between two spinning processes, with
 * no device and no protocol:
 *
 *   copies pulled|framed|tcp BYTES MILLISECONDS [scan]
 *
 * A pulled message is copied into shared memory and out of it. A framed one is first copied into a
 * frame, with as many others as fit. With "tcp", that frame goes through a loopback socket in place
 * of shared memory. With "scan", the receiver then reads every byte.
 */
#include "support/harness.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    FRAME_BYTES = 4096,
    /* As the device's ring, unless that is fewer than MIN_SLOTS. */
    SHARED_BYTES = 512 << 10,
    MIN_SLOTS = 4,
    MAX_BYTES = 64 << 20,
    FILLER = 'v',
    /* The first 1 / LEAD_IN of the time touches the pages, and is not counted. */
    LEAD_IN = 5,
    SPINS_PER_CLOCK = 1024,
    PATIENCE_MS = 10000,
};

/* A piece is what crosses at once: a frame, or a pulled message. */
struct counters {
    _Alignas(128) _Atomic uint64_t written_pieces;
    _Alignas(128) _Atomic uint64_t read_pieces;
};

static struct counters *counters;
static uint8_t *slots;
static size_t slot_count, size_bytes, piece_bytes, messages_per_piece;

/* The writer's and the reader's end, or -1 for shared memory. */
static int sockets[2] = {-1, -1};

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *map(size_t bytes, int sharing)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memset(memory, 0, bytes);
}

static uint8_t *slot_of(uint64_t piece)
{
    return slots + piece % slot_count * roundup(piece_bytes, 64);
}

static void connect_sockets(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(bind(listener, (struct sockaddr *)&address, length));
    CHECK_OK(listen(listener, 1));
    CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &length));
    sockets[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(connect(sockets[0], (struct sockaddr *)&address, length));
    sockets[1] = accept(listener, NULL, NULL);
    CHECK_GE(sockets[1], 0);
    close(listener);
}

/* Returns the counter's value. Fails if the other process has stopped. */
static uint64_t await_at_least(_Atomic uint64_t *counter, uint64_t least)
{
    uint64_t value, since_ns = 0;
    for (unsigned spins = 1; (value = atomic_load(counter)) < least; spins++) {
        if (spins % SPINS_PER_CLOCK)
            continue;
        since_ns = since_ns ? since_ns : now_ns();
        CHECK_LT((now_ns() - since_ns) / 1000000, PATIENCE_MS);
        sched_yield();
    }
    return value;
}

static void write_pieces(bool is_framed, uint64_t end_ns)
{
    uint8_t *body = memset(map(size_bytes, MAP_PRIVATE), FILLER, size_bytes);
    uint8_t *frame = map(piece_bytes, MAP_PRIVATE);
    uint8_t number = 0;
    for (uint64_t piece = 0, read = 0; piece % SPINS_PER_CLOCK || now_ns() < end_ns; piece++) {
        if (sockets[0] < 0 && piece - read == slot_count)
            read = await_at_least(&counters->read_pieces, read + 1);
        uint8_t *to = is_framed ? frame : slot_of(piece);
        for (size_t i = 0; i < messages_per_piece; i++, to += size_bytes) {
            memcpy(to, body, size_bytes);
            to[0] = number++;
        }
        if (sockets[0] >= 0)
            CHECK_EQ(send(sockets[0], frame, piece_bytes, 0), piece_bytes);
        else if (is_framed)
            memcpy(slot_of(piece), frame, piece_bytes);
        atomic_store_explicit(&counters->written_pieces, piece + 1, memory_order_release);
    }
}

static bool is_intact(const uint8_t *message)
{
    uint8_t differences = 0;
    for (size_t i = 1; i < size_bytes; i++)
        differences |= message[i] ^ FILLER;
    return !differences;
}

/* Reads on until `end_ns`, and returns how many messages that were. */
static uint64_t read_pieces(uint8_t *landed, bool scans, uint64_t end_ns)
{
    uint64_t first = counters->read_pieces, piece = first, written = first;
    uint8_t number = (uint8_t)(first * messages_per_piece);
    do {
        for (size_t left = slot_count; left; left--) {
            if (sockets[1] >= 0) {
                CHECK_EQ(recv(sockets[1], landed, piece_bytes, MSG_WAITALL), piece_bytes);
            } else {
                if (piece == written)
                    written = await_at_least(&counters->written_pieces, piece + 1);
                memcpy(landed, slot_of(piece), piece_bytes);
            }
            atomic_store_explicit(&counters->read_pieces, ++piece, memory_order_release);
            for (const uint8_t *at = landed; at < landed + piece_bytes; at += size_bytes)
                CHECK(at[0] == number++ && (!scans || is_intact(at)));
        }
    } while (now_ns() < end_ns);
    return (piece - first) * messages_per_piece;
}

/* A child often starts on its parent's core, and stays there for longer than a run. */
static void leave_core(int core)
{
    cpu_set_t cores;
    if (core < 0 || sched_getaffinity(0, sizeof cores, &cores) < 0 || CPU_COUNT(&cores) < 2)
        return;
    CPU_CLR(core, &cores);
    CHECK_OK(sched_setaffinity(0, sizeof cores, &cores));
}

int main(int argc, char **argv)
{
    bool scans = argc == 5 && strcmp(argv[4], "scan") == 0;
    bool is_tcp = argc > 1 && strcmp(argv[1], "tcp") == 0;
    bool is_framed = is_tcp || (argc > 1 && strcmp(argv[1], "framed") == 0);
    if (argc != 4 + scans || (!is_framed && strcmp(argv[1], "pulled") != 0) || atol(argv[2]) < 1 ||
        atol(argv[2]) > MAX_BYTES || atol(argv[3]) < 1) {
        fprintf(stderr, "usage: copies pulled|framed|tcp BYTES MILLISECONDS [scan]\n");
        return 2;
    }
    size_bytes = (size_t)atol(argv[2]);
    uint64_t duration_ns = (uint64_t)atol(argv[3]) * 1000000;
    messages_per_piece = is_framed ? MAX(FRAME_BYTES / size_bytes, 1) : 1;
    piece_bytes = messages_per_piece * size_bytes;
    slot_count = MAX(SHARED_BYTES / piece_bytes, MIN_SLOTS);
    counters = map(sizeof *counters, MAP_SHARED);
    slots = map(slot_count * roundup(piece_bytes, 64), MAP_SHARED);

    if (is_tcp)
        connect_sockets();

    int readers_core = sched_getcpu();
    pid_t writer = fork();
    CHECK_GE(writer, 0);
    if (writer == 0) {
        CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
        leave_core(readers_core);
        write_pieces(is_framed, now_ns() + 2 * duration_ns + PATIENCE_MS * UINT64_C(1000000));
        _exit(0);
    }
    if (is_tcp)
        close(sockets[0]);
    uint8_t *landed = map(piece_bytes, MAP_PRIVATE);
    read_pieces(landed, scans, now_ns() + duration_ns / LEAD_IN);
    uint64_t start_ns = now_ns();
    uint64_t messages = read_pieces(landed, scans, start_ns + duration_ns);
    uint64_t elapsed_ns = now_ns() - start_ns;
    kill(writer, SIGKILL);
    waitpid(writer, NULL, 0);
    /* "verbflux bench compare" reads the first two. */
    printf("%" PRIu64 " messages in %" PRIu64 " ns: %.2f GB/s\n", messages, elapsed_ns,
           (double)(messages * size_bytes) / (double)elapsed_ns);
    return 0;
}
