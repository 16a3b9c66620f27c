/* Checks that are the same for both address families. */
#ifndef VF_CONFORMANCE_ADDRESSES_H
#define VF_CONFORMANCE_ADDRESSES_H

#include <sys/socket.h>

/* Connects through `local` to a listener on `bound`, and checks what each end says of both. */
void expect_connection_through(struct sockaddr_storage bound, struct sockaddr_storage local);

#endif
