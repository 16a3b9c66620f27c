/* Keeps librdmacm's device contexts alive, and their descriptors as the table promises them. */
#ifndef VF_SYSTEM_DEVICES_H
#define VF_SYSTEM_DEVICES_H

#include "verbs_table.h"

/* Makes a descriptor non-blocking and close-on-exec. Returns 0 or -errno. */
int vf_system_prepare_fd(int fd);

/* Any thread. The table's get_devices. */
int vf_system_get_devices(struct ibv_context **contexts, int max);

/*
 * Any thread. Gives a context that turned up as id->verbs the same guarantees as one from
 * get_devices, which may never have been called, or before the card was plugged in. NULL is
 * ignored.
 */
void vf_system_adopt_device(struct ibv_context *context);

/* Lets librdmacm close the contexts of unplugged devices. No context may be used afterwards. */
void vf_system_forget_devices(void);

#endif
