/* Sends a file descriptor along with some bytes, over a Unix socket. Neither call waits. */
#ifndef EMB_FD_PASSING_H
#define EMB_FD_PASSING_H

#include <stdbool.h>
#include <sys/types.h>

/* The caller keeps its own copy of `file`. */
bool emb_send_with_file(int socket, const void *bytes, size_t length, int file);
/* As recv. `*file` is the caller's to close, or -1 unless exactly one came. */
ssize_t emb_receive_with_file(int socket, void *bytes, size_t length, int *file);

#endif
