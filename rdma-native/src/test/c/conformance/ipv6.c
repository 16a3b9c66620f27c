/* These run only when CONFORMANCE_ADDR6 is set. */
#include "addresses.h"
#include "support/objects.h"

#include <stdlib.h>

static const struct sockaddr_storage wildcard = {.ss_family = AF_INET6};

static struct sockaddr_storage ipv6_address(void)
{
    struct sockaddr_storage address;

    CHECK(parse_ip(getenv("CONFORMANCE_ADDR6"), &address));
    return address;
}

TEST(a_listener_on_one_address_serves_it)
{
    expect_connection_through(ipv6_address(), ipv6_address());
}

TEST(the_wildcard_listener_serves_ipv6)
{
    expect_connection_through(wildcard, ipv6_address());
}

/* As with TCP, this holds while net.ipv6.bindv6only is 0. The addresses are not IPv4-mapped. */
TEST(the_wildcard_listener_serves_ipv4_too)
{
    expect_connection_through(wildcard, test_address);
}
