#include "embedded/base/fd_passing.h"
#include "embedded/queue/qp.h"

#include <unistd.h>

/* The peer also rings when it offers a memory window, with its file, and when it withdraws one. */
static void read_doorbell(struct qp *qp)
{
    char rings[64];
    int file;
    ssize_t got = emb_receive_with_file(qp->source.fd, rings, sizeof rings, &file);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        /* Only once, as each call has the hang-up reported again. */
        if (qp->source.events)
            emb_source_expect(&qp->source, 0);
        emb_memory_windows_unmap_all(&qp->memory_windows, &qp->engine->lock);
    }
    emb_memory_windows_unmap_withdrawn(&qp->memory_windows, &qp->engine->lock);
    if (file >= 0) {
        emb_memory_windows_map(&qp->memory_windows, &qp->engine->lock, file);
        close(file);
    }
}

void emb_qp_on_ready(struct source *source)
{
    struct qp *qp = OWNER(source, struct qp, source);
    if (qp->mapping)
        read_doorbell(qp);
    emb_engine_on_doorbell(qp);
}

int emb_qp_attach(struct qp *qp, int fd, void *mapping, bool is_connector, uint64_t first_stamp)
{
    qp->mapping = mapping;
    int status = emb_source_open(&qp->source, fd, emb_qp_on_ready);
    if (!status)
        status = emb_source_move(&qp->source, &qp->engine->traffic);
    if (status) {
        emb_source_close(&qp->source);
        return status;
    }
    emb_lock(&qp->engine->lock);
    if (mapping) {
        emb_ring_init(&qp->ring, mapping, is_connector, first_stamp);
        emb_memory_windows_init(&qp->memory_windows, mapping, is_connector);
        emb_source_expect(&qp->source, EPOLLIN);
    } else {
        status = emb_tcp_init(&qp->tcp, fd, first_stamp);
    }
    if (!status) {
        qp->wire = mapping ? BY_RING : BY_TCP;
        qp->visit_cost = mapping ? 1 : SOCKET_VISIT_COST;
        if (qp->state == IBV_QPS_ERR)
            emb_qp_say_closed(qp, 0, IBV_WC_SUCCESS);
        emb_qp_transmit(qp);
        emb_engine_schedule(qp);
    }
    emb_unlock(&qp->engine->lock);
    return status;
}

void emb_qp_detach(struct qp *qp)
{
    emb_source_close(&qp->source);
    emb_memory_windows_unmap_all(&qp->memory_windows, &qp->engine->lock);
    if (qp->mapping)
        emb_ring_unmap(qp->mapping);
    if (qp->wire == BY_TCP)
        emb_tcp_free(&qp->tcp);
}
