/* The device's thread and descriptors last from its first use to its last user's release. */
#include "loops.h"

#include <fcntl.h>

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

TEST_ON_BOTH_WIRES(the_last_release_closes_the_device_and_the_next_use_opens_it)
{
    int before = open_descriptors();
    for (int round = 0; round < 3; round++) {
        vf_embedded_hold();
        vf_embedded_hold();
        /* With a queue for each direction, only the device's thread moves a pair's messages. */
        struct pair pair = new_pair();
        CHECK_EQ(vf_embedded_release(), 1);
        expect_delivery(&pair.client, &pair.server);
        CHECK(!readable_within(test_device()->async_fd, 0));
        test_release_all();
        CHECK_OK(vf_embedded_set("raise.device_fatal", 1));
        CHECK(readable_within(test_device()->async_fd, 0));
        CHECK_EQ(vf_embedded_release(), 0);
        CHECK_EQ(open_descriptors(), before);
    }
}
