/* READs of shareable memory, which the reader maps. The server owns it, and the client reads. */
#include "embedded/base/fd_passing.h"
#include "embedded/memory/shareable.h"
#include "embedded/queue/qp.h"
#include "loops.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ARENA_BYTES = (1 << 20) + 100, SEED = 5, FORGED_KEY = 0x1234 };

struct arena {
    struct ibv_mr *mr;
    struct ibv_mw *mw;
    uint32_t key;
};

static void release_memory(void *memory)
{
    vf_shareable_unmap(memory, ARENA_BYTES);
}

static void release_mr(void *mr)
{
    CHECK_OK(verbs->dereg_mr(mr));
}

static void release_mw(void *mw)
{
    CHECK_OK(verbs->dealloc_mw(mw));
}

static void *new_memory(void)
{
    void *memory;
    CHECK_OK(vf_shareable_map(ARENA_BYTES, &memory));
    test_defer(release_memory, memory);
    CHECK(all_zero(memory, ARENA_BYTES));
    fill_pattern(memory, ARENA_BYTES, SEED);
    return memory;
}

static struct arena bind_part(const struct end *owner, void *memory, size_t bytes, unsigned access)
{
    struct arena arena;
    CHECK_OK(
        verbs->reg_mr(owner->pd, memory, ARENA_BYTES, ALL_ACCESS | IBV_ACCESS_MW_BIND, &arena.mr));
    test_defer(release_mr, arena.mr);
    CHECK_OK(verbs->alloc_mw(owner->pd, IBV_MW_TYPE_2, &arena.mw));
    test_defer(release_mw, arena.mw);
    struct ibv_send_wr *request = new_request(IBV_WR_BIND_MW, 1, (struct ibv_sge){0});
    request->bind_mw.mw = arena.mw;
    request->bind_mw.rkey = arena.key = ibv_inc_rkey(arena.mw->rkey);
    request->bind_mw.bind_info =
        (struct ibv_mw_bind_info){arena.mr, (uintptr_t)memory, bytes, access};
    CHECK_EQ(perform(owner, request).status, IBV_WC_SUCCESS);
    return arena;
}

static struct arena bind_all(const struct end *owner, void *memory)
{
    return bind_part(owner, memory, ARENA_BYTES, IBV_ACCESS_REMOTE_READ);
}

/* Waits until the reader's device has taken all from its doorbell, and has acted on it. */
static long mapped_windows(const struct end *reader)
{
    for (int ms = 0; readable_within(qp_of(reader->id->qp)->source.fd, 0); ms++) {
        CHECK_LT(ms, PATIENCE_MS);
        usleep(1000);
    }
    emb_lock(&emb_device_lock);
    emb_unlock(&emb_device_lock);
    return setting("mapped_windows");
}

static struct arena new_mapped_arena(const struct pair *pair)
{
    long before = mapped_windows(&pair->client);
    struct arena arena = bind_all(&pair->server, new_memory());
    CHECK_EQ(mapped_windows(&pair->client), before + 1);
    return arena;
}

static struct ibv_send_wr *new_read(struct ibv_sge local, const struct arena *arena, size_t offset)
{
    struct ibv_send_wr *request = new_transfer(IBV_WR_RDMA_READ, local, arena->mr, offset);
    request->wr.rdma.rkey = arena->key;
    return request;
}

static enum ibv_wc_status read_at(const struct end *reader, const struct arena *arena,
                                  size_t offset)
{
    return perform(reader, new_read(part_of(reader->mr, 0, 64), arena, offset)).status;
}

static void expect_readable(const struct end *reader, const struct arena *arena)
{
    memset(reader->mr->addr, 0, 64);
    CHECK_EQ(read_at(reader, arena, 0), IBV_WC_SUCCESS);
    CHECK(has_pattern(reader->mr->addr, 64, SEED));
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

TEST(reads_complete_in_order_while_the_owner_can_do_nothing)
{
    enum { READS = 3 };
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_mr *local = new_mr(pair.client.pd, READS * ARENA_BYTES, ALL_ACCESS);
    struct lock *owner = &qp_of(pair.server.id->qp)->engine->lock;
    /* With the device's thread held up too, so that it does not wait for the owner's engine. */
    emb_lock(&emb_device_lock);
    emb_lock(owner);
    for (uint32_t i = 0; i < READS; i++) {
        struct ibv_send_wr *read =
            new_read(part_of(local, i * ARENA_BYTES, ARENA_BYTES - i), &arena, i);
        read->wr_id = i;
        submit(&pair.client, read);
    }
    for (uint32_t i = 0; i < READS; i++) {
        struct ibv_wc wc = EXPECT_COMPLETION(pair.client.send_cq, i, IBV_WC_SUCCESS);
        CHECK_EQ(wc.opcode, IBV_WC_RDMA_READ);
        CHECK_EQ(wc.byte_len, ARENA_BYTES - i);
        CHECK_OK(memcmp(mr_bytes(local) + i * ARENA_BYTES, mr_bytes(arena.mr) + i, wc.byte_len));
    }
    emb_unlock(owner);
    emb_unlock(&emb_device_lock);
    CHECK_EQ(setting("mapped_reads"), READS);
    expect_delivery(&pair.client, &pair.server);
}

TEST(a_long_read_finishes_while_the_reader_sleeps)
{
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_mr *local = new_mr(pair.client.pd, ARENA_BYTES, ALL_ACCESS);
    CHECK_OK(verbs->req_notify_cq(pair.client.send_cq));
    submit(&pair.client, new_read(part_of(local, 0, ARENA_BYTES), &arena, 0));
    CHECK(readable_within(pair.client.send_cq->channel->fd, PATIENCE_MS));
    CHECK_EQ(next_completion(pair.client.send_cq).status, IBV_WC_SUCCESS);
    CHECK(has_pattern(local->addr, ARENA_BYTES, SEED));
    expect_device_idle();
}

TEST(a_read_completes_between_the_sends_around_it_even_if_they_are_sent_again)
{
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_send_wr *read = new_read(part_of(pair.client.mr, 0, 64), &arena, 0);
    read->wr_id = 2;
    submit_send(&pair.client, 1, part_of(pair.client.mr, 64, 1));
    submit(&pair.client, read);
    submit_send(&pair.client, 3, part_of(pair.client.mr, 64, 3));
    CHECK(stays_empty(pair.client.send_cq));

    submit_receive(&pair.server, 1, part_of(pair.server.mr, 0, 64));
    submit_receive(&pair.server, 3, part_of(pair.server.mr, 0, 64));
    for (uint64_t id = 1; id <= 3; id++)
        EXPECT_COMPLETION(pair.client.send_cq, id, IBV_WC_SUCCESS);
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_SUCCESS).byte_len, 1);
    CHECK_EQ(EXPECT_COMPLETION(pair.server.recv_cq, 3, IBV_WC_SUCCESS).byte_len, 3);
    CHECK(has_pattern(pair.client.mr->addr, 64, SEED));
    CHECK_EQ(setting("mapped_reads"), 1);
}

static void expect_read_to_follow(enum ibv_wr_opcode opcode, size_t local_offset, unsigned seed)
{
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_mr *target = opcode == IBV_WR_RDMA_WRITE ? arena.mr : pair.server.mr;
    fill_pattern(mr_bytes(pair.client.mr) + local_offset, 64, SEED + 1);
    struct ibv_send_wr *first =
        new_transfer(opcode, part_of(pair.client.mr, local_offset, 64), target, 0);
    first->next = new_read(part_of(pair.client.mr, 0, 64), &arena, 0);
    first->wr_id = 1;
    first->next->wr_id = 2;
    submit(&pair.client, first);
    EXPECT_COMPLETION(pair.client.send_cq, 1, IBV_WC_SUCCESS);
    EXPECT_COMPLETION(pair.client.send_cq, 2, IBV_WC_SUCCESS);
    CHECK(has_pattern(pair.client.mr->addr, 64, seed));
    CHECK_EQ(setting("mapped_reads"), 1);
}

TEST(a_read_sees_the_write_before_it)
{
    expect_read_to_follow(IBV_WR_RDMA_WRITE, 64, SEED + 1);
}

TEST(a_read_lands_after_the_ordinary_read_before_it)
{
    expect_read_to_follow(IBV_WR_RDMA_READ, 0, SEED);
}

TEST(a_read_outside_the_window_is_refused)
{
    const size_t offsets[] = {ARENA_BYTES - 63, (size_t)-1};
    for (size_t i = 0; i < 2; i++) {
        struct pair pair = new_loop_pair();
        struct arena arena = new_mapped_arena(&pair);
        CHECK_EQ(read_at(&pair.client, &arena, ARENA_BYTES - 64), IBV_WC_SUCCESS);
        CHECK_EQ(read_at(&pair.client, &arena, offsets[i]), IBV_WC_REM_ACCESS_ERR);
    }
}

TEST(a_read_into_unregistered_memory_fails_locally)
{
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_sge beyond = part_of(pair.client.mr, END_MEMORY_BYTES - 1, 64);
    CHECK_EQ(perform(&pair.client, new_read(beyond, &arena, 0)).status, IBV_WC_LOC_PROT_ERR);
}

TEST(an_invalidated_window_is_refused_even_before_it_is_unmapped)
{
    struct pair pair = new_loop_pair();
    struct arena arena = new_mapped_arena(&pair);
    struct ibv_send_wr *request = new_request(IBV_WR_LOCAL_INV, 2, (struct ibv_sge){0});
    request->invalidate_rkey = arena.key;
    emb_lock(&emb_device_lock);
    CHECK_EQ(perform(&pair.server, request).status, IBV_WC_SUCCESS);
    submit(&pair.client, new_read(part_of(pair.client.mr, 0, 64), &arena, 0));
    CHECK_EQ(setting("mapped_windows"), 1);
    emb_unlock(&emb_device_lock);
    CHECK_EQ(next_completion(pair.client.send_cq).status, IBV_WC_REM_ACCESS_ERR);
    CHECK(all_zero(pair.client.mr->addr, 64));
    CHECK_EQ(mapped_windows(&pair.client), 0);
}

TEST(freeing_a_window_unmaps_it_and_makes_room_for_the_next)
{
    struct pair pair = new_loop_pair();
    struct arena arena;
    for (int i = 0; i < 2 * MAX_WINDOWS_PER_PEER; i++) {
        arena = new_mapped_arena(&pair);
        expect_readable(&pair.client, &arena);
        test_release(arena.mw);
        CHECK_EQ(mapped_windows(&pair.client), 0);
    }
    CHECK_EQ(setting("mapped_reads"), 2 * MAX_WINDOWS_PER_PEER);
    CHECK_EQ(read_at(&pair.client, &arena, 0), IBV_WC_REM_ACCESS_ERR);
}

TEST(the_end_of_either_queue_pair_unmaps)
{
    struct pair pair = new_loop_pair();
    new_mapped_arena(&pair);
    move_to_error(&pair.server);
    CHECK_EQ(mapped_windows(&pair.client), 0);

    pair = new_loop_pair();
    new_mapped_arena(&pair);
    test_release(pair.client.id->qp);
    CHECK_EQ(setting("mapped_windows"), 0);
}

TEST(memory_goes_to_one_peer_only)
{
    struct pair first = new_loop_pair(), second = new_loop_pair();
    struct arena arena = new_mapped_arena(&first);
    test_release(arena.mw);
    CHECK_EQ(mapped_windows(&first.client), 0);
    arena = bind_all(&second.server, arena.mr->addr);
    CHECK_EQ(mapped_windows(&second.client), 0);
    expect_readable(&second.client, &arena);
}

TEST(only_a_read_only_window_over_all_of_shareable_memory_is_mapped)
{
    struct pair pair = new_loop_pair();
    struct arena arenas[] = {
        bind_part(&pair.server, new_memory(), ARENA_BYTES - 1, IBV_ACCESS_REMOTE_READ),
        bind_part(&pair.server, new_memory(), ARENA_BYTES,
                  IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE),
        bind_all(&pair.server, test_alloc(ARENA_BYTES)),
    };
    fill_pattern(arenas[2].mr->addr, ARENA_BYTES, SEED);
    CHECK_EQ(mapped_windows(&pair.client), 0);
    for (int i = 0; i < 3; i++)
        expect_readable(&pair.client, &arenas[i]);
}

TEST(windows_beyond_the_limit_are_read_in_the_ordinary_way)
{
    struct pair pair = new_loop_pair();
    for (int i = 0; i < MAX_WINDOWS_PER_PEER; i++)
        new_mapped_arena(&pair);
    struct arena arena = bind_all(&pair.server, new_memory());
    CHECK_EQ(mapped_windows(&pair.client), MAX_WINDOWS_PER_PEER);
    expect_readable(&pair.client, &arena);
}

TEST_ON_BOTH_WIRES(a_bound_window_costs_no_descriptor)
{
    struct pair pair = new_loop_pair();
    int before = open_descriptors();
    struct arena arena = bind_all(&pair.server, new_memory());
    CHECK_EQ(mapped_windows(&pair.client), !setting("wire_tcp"));
    CHECK_EQ(open_descriptors(), before);
    expect_readable(&pair.client, &arena);
}

TEST(without_a_descriptor_the_memory_is_private)
{
    struct pair pair = new_loop_pair();
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}));
    void *memory = new_memory();
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
    struct arena arena = bind_all(&pair.server, memory);
    CHECK_EQ(mapped_windows(&pair.client), 0);
    expect_readable(&pair.client, &arena);
}

TEST(discarded_memory_has_no_descriptor_and_faults_on_neither_side)
{
    struct pair pair = new_loop_pair();
    int before = open_descriptors();
    vf_shareable_discard(new_memory(), ARENA_BYTES);
    CHECK_EQ(open_descriptors(), before);

    struct arena arena = new_mapped_arena(&pair);
    vf_shareable_discard(arena.mr->addr, ARENA_BYTES);
    CHECK(all_zero(arena.mr->addr, ARENA_BYTES));
    expect_readable(&pair.client, &arena);
}

TEST(the_file_lets_its_holder_change_nothing)
{
    int file = emb_shareable_take_file(new_memory(), ARENA_BYTES);
    CHECK_GE(file, 0);
    CHECK_EQ(ftruncate(file, 0), -1);
    CHECK_EQ(ftruncate(file, 2 * ARENA_BYTES), -1);
    CHECK_EQ(write(file, "x", 1), -1);
    CHECK_EQ(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096), -1);
    CHECK(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, file, 0) == MAP_FAILED);
    void *view = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
    CHECK(has_pattern(view, 4096, SEED));
    CHECK_EQ(mprotect(view, 4096, PROT_READ | PROT_WRITE), -1);
    CHECK_OK(munmap(view, 4096));
    CHECK_OK(close(file));
}

static int new_file(uint64_t bytes, bool is_sealed)
{
    int file = memfd_create("test", MFD_ALLOW_SEALING);
    CHECK_OK(ftruncate(file, (off_t)bytes));
    if (is_sealed)
        CHECK_OK(fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
    return file;
}

/* Offers a file as a faulty owner might. Returns whether the reader mapped it. */
static bool accepts(const struct pair *pair, int file)
{
    struct qp *owner = qp_of(pair->server.id->qp);
    long before = mapped_windows(&pair->client);
    emb_memory_windows_offer(&owner->memory_windows, owner->source.fd, file, FORGED_KEY, 0);
    CHECK_OK(close(file));
    return mapped_windows(&pair->client) > before;
}

TEST(a_faulty_owner_gets_no_unsafe_file_mapped_and_none_kept_open)
{
    struct pair pair = new_loop_pair();
    int before = open_descriptors();
    int unoffered = new_file(4096, true);
    CHECK(emb_send_with_file(qp_of(pair.server.id->qp)->source.fd, "", 1, unoffered));
    CHECK_OK(close(unoffered));
    CHECK(!accepts(&pair, new_file(4096, false)));
    CHECK(!accepts(&pair, new_file(0, true)));
    CHECK(!accepts(&pair, open("/proc/self/exe", O_RDONLY)));
    CHECK_EQ(setting("mapped_windows"), 0);
    CHECK_EQ(open_descriptors(), before);
    expect_delivery(&pair.client, &pair.server);
}

TEST(a_peer_gets_only_so_many_bytes_mapped)
{
    struct pair pair = new_loop_pair();
    CHECK(!accepts(&pair, new_file(MAX_MAPPED_BYTES_PER_PEER + 1, true)));
    CHECK(accepts(&pair, new_file(MAX_MAPPED_BYTES_PER_PEER - 4096, true)));
    CHECK(!accepts(&pair, new_file(4097, true)));
    CHECK(accepts(&pair, new_file(4096, true)));
}
