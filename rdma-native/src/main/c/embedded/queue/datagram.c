#include "embedded/queue/datagram.h"

#include "embedded/base/address.h"
#include "embedded/device/settings.h"

#include <netinet/ip.h>
#include <unistd.h>

enum {
    MAX_DATAGRAMS_PER_VISIT = 16,
    SOCKET_BUFFER_BYTES = 4 << 20,
    HOP_LIMIT = 64,
    /* As on RoCE v2, an IPv4 header takes the second half of the routing header. */
    IPV4_IN_GRH = sizeof(struct ibv_grh) - sizeof(struct iphdr),
};

struct address_handle {
    struct ibv_ah verbs;
    union ibv_gid gid;
};

int emb_datagram_open(struct qp *qp, const struct sockaddr_storage *address, uint32_t source_qpn,
                      void (*on_ready)(struct source *source))
{
    int fd = emb_socket(address->ss_family, SOCK_DGRAM);
    int status = fd < 0 ? fd : emb_source_open(&qp->source, fd, on_ready);
    if (status)
        return status;
    qp->address = *address;
    emb_address_set_port(&qp->address, 0);
    status = emb_socket_bind(fd, &qp->address);
    if (status) {
        emb_source_close(&qp->source);
        return status;
    }
    emb_socket_set(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    qp->verbs.qp_num = qp->only_sends ? source_qpn : emb_address_port(&qp->address);
    qp->qkey = RDMA_UDP_QKEY;
    qp->wire = BY_DATAGRAM;
    qp->visit_cost = SOCKET_VISIT_COST;
    emb_source_expect(&qp->source, EPOLLIN | EPOLLONESHOT);
    return 0;
}

static enum ibv_wc_status transmit(struct qp *qp, const struct request *request,
                                   const struct ibv_send_wr *wr)
{
    struct place places[MAX_SGE];
    if (!request_reach(qp, request, 0, places))
        return IBV_WC_LOC_PROT_ERR;
    if (wr->wr.ud.remote_qpn > UINT16_MAX)
        return IBV_WC_SUCCESS;
    struct datagram_header header = {
        .magic = DATAGRAM_MAGIC,
        .source_qp = qp->verbs.qp_num,
        /* A key with its top bit set stands for the queue pair's own. */
        .qkey = wr->wr.ud.remote_qkey >> 31 ? qp->qkey : wr->wr.ud.remote_qkey,
        .immediate = request->immediate,
        .has_immediate = request->opcode == IBV_WR_SEND_WITH_IMM,
    };
    struct sockaddr_storage to = emb_address_from_gid(&((struct address_handle *)wr->wr.ud.ah)->gid,
                                                      (uint16_t)wr->wr.ud.remote_qpn);
    struct iovec parts[] = {{&header, sizeof header},
                            {places[0].bytes, request->local.sge[0].length},
                            {places[1].bytes, request->local.sge[1].length}};
    struct msghdr message = {.msg_name = &to,
                             .msg_namelen = emb_address_bytes(&to),
                             .msg_iov = parts,
                             .msg_iovlen = 1 + MAX_SGE};
    /* A datagram that the network will not take is lost, as on a fabric. */
    ssize_t sent;
    do
        sent = sendmsg(qp->source.fd, &message, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent < 0 && errno == EFAULT ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS;
}

void emb_datagram_send(struct qp *qp, const struct ibv_send_wr *wr)
{
    struct request *request = request_at(qp, qp->requester.next++);
    if (request->status == IBV_WC_SUCCESS)
        request->status = transmit(qp, request, wr);
    request->is_done = true;
    emb_requester_retire(qp);
}

static void write_grh(uint8_t *to, const struct qp *qp, const struct sockaddr_storage *sender,
                      uint32_t length)
{
    struct ibv_grh grh = {
        .version_tclass_flow = htonl(6u << 28),
        .paylen = htons((uint16_t)length),
        .next_hdr = IPPROTO_UDP,
        .hop_limit = HOP_LIMIT,
        .sgid = emb_address_gid(sender),
        .dgid = emb_address_gid(&qp->address),
    };
    if (sender->ss_family == AF_INET6) {
        memcpy(to, &grh, sizeof grh);
        return;
    }
    struct iphdr ip = {.version = 4,
                       .ihl = 5,
                       .tot_len = htons((uint16_t)(sizeof ip + length)),
                       .ttl = HOP_LIMIT,
                       .protocol = IPPROTO_UDP};
    memcpy(&ip.saddr, grh.sgid.raw + 12, sizeof ip.saddr);
    memcpy(&ip.daddr, grh.dgid.raw + 12, sizeof ip.daddr);
    memset(to, 0, IPV4_IN_GRH);
    memcpy(to + IPV4_IN_GRH, &ip, sizeof ip);
}

static void deliver(struct qp *qp, const struct datagram_header *header, const uint8_t *payload,
                    uint32_t length, const struct sockaddr_storage *sender)
{
    struct srq *srq = srq_of(qp->verbs.srq);
    if (!emb_responder_take_receive(qp, srq))
        return;
    const struct scatter_list *local = &qp->responder.receive.local;
    const struct ibv_pd *pd = srq ? srq->verbs.pd : qp->verbs.pd;
    uint8_t grh[sizeof(struct ibv_grh)];
    write_grh(grh, qp, sender, length);
    bool fits = sizeof grh + length <= scatter_list_length(local);
    if (!fits || !scatter_list_write(local, pd, 0, grh, sizeof grh) ||
        !scatter_list_write(local, pd, sizeof grh, payload, length)) {
        emb_responder_complete(
            qp, &(struct ibv_wc){.status = fits ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR});
        emb_qp_fail(qp);
        return;
    }
    struct ibv_wc wc = {
        .opcode = IBV_WC_RECV,
        .byte_len = sizeof grh + length,
        .imm_data = header->has_immediate ? header->immediate : 0,
        .src_qp = header->source_qp & 0xffffff,
        .wc_flags = IBV_WC_GRH | (header->has_immediate ? IBV_WC_WITH_IMM : 0),
    };
    emb_responder_complete(qp, &wc);
}

bool emb_datagram_receive(struct qp *qp)
{
    unsigned count = 0;
    for (; count < MAX_DATAGRAMS_PER_VISIT && qp->state == IBV_QPS_RTS; count++) {
        struct {
            struct datagram_header header;
            uint8_t payload[MTU_BYTES];
        } packet;
        struct sockaddr_storage sender;
        socklen_t sender_bytes = sizeof sender;
        ssize_t got = recvfrom(qp->source.fd, &packet, sizeof packet, MSG_TRUNC,
                               (struct sockaddr *)&sender, &sender_bytes);
        if (got < 0)
            break;
        size_t length = (size_t)got - sizeof packet.header;
        if (length <= MTU_BYTES && packet.header.magic == DATAGRAM_MAGIC &&
            packet.header.qkey == qp->qkey && !qp->only_sends)
            deliver(qp, &packet.header, packet.payload, (uint32_t)length, &sender);
    }
    return count > 0;
}

int emb_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr, struct ibv_ah **ah)
{
    if (!emb_setting(HAS_UD))
        return -EOPNOTSUPP;
    if (!attr->is_global || attr->port_num != PORT_NUMBER)
        return -EINVAL;
    struct address_handle *handle = emb_object_new(sizeof *handle);
    if (!handle)
        return -ENOMEM;
    *handle =
        (struct address_handle){.verbs = {.context = pd->context, .pd = pd}, .gid = attr->grh.dgid};
    pd_of(pd)->users++;
    *ah = &handle->verbs;
    return 0;
}

int emb_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port,
                          struct ibv_ah **ah)
{
    if (!(wc->wc_flags & IBV_WC_GRH))
        return -EINVAL;
    const uint8_t *bytes = (const uint8_t *)grh;
    struct ibv_ah_attr attr = {
        .grh.dgid.raw = {[10] = 0xff, [11] = 0xff}, .is_global = 1, .port_num = port};
    if (bytes[0] >> 4 == 6)
        memcpy(attr.grh.dgid.raw, bytes + offsetof(struct ibv_grh, sgid), sizeof attr.grh.dgid);
    else
        memcpy(attr.grh.dgid.raw + 12, bytes + IPV4_IN_GRH + offsetof(struct iphdr, saddr),
               sizeof(struct in_addr));
    return emb_create_ah(pd, &attr, ah);
}

int emb_destroy_ah(struct ibv_ah *ah)
{
    pd_of(ah->pd)->users--;
    emb_object_free(ah);
    return 0;
}
