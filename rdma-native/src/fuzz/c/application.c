#include "application.h"

#include <fcntl.h>

enum shape { PLAIN, SHARED_RECEIVES, XRC_TARGET, XRC_SOURCE, DATAGRAMS };
enum { RECEIVE_BIT = 1 << 30, INLINE_BYTES = 32 };

static void release_domain(void *domain)
{
    CHECK_OK(verbs->close_xrcd(domain));
}

static void release_mw(void *mw)
{
    CHECK_OK(verbs->dealloc_mw(mw));
}

static void release_qp(void *id)
{
    verbs->destroy_qp(id);
}

static void add_inbox(struct application *app, struct ibv_qp_init_attr_ex *qp)
{
    struct ibv_xrcd_init_attr domain = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
                                        O_CREAT};
    CHECK_OK(verbs->open_xrcd(test_device(), &domain, &qp->xrcd));
    test_defer(release_domain, qp->xrcd);
    qp->comp_mask |= IBV_QP_INIT_ATTR_XRCD;
    qp->qp_type = IBV_QPT_XRC_RECV;
    app->srq = new_srq_ex(&(struct ibv_srq_init_attr_ex){
        .attr = {.max_wr = QUEUE_DEPTH, .max_sge = 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                     IBV_SRQ_INIT_ATTR_CQ,
        .srq_type = IBV_SRQT_XRC,
        .pd = qp->pd,
        .xrcd = qp->xrcd,
        .cq = app->cq,
    });
    CHECK_OK(verbs->get_srq_num(app->srq, &app->srq_number));
}

struct application *new_application(struct input *input)
{
    static const enum shape SHAPES[] = {PLAIN,           PLAIN,      PLAIN,      PLAIN,
                                        SHARED_RECEIVES, XRC_TARGET, XRC_SOURCE, DATAGRAMS};
    enum shape shape = SHAPES[choose(input, 8)];
    CHECK_OK(vf_embedded_set("iwarp", shape == PLAIN && is_rare(input)));
    struct application *app = test_alloc(sizeof *app);
    struct ibv_pd *pd = new_pd();
    arena_open(pd);
    CHECK_OK(verbs->alloc_mw(pd, IBV_MW_TYPE_2, &app->mw));
    test_defer(release_mw, app->mw);
    app->cq = new_cq(2 * QUEUE_DEPTH, NULL, NULL);
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = app->cq,
        .recv_cq = app->cq,
        .cap = {QUEUE_DEPTH, QUEUE_DEPTH, 2, 2, INLINE_BYTES},
        .qp_type = shape == XRC_SOURCE ? IBV_QPT_XRC_SEND : IBV_QPT_RC,
        .sq_sig_all = true,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = pd,
    };
    if (shape == SHARED_RECEIVES)
        attr.srq = app->srq = new_srq(pd, QUEUE_DEPTH);
    else if (shape == XRC_TARGET)
        add_inbox(app, &attr);
    struct rdma_cm_id *id =
        new_id(new_event_channel(), shape == DATAGRAMS ? RDMA_PS_UDP : RDMA_PS_TCP);
    if (shape == DATAGRAMS) {
        attr.qp_type = IBV_QPT_UD;
        CHECK_OK(verbs->bind_addr(id, (struct sockaddr *)&test_address));
    }
    id->verbs = test_device();
    CHECK_OK(verbs->create_qp_ex(id, &attr));
    test_defer(release_qp, id);
    app->qp = id->qp;
    if (shape == DATAGRAMS) {
        app->peer = new_datagram_peer(qp_of(app->qp));
        return app;
    }
    struct negotiated_params negotiated = {0};
    negotiated.initiator_depth = (uint8_t)(4 - choose(input, 5));
    negotiated.responder_resources = (uint8_t)(8 - choose(input, 9));
    negotiated.rnr_retry = (uint8_t)(7 - choose(input, 8));
    app->peer = new_peer(qp_of(app->qp), choose(input, 2), &negotiated);
    return app;
}

/* Each range is made writable only once, so a write that comes too late shows. */
static struct ibv_sge writable_local(struct application *app, uint32_t bytes)
{
    enum { GAP_BYTES = 8 };
    const struct ibv_mr *local = arena_region(LOCAL);
    if (bytes == 0 || app->local_bytes_used + bytes > local->length)
        return (struct ibv_sge){0};
    struct ibv_sge piece = part_of(local, app->local_bytes_used, bytes);
    app->local_bytes_used += bytes + GAP_BYTES;
    if (arena_registration(LOCAL))
        arena_allow_writes(piece.addr, bytes);
    return piece;
}

static struct work *next_work(struct work_queue *queue)
{
    struct work *work = &queue->entries[queue->posted % QUEUE_DEPTH];
    return work->is_pending ? NULL : memset(work, 0, sizeof *work);
}

void post_receive(struct application *app, struct input *input)
{
    struct work *work = next_work(&app->receives);
    if (!work || app->qp->qp_type == IBV_QPT_XRC_SEND)
        return;
    struct ibv_recv_wr *bad, request = {.wr_id = RECEIVE_BIT | app->receives.posted++,
                                        .sg_list = work->scatter,
                                        .num_sge = app->srq ? 1 : 2};
    for (int i = 0; i < request.num_sge; i++)
        work->scatter[i] = writable_local(app, take_length(input));
    work->is_pending = true;
    CHECK_OK(app->srq ? verbs->post_srq_recv(app->srq, &request, &bad)
                      : verbs->post_recv(app->qp, &request, &bad));
}

bool gets_answer(enum ibv_wr_opcode opcode)
{
    return opcode >= IBV_WR_RDMA_READ && opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static uint64_t mw_address(void)
{
    return (uintptr_t)arena_region(BEHIND_MW)->addr + MW_OFFSET;
}

/* Only once, so that its bytes stop being writable at the first invalidation. */
static bool describe_bind(struct application *app, struct ibv_send_wr *request)
{
    if (app->has_bound || !arena_registration(BEHIND_MW))
        return false;
    app->has_bound = true;
    request->bind_mw.mw = app->mw;
    request->bind_mw.rkey = app->mw->rkey;
    request->bind_mw.bind_info = (struct ibv_mw_bind_info){
        arena_registration(BEHIND_MW), mw_address(), MW_BYTES, IBV_ACCESS_REMOTE_WRITE};
    arena_allow_writes(mw_address(), MW_BYTES);
    return true;
}

void post_request(struct application *app, struct input *input)
{
    struct work *work = next_work(&app->sends);
    if (!work || app->qp->qp_type == IBV_QPT_XRC_RECV)
        return;
    work->opcode = choose(input, IBV_WR_BIND_MW + 1);
    struct ibv_send_wr *bad, request = {.wr_id = app->sends.posted,
                                        .sg_list = work->scatter,
                                        .num_sge = 2,
                                        .opcode = work->opcode,
                                        .send_flags = is_rare(input) ? IBV_SEND_FENCE : 0};
    if (work->opcode == IBV_WR_BIND_MW) {
        if (!describe_bind(app, &request))
            return;
    } else if (work->opcode == IBV_WR_LOCAL_INV) {
        request.invalidate_rkey = app->mw->rkey;
    } else if (work->opcode == IBV_WR_RDMA_READ) {
        for (int i = 0; i < 2; i++)
            work->scatter[i] = writable_local(app, take_length(input));
    } else if (gets_answer(work->opcode)) {
        work->scatter[0] = writable_local(app, sizeof(uint64_t));
    } else {
        for (int i = 0; i < 2; i++)
            work->scatter[i] = part_of(arena_region(READABLE), 0, take_length(input));
        if (work->scatter[0].length + work->scatter[1].length <= INLINE_BYTES / 2)
            request.send_flags |= IBV_SEND_INLINE;
    }
    app->sends.posted++;
    work->is_pending = true;
    CHECK_OK(verbs->post_send(app->qp, &request, &bad));
}

/* A byte that counts but never arrived would pass off old contents as the peer's. */
static void check_arrived(const struct application *app, const struct work *work, uint32_t bytes)
{
    CHECK_GE(work->scatter[0].length + work->scatter[1].length, bytes);
    uint32_t header = app->qp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
    CHECK_GE(bytes, header);
    for (int i = 0; i < 2 && !app->peer->has_scribbled && arena_registration(LOCAL); i++) {
        uint32_t part = MIN(bytes, work->scatter[i].length);
        uint32_t skipped = MIN(header, part);
        CHECK(all_equal((const void *)(uintptr_t)(work->scatter[i].addr + skipped), part - skipped,
                        PEER_BYTE));
        header -= skipped;
        bytes -= part;
    }
}

static void complete(struct application *app, const struct ibv_wc *wc)
{
    bool is_receive = wc->wr_id & RECEIVE_BIT;
    struct work_queue *queue = is_receive ? &app->receives : &app->sends;
    /* A shared queue hands out its buffers in any order. */
    if (!is_receive || !app->srq)
        CHECK_EQ(wc->wr_id % RECEIVE_BIT, queue->completed);
    queue->completed++;
    struct work *work = &queue->entries[wc->wr_id % QUEUE_DEPTH];
    CHECK(work->is_pending);
    work->is_pending = false;
    if (wc->status == IBV_WC_SUCCESS) {
        if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
            CHECK(wc->wc_flags & IBV_WC_WITH_IMM);
        else if (is_receive || gets_answer(work->opcode))
            check_arrived(app, work, wc->byte_len);
        else if (work->opcode == IBV_WR_LOCAL_INV)
            arena_forbid_writes(mw_address());
    }
    for (int i = 0; i < 2; i++)
        if (work->scatter[i].length)
            arena_forbid_writes(work->scatter[i].addr);
}

void poll_completions(struct application *app)
{
    enum { BATCH = 4 };
    struct ibv_wc batch[BATCH];
    for (int count = BATCH; count == BATCH;) {
        count = verbs->poll_cq(app->cq, BATCH, batch);
        CHECK_GE(count, 0);
        for (int i = 0; i < count; i++)
            complete(app, &batch[i]);
    }
}

void stop_application(struct application *app, bool drains)
{
    emb_qp_stop(qp_of(app->qp), drains);
    poll_completions(app);
    CHECK_EQ(app->sends.completed, app->sends.posted);
    if (!app->srq)
        CHECK_EQ(app->receives.completed, app->receives.posted);
}
