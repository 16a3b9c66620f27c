#include "embedded/cm/cm.h"

#include "embedded/base/random.h"
#include "embedded/device/settings.h"
#include "embedded/queue/qp.h"

#include <poll.h>
#include <unistd.h>

enum { DEFAULT_RETRIES = 7 };

static void stop_qp(struct id *id, bool drains)
{
    if (id->verbs.qp)
        emb_qp_stop(qp_of(id->verbs.qp), drains);
}

static void fail(struct id *id, enum rdma_cm_event_type type, int status,
                 const struct handshake *message)
{
    emb_id_close(id);
    id->state = ID_FAILED;
    stop_qp(id, false);
    emb_id_raise(id, type, status, message);
}

static void fail_with_errno(struct id *id, int status)
{
    if (status == -ECONNREFUSED)
        fail(id, RDMA_CM_EVENT_REJECTED, NO_LISTENER, NULL);
    else if (status == -ETIMEDOUT || status == -EHOSTUNREACH || status == -ENETUNREACH)
        fail(id, RDMA_CM_EVENT_UNREACHABLE, status, NULL);
    else
        fail(id, RDMA_CM_EVENT_CONNECT_ERROR, status, NULL);
}

static void time_out(struct timer *timer)
{
    fail_with_errno(OWNER(timer, struct id, timer), -ETIMEDOUT);
}

/* Fills in the caller's parameters. The depths that `message` comes with are the defaults. */
static int fill_params(struct id *id, const struct rdma_conn_param *param, size_t max_private_bytes,
                       struct handshake *message)
{
    const struct ibv_qp *qp = id->verbs.qp;
    long max_depth = emb_setting(MAX_DEPTH);
    message->initiator_depth = (uint8_t)MIN(message->initiator_depth, max_depth);
    message->responder_resources = (uint8_t)MIN(message->responder_resources, max_depth);
    message->retry = message->rnr_retry = DEFAULT_RETRIES;
    message->qp_type = qp ? qp->qp_type : id->verbs.qp_type;
    message->qp_num = qp ? qp->qp_num : param ? param->qp_num : 0;
    message->has_srq = qp && qp->srq;
    if (!param)
        return qp || id->verbs.ps == RDMA_PS_UDP ? 0 : -EINVAL;
    if (param->initiator_depth != RDMA_MAX_INIT_DEPTH)
        message->initiator_depth = param->initiator_depth;
    if (param->responder_resources != RDMA_MAX_RESP_RES)
        message->responder_resources = param->responder_resources;
    if (param->private_data_len > max_private_bytes ||
        (id->verbs.ps == RDMA_PS_TCP &&
         MAX(message->initiator_depth, message->responder_resources) > max_depth))
        return -EINVAL;
    message->retry = MIN(param->retry_count, DEFAULT_RETRIES);
    message->rnr_retry = MIN(param->rnr_retry_count, DEFAULT_RETRIES);
    message->flow_control = param->flow_control;
    if (param->private_data)
        memcpy(message->private_data, param->private_data, param->private_data_len);
    return 0;
}

static void send_request(struct id *id)
{
    int status = emb_handshake_send(id->socket.fd, &id->request);
    if (status == -EAGAIN) {
        emb_source_expect(&id->socket, EPOLLOUT);
    } else if (status) {
        fail_with_errno(id, status);
    } else {
        id->state = ID_AWAITS_REPLY;
        emb_source_expect(&id->socket, EPOLLIN);
    }
}

static void start_connecting(struct id *id)
{
    /* Given the very port that it connects to, TCP would connect the socket to itself. */
    int status = emb_address_equals(source_of(id), target_of(id))
                     ? -ECONNREFUSED
                     : emb_socket_connect(id->socket.fd, target_of(id));
    if (status && status != -EINPROGRESS && status != -EINTR) {
        fail_with_errno(id, status);
        return;
    }
    if (!emb_setting(FORCES_TCP))
        id->rendezvous = emb_rendezvous_open(&id->request.ticket);
    id->request.shares_memory = id->rendezvous >= 0;
    id->state = ID_CONNECTING;
    emb_timer_start(&id->timer, REPLY_TIMEOUTS * emb_setting(HANDSHAKE_TIMEOUT_MS), time_out);
    send_request(id);
}

int emb_connect(struct rdma_cm_id *verbs, struct rdma_conn_param *param)
{
    struct id *id = id_of(verbs);
    bool is_lookup = verbs->ps == RDMA_PS_UDP;
    if (id->state != ID_ROUTE_RESOLVED)
        return -EINVAL;
    id->request = emb_handshake_new(HANDSHAKE_REQUEST);
    id->request.initiator_depth = id->request.responder_resources = UINT8_MAX;
    int status = fill_params(id, param, is_lookup ? LOOKUP_PRIVATE_BYTES : REQUEST_PRIVATE_BYTES,
                             &id->request);
    if (!status)
        status = emb_random(&id->request.first_stamp, sizeof id->request.first_stamp);
    if (status)
        return status;
    /* So that no stamp is 0, which is what a new ring holds. */
    id->request.first_stamp |= 1;
    if (is_lookup)
        return emb_service_look_up(id);
    start_connecting(id);
    return 0;
}

static bool are_compatible(enum ibv_qp_type ours, enum ibv_qp_type theirs)
{
    if (ours == IBV_QPT_RC)
        return theirs == IBV_QPT_RC;
    return theirs == (ours == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND);
}

int emb_accept(struct rdma_cm_id *verbs, struct rdma_conn_param *param)
{
    struct id *id = id_of(verbs);
    bool is_lookup = verbs->ps == RDMA_PS_UDP;
    if (id->state != ID_AWAITS_ANSWER)
        return -EINVAL;
    if (id->shortage)
        return id->shortage;
    struct handshake reply = emb_handshake_new(HANDSHAKE_REPLY);
    reply.initiator_depth = id->request.responder_resources;
    reply.responder_resources = id->request.initiator_depth;
    int status =
        fill_params(id, param, is_lookup ? LOOKUP_REPLY_PRIVATE_BYTES : MAX_PRIVATE_BYTES, &reply);
    if (status || is_lookup)
        return status ? status : emb_id_answer_lookup(id, &reply);
    if (!are_compatible(reply.qp_type, id->request.qp_type))
        return -EINVAL;
    struct negotiated_params negotiated = {reply.initiator_depth, reply.responder_resources,
                                           id->request.rnr_retry, id->request.qp_num};
    status = verbs->qp ? emb_qp_make_ready(qp_of(verbs->qp), &negotiated) : 0;
    if (status)
        return status;
    if (id->request.shares_memory && !emb_setting(FORCES_TCP))
        emb_rendezvous_offer(&id->request.ticket, &id->rings);
    reply.shares_memory = id->rings.mapping != NULL;
    emb_id_set_pending(id, NULL);
    id->state = ID_AWAITS_READY;
    emb_timer_start(&id->timer, emb_setting(HANDSHAKE_TIMEOUT_MS), time_out);
    if (emb_handshake_send(id->socket.fd, &reply))
        fail(id, RDMA_CM_EVENT_REJECTED, REFUSED, NULL);
    return 0;
}

int emb_reject(struct rdma_cm_id *verbs, const void *private_data, uint8_t length)
{
    struct id *id = id_of(verbs);
    if (id->state != ID_AWAITS_ANSWER ||
        length > (verbs->ps == RDMA_PS_UDP ? LOOKUP_REPLY_PRIVATE_BYTES : REJECT_PRIVATE_BYTES))
        return -EINVAL;
    emb_id_refuse(id, REFUSED, private_data, length);
    return 0;
}

/* Hands the wire to the queue pair. The id's socket is left to tell of the peer's end. */
static void establish(struct id *id, const struct handshake *reply)
{
    struct shared_rings rings = id->rings;
    int status = 0;
    id->wire = rings.mapping ? VF_WIRE_SHARED_MEMORY : VF_WIRE_TCP;
    if (id->verbs.qp) {
        id->rings.mapping = NULL;
        int fd = rings.mapping ? rings.doorbell : id->spare;
        if (!rings.mapping)
            id->spare = -1;
        status = emb_qp_attach(qp_of(id->verbs.qp), fd, rings.mapping, reply != NULL,
                               id->request.first_stamp);
    }
    emb_spare_release(id);
    if (status) {
        fail_with_errno(id, status);
        return;
    }
    emb_timer_stop(&id->timer);
    emb_source_expect(&id->socket, EPOLLRDHUP);
    id->state = ID_ESTABLISHED;
    emb_id_raise(
        id, reply && !id->verbs.qp ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED, 0,
        reply);
}

static void take_reply(struct id *id, const struct handshake *reply)
{
    /* As in librdmacm, the reply's depths count, whatever was offered. */
    struct negotiated_params negotiated = {reply->responder_resources, reply->initiator_depth,
                                           reply->rnr_retry, reply->qp_num};
    int status = id->verbs.qp ? emb_qp_make_ready(qp_of(id->verbs.qp), &negotiated) : 0;
    if (id->rendezvous >= 0) {
        if (reply->shares_memory)
            emb_rendezvous_collect(id->rendezvous, &id->request.ticket, &id->rings);
        close(id->rendezvous);
        id->rendezvous = -1;
    }
    struct handshake ready = emb_handshake_new(HANDSHAKE_READY);
    ready.shares_memory = id->rings.mapping != NULL;
    if (!status)
        status = emb_handshake_send(id->socket.fd, &ready);
    if (status)
        fail_with_errno(id, status);
    else
        establish(id, reply);
}

static void read_as_client(struct id *id)
{
    const struct handshake *message = &id->incoming;
    int status = emb_handshake_read(id->socket.fd, &id->incoming, &id->incoming_bytes);
    if (status == -EAGAIN)
        return;
    if (!status && message->kind == HANDSHAKE_REPLY)
        take_reply(id, message);
    else if (!status && message->kind == HANDSHAKE_REJECT)
        fail(id, RDMA_CM_EVENT_REJECTED, message->reject_reason, message);
    else
        fail_with_errno(id, status ? status : -EPROTO);
}

static void read_as_server(struct id *id)
{
    const struct handshake *message = &id->incoming;
    int status = emb_handshake_read(id->socket.fd, &id->incoming, &id->incoming_bytes);
    if (status == -EAGAIN)
        return;
    if (status || id->state != ID_AWAITS_READY || message->kind != HANDSHAKE_READY ||
        (message->shares_memory && !id->rings.mapping)) {
        fail(id, RDMA_CM_EVENT_REJECTED, REFUSED, NULL);
        return;
    }
    if (!message->shares_memory)
        emb_rendezvous_drop(&id->rings);
    establish(id, NULL);
}

static void end(struct id *id)
{
    emb_id_close(id);
    id->state = ID_DISCONNECTED;
    emb_id_raise(id, RDMA_CM_EVENT_DISCONNECTED, 0, NULL);
}

static void lose_peer(struct id *id)
{
    /* The peer reads no more, so a reset loses nothing, and spares its port TIME_WAIT. */
    struct linger at_once = {.l_onoff = 1};
    setsockopt(id->socket.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    stop_qp(id, true);
    end(id);
}

int emb_disconnect(struct rdma_cm_id *verbs)
{
    struct id *id = id_of(verbs);
    if (!verbs->verbs || verbs->ps != RDMA_PS_TCP)
        return -EINVAL;
    stop_qp(id, false);
    if (id->state != ID_ESTABLISHED && id->state != ID_AWAITS_READY)
        return id->state == ID_DISCONNECTED ? 0 : -EINVAL;
    shutdown(id->socket.fd, SHUT_WR);
    end(id);
    return 0;
}

static bool has_hung_up(int fd)
{
    struct pollfd watched = {.fd = fd, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
}

void emb_connection_on_ready(struct id *id)
{
    if (id->state == ID_CONNECTING)
        send_request(id);
    else if (id->state == ID_AWAITS_REPLY)
        read_as_client(id);
    else if (id->state == ID_AWAITS_ANSWER || id->state == ID_AWAITS_READY)
        read_as_server(id);
    else if (id->state == ID_ESTABLISHED && has_hung_up(id->socket.fd))
        lose_peer(id);
}
