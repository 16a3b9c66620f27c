#include "embedded/cm/cm.h"

static void on_ready(struct source *socket)
{
    struct id *id = OWNER(socket, struct id, socket);
    if (id->state == ID_LISTENING)
        emb_spare_renew(id);
    if (id->verbs.ps == RDMA_PS_UDP)
        emb_service_on_ready(id);
    else if (id->state == ID_LISTENING)
        emb_listener_accept(id);
    else if (id->state == ID_AWAITS_REQUEST)
        emb_listener_read_request(id);
    else
        emb_connection_on_ready(id);
}

int emb_create_id(struct rdma_event_channel *channel, void *context, enum rdma_port_space space,
                  struct rdma_cm_id **id)
{
    if (!channel || (space != RDMA_PS_TCP && space != RDMA_PS_UDP))
        return -EINVAL;
    struct id *created = emb_id_new(channel, context, space, on_ready);
    if (!created)
        return -ENOMEM;
    *id = &created->verbs;
    return 0;
}
