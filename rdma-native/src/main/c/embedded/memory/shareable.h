/* Memory from vf_shareable_map, in verbs_table.h. Any thread may call. */
#ifndef EMB_SHAREABLE_H
#define EMB_SHAREABLE_H

#include <stddef.h>

/*
 * If the range is all of one such allocation, hands its sealed file over to the caller. Returns -1
 * otherwise, and from the second time on. A part will not do, because the file shows everything.
 */
int emb_shareable_take_file(const void *address, size_t bytes);

#endif
