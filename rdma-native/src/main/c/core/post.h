/* Turns the commands that Java queued into chains of work requests. */
#ifndef VF_POST_H
#define VF_POST_H

#include "core/handles.h"
#include <stdbool.h>

/* CommandDescriptor has the same layout. */
struct vf_command {
    vf_handle queue; /* a queue pair, or for a receive also a shared receive queue */
    uint64_t wr_id;
    uint64_t address;
    uint32_t length;
    uint32_t lkey;
    uint8_t opcode; /* enum ibv_wr_opcode */
    uint8_t flags;  /* enum ibv_send_flags */
    int16_t error;  /* written here: errno, if the request was not posted */
    uint32_t remote_srqn;
    uint64_t remote_address;
    uint32_t rkey;
    uint32_t access;
    uint64_t operands[2];
    uint64_t unused;
};
_Static_assert(sizeof(struct vf_command) == 80, "CommandDescriptor has the same layout");

/* Neighbours with the same queue form a chain. Both return false if any command has an error. */
bool vf_post_receives(struct vf_command *commands, int count);
bool vf_post_sends(struct vf_command *commands, int count);

#endif
