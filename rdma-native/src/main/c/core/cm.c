#include "core/cm.h"

#include "core/devices.h"
#include <errno.h>
#include <string.h>

vf_handle vf_channel_create(int provider)
{
    const char *why;
    const struct vf_verbs *verbs = vf_provider_verbs(provider, &why);
    if (!verbs)
        return -ELIBACC;
    VF_RESERVE(handle, VF_CHANNEL, verbs);
    struct rdma_event_channel *channel = NULL;
    int result = verbs->create_event_channel(&channel);
    return vf_handle_settle(handle, result, channel);
}

int vf_channel_fd(vf_handle channel)
{
    VF_RESOLVE(slot, channel, VF_CHANNEL);
    return ((struct rdma_event_channel *)slot->object)->fd;
}

int vf_channel_destroy(vf_handle channel)
{
    VF_RESOLVE(slot, channel, VF_CHANNEL);
    slot->verbs->destroy_event_channel(slot->object);
    return vf_handle_retire(channel, 0);
}

static void copy_event(const struct rdma_cm_event *event, struct vf_cm_event *out)
{
    /* The private data is at the same place for datagram ids. */
    const struct rdma_conn_param *param = &event->param.conn;
    *out = (struct vf_cm_event){.type = event->event,
                                .status = event->status,
                                .id = VF_FROM_CONTEXT(event->id->context),
                                .initiator_depth = param->initiator_depth,
                                .responder_resources = param->responder_resources};
    const struct rdma_ud_param *ud = &event->param.ud;
    if (event->id->ps == RDMA_PS_UDP)
        out->destination = (struct vf_destination){ud->ah_attr, ud->qp_num, ud->qkey, 0};
    if (event->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
        event->event == RDMA_CM_EVENT_MULTICAST_ERROR) {
        out->destination.join_context = VF_FROM_CONTEXT(ud->private_data);
    } else if (param->private_data) {
        out->private_bytes = param->private_data_len;
        memcpy(out->private_data, param->private_data, param->private_data_len);
    }
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
        out->listener = VF_FROM_CONTEXT(event->listen_id->context);
}

int vf_channel_next_event(vf_handle channel, struct vf_cm_event *out)
{
    VF_RESOLVE(slot, channel, VF_CHANNEL);
    struct rdma_cm_event *event;
    int result = slot->verbs->get_cm_event(slot->object, &event);
    if (result)
        return result;
    struct rdma_cm_id *id = event->id;
    copy_event(event, out);
    slot->verbs->ack_cm_event(event);
    if (out->type != RDMA_CM_EVENT_CONNECT_REQUEST)
        return 0;

    out->id = vf_handle_reserve(VF_ID, slot->verbs);
    if (out->id < 0) {
        slot->verbs->reject(id, NULL, 0);
        slot->verbs->destroy_id(id);
        return (int)out->id;
    }
    id->context = VF_TO_CONTEXT(vf_handle_settle(out->id, 0, id));
    return 0;
}

vf_handle vf_id_create(vf_handle channel, int port_space)
{
    VF_RESOLVE(slot, channel, VF_CHANNEL);
    VF_RESERVE(handle, VF_ID, slot->verbs);
    struct rdma_cm_id *id = NULL;
    int result = slot->verbs->create_id(slot->object, VF_TO_CONTEXT(handle), port_space, &id);
    return vf_handle_settle(handle, result, id);
}

int vf_id_destroy(vf_handle id)
{
    VF_RESOLVE(slot, id, VF_ID);
    return vf_handle_retire(id, slot->verbs->destroy_id(slot->object));
}

int vf_id_set_option(vf_handle id, int name, int value)
{
    VF_RESOLVE(slot, id, VF_ID);
    uint8_t byte = (uint8_t)value;
    if (name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT)
        return slot->verbs->set_option(slot->object, RDMA_OPTION_ID, name, &byte, sizeof byte);
    return slot->verbs->set_option(slot->object, RDMA_OPTION_ID, name, &value, sizeof value);
}

int vf_id_bind(vf_handle id, union vf_address *address)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->bind_addr(slot->object, &address->any);
}

int vf_id_listen(vf_handle id, int backlog)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->listen(slot->object, backlog);
}

int vf_id_resolve_address(vf_handle id, union vf_address *source, union vf_address *target,
                          int timeout_ms)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->resolve_addr(slot->object, source ? &source->any : NULL, &target->any,
                                     timeout_ms);
}

int vf_id_resolve_route(vf_handle id, int timeout_ms)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->resolve_route(slot->object, timeout_ms);
}

int vf_id_connect(vf_handle id, struct rdma_conn_param *param)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->connect(slot->object, param);
}

int vf_id_accept(vf_handle id, struct rdma_conn_param *param)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->accept(slot->object, param);
}

int vf_id_reject(vf_handle id, const void *private_data, uint8_t length)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->reject(slot->object, private_data, length);
}

int vf_id_disconnect(vf_handle id)
{
    VF_RESOLVE(slot, id, VF_ID);
    return slot->verbs->disconnect(slot->object);
}

int vf_id_address(vf_handle id, int remote, union vf_address *address)
{
    VF_RESOLVE(slot, id, VF_ID);
    struct rdma_addr *both = &((struct rdma_cm_id *)slot->object)->route.addr;
    address->largest = remote ? both->dst_sin6 : both->src_sin6;
    return 0;
}

vf_handle vf_id_device(vf_handle id)
{
    VF_RESOLVE(slot, id, VF_ID);
    return vf_device_handle(slot->verbs, ((struct rdma_cm_id *)slot->object)->verbs);
}

int vf_id_wire(vf_handle id)
{
    VF_RESOLVE(slot, id, VF_ID);
    return (int)slot->verbs->wire(slot->object);
}
