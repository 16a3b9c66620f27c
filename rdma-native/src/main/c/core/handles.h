/*
 * Java never holds a pointer. It holds a handle: a slot number and that slot's generation, so that
 * a stale or mistyped one is -EBADF. Any thread may look one up without a lock.
 */
#ifndef VF_HANDLES_H
#define VF_HANDLES_H

#include "verbs_table.h"
#include <stdatomic.h>
#include <stdint.h>

/* Positive when valid. A function that returns one returns -errno on failure. */
typedef int64_t vf_handle;

enum vf_kind {
    VF_CHANNEL = 1,
    VF_ID,
    VF_DEVICE,
    VF_PD,
    VF_MR,
    VF_MW,
    VF_CQ,
    VF_XRCD,
    VF_SRQ,
    VF_QP,
    VF_AH,
    VF_LOOP,
};

struct vf_slot {
    _Atomic vf_handle handle;
    void *object;
    const struct vf_verbs *verbs;
    enum vf_kind kind;
    uint32_t next_free;
};

/* Reserves a handle, so that nothing can fail after its object exists. */
vf_handle vf_handle_reserve(enum vf_kind kind, const struct vf_verbs *verbs);

/* Completes a reservation: with `result` 0 it returns the handle, else frees it and returns that.
 */
vf_handle vf_handle_settle(vf_handle handle, int result, void *object);

/* Frees the handle if `result`, from destroying its object, is 0. Returns `result`. */
int vf_handle_retire(vf_handle handle, int result);

/* Frees the table. No thread may use a handle afterwards. */
void vf_handles_free(void);

/* NULL unless the handle is live and of that kind. */
const struct vf_slot *vf_lookup(vf_handle handle, enum vf_kind kind);

/* Declares `name` as the handle's slot, or returns -EBADF from the calling function. */
#define VF_RESOLVE(name, handle, kind)                                                             \
    const struct vf_slot *name = vf_lookup(handle, kind);                                          \
    if (!name)                                                                                     \
    return -EBADF

/* Declares `name` as a reserved handle, or returns the error from the calling function. */
#define VF_RESERVE(name, kind, verbs)                                                              \
    vf_handle name = vf_handle_reserve(kind, verbs);                                               \
    if (name < 0)                                                                                  \
    return name

/* Verbs objects carry their handle as their user context, which events hand back. */
#define VF_TO_CONTEXT(handle) ((void *)(uintptr_t)(handle))
#define VF_FROM_CONTEXT(context) ((vf_handle)(uintptr_t)(context))

#endif
