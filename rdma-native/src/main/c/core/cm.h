/* The connection manager. Only the control thread that owns a channel calls for it and its ids. */
#ifndef VF_CM_H
#define VF_CM_H

#include "core/handles.h"
#include <netinet/in.h>

/* SocketAddressDescriptor has the same layout. */
union vf_address {
    struct sockaddr any;
    struct sockaddr_in6 largest;
};

/* Where datagrams for a port or a group go. DestinationDescriptor has the same layout. */
struct vf_destination {
    struct ibv_ah_attr path;
    uint32_t qp_num;
    uint32_t qkey;
    int64_t join_context; /* as passed to vf_datagram_join */
};
_Static_assert(sizeof(struct vf_destination) == 48, "DestinationDescriptor has the same layout");

/* CmEventDescriptor has the same layout. */
struct vf_cm_event {
    int32_t type; /* enum rdma_cm_event_type */
    int32_t status;
    vf_handle id;
    vf_handle listener; /* of a connect request, whose `id` is new */
    uint8_t initiator_depth;
    uint8_t responder_resources;
    uint8_t private_bytes;
    uint8_t unused[5];
    uint8_t private_data[256];
    struct vf_destination destination; /* for datagram ids */
};

vf_handle vf_channel_create(int provider);
int vf_channel_fd(vf_handle channel);
int vf_channel_destroy(vf_handle channel);

/* Takes and acknowledges one event, so that none can block a destroy. -EAGAIN without one. */
int vf_channel_next_event(vf_handle channel, struct vf_cm_event *event);

vf_handle vf_id_create(vf_handle channel, int port_space);
int vf_id_destroy(vf_handle id);
int vf_id_set_option(vf_handle id, int name, int value);
int vf_id_bind(vf_handle id, union vf_address *address);
int vf_id_listen(vf_handle id, int backlog);
int vf_id_resolve_address(vf_handle id, union vf_address *source, union vf_address *target,
                          int timeout_ms);
int vf_id_resolve_route(vf_handle id, int timeout_ms);
int vf_id_connect(vf_handle id, struct rdma_conn_param *param);
int vf_id_accept(vf_handle id, struct rdma_conn_param *param);
int vf_id_reject(vf_handle id, const void *private_data, uint8_t length);
int vf_id_disconnect(vf_handle id);
int vf_id_address(vf_handle id, int remote, union vf_address *address);
vf_handle vf_id_device(vf_handle id);
int vf_id_wire(vf_handle id);

#endif
