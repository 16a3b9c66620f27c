#include "embedded/base/random.h"

#include <errno.h>
#include <sys/random.h>

int emb_random(void *bytes, size_t length)
{
    while (getrandom(bytes, length, 0) < 0)
        if (errno != EINTR)
            return -errno;
    return 0;
}
