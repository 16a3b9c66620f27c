/*
 * Destroys regions and memory windows, under the device lock. A key is dead once it has left the
 * table and every engine's lock has been released once, so these wait for that.
 */
#ifndef EMB_REVOKE_H
#define EMB_REVOKE_H

#include <infiniband/verbs.h>

int emb_dereg_mr(struct ibv_mr *mr);
int emb_dealloc_mw(struct ibv_mw *mw);

#endif
