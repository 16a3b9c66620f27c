/* A request that meets a page beyond the end of a mapped file fails, and the process lives. */
#include "loops.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The cut is within a chunk, and a multiple of any page size. */
enum { FILE_BYTES = 1 << 20, KEPT_BYTES = 5 << 16, SKEW = 1000 };

struct file {
    int fd;
    struct ibv_mr *mr;
};

static void release_mr(void *mr)
{
    CHECK_OK(verbs->dereg_mr(mr));
}

static struct file new_file(struct ibv_pd *pd)
{
    struct file file = {.fd = memfd_create("truncated", MFD_CLOEXEC)};
    CHECK_OK(ftruncate(file.fd, FILE_BYTES));
    void *bytes = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);
    CHECK(bytes != MAP_FAILED);
    unsigned access = ALL_ACCESS | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_ON_DEMAND;
    CHECK_OK(verbs->reg_mr(pd, bytes, FILE_BYTES, access, &file.mr));
    test_defer(release_mr, file.mr);
    return file;
}

/* Moves all but the first bytes of one file to the other: before the cut, and after it. */
static void expect_failure_after_cut(enum ibv_wr_opcode opcode, bool cuts_local,
                                     enum ibv_wc_status status)
{
    struct pair pair = new_loop_pair();
    struct file local = new_file(pair.client.pd), remote = new_file(pair.server.pd);
    struct ibv_mr *from = opcode == IBV_WR_RDMA_READ ? remote.mr : local.mr;
    struct ibv_mr *to = opcode == IBV_WR_RDMA_READ ? local.mr : remote.mr;
    struct ibv_sge part = part_of(local.mr, SKEW, FILE_BYTES - SKEW);
    fill_pattern(mr_bytes(from) + SKEW, part.length, 7);
    /* The messages order this thread's use of the target's memory with the device's. */
    expect_delivery(&pair.client, &pair.server);
    CHECK_OK(perform(&pair.client, new_transfer(opcode, part, remote.mr, SKEW)).status);
    expect_delivery(&pair.client, &pair.server);
    CHECK(has_pattern(mr_bytes(to) + SKEW, part.length, 7));
    expect_delivery(&pair.client, &pair.server);

    CHECK_OK(ftruncate(cuts_local ? local.fd : remote.fd, KEPT_BYTES));
    CHECK_EQ(perform(&pair.client, new_transfer(opcode, part, remote.mr, SKEW)).status, status);
}

static void expect_all_transfers_to_fail(void)
{
    expect_failure_after_cut(IBV_WR_RDMA_READ, false, IBV_WC_REM_ACCESS_ERR);
    expect_failure_after_cut(IBV_WR_RDMA_WRITE, false, IBV_WC_REM_ACCESS_ERR);
    expect_failure_after_cut(IBV_WR_RDMA_READ, true, IBV_WC_LOC_PROT_ERR);
    expect_failure_after_cut(IBV_WR_RDMA_WRITE, true, IBV_WC_LOC_PROT_ERR);
}

TEST_ON_BOTH_WIRES(reads_and_writes_fail_whichever_end_is_truncated)
{
    expect_all_transfers_to_fail();
}

TEST(they_work_and_fail_alike_where_the_kernel_will_not_copy_within_a_process)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        test_skip("there is no seccomp");
    expect_all_transfers_to_fail();
}

TEST_ON_BOTH_WIRES(atomics_work_until_their_word_is_cut_off)
{
    struct pair pair = new_loop_pair();
    struct file file = new_file(pair.server.pd);
    const struct end *client = &pair.client;
    const uint64_t *word = (uint64_t *)(mr_bytes(file.mr) + KEPT_BYTES), *old = client->mr->addr;
    struct ibv_send_wr *add =
        new_atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, client, file.mr, KEPT_BYTES, 5);
    struct ibv_send_wr *swap =
        new_atomic(IBV_WR_ATOMIC_CMP_AND_SWP, client, file.mr, KEPT_BYTES, 10);
    swap->wr.atomic.swap = 77;
    const uint64_t values[] = {0, 5, 5, 10, 77};
    for (int i = 0; i < 4; i++) {
        CHECK_OK(perform(client, i % 2 ? swap : add).status);
        CHECK_EQ(*old, values[i]);
        expect_delivery(client, &pair.server);
        CHECK_EQ(*word, values[i + 1]);
        expect_delivery(client, &pair.server);
    }

    CHECK_OK(ftruncate(file.fd, KEPT_BYTES));
    CHECK_EQ(perform(client, add).status, IBV_WC_REM_ACCESS_ERR);
}

TEST_ON_BOTH_WIRES(a_receive_into_a_truncated_file_fails)
{
    struct pair pair = new_loop_pair();
    struct file file = new_file(pair.server.pd);
    submit_receive(&pair.server, 1, part_of(file.mr, KEPT_BYTES, 100));
    CHECK_OK(ftruncate(file.fd, KEPT_BYTES));
    submit_send(&pair.client, 2, part_of(pair.client.mr, 0, 100));
    EXPECT_COMPLETION(pair.server.recv_cq, 1, IBV_WC_LOC_PROT_ERR);
}
