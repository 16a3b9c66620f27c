/*
 * What a verbs table must do. The expectations are the same for every table, so they hold only
 * what cards and Soft-RoCE have in common.
 */
#include "support/objects.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static int usage(const char *problem, const char *value)
{
    fprintf(stderr,
            "conformance: %s%s\n"
            "usage: conformance embedded|system ADDRESS [TEST-NAME-FILTER]\n"
            "ADDRESS is a local IP address of the device. To test IPv6 as well, set\n"
            "CONFORMANCE_ADDR6 to an IPv6 address of the same device.\n",
            problem, value);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    const char *why = NULL, *ipv6 = getenv("CONFORMANCE_ADDR6");
    struct sockaddr_storage second;

    if (argc < 3 || argc > 4)
        return usage("expected two or three arguments", "");
    if (!parse_ip(argv[2], &test_address))
        return usage("not a numeric IP address: ", argv[2]);
    if (ipv6 == NULL || ipv6[0] == '\0')
        test_exclude("ipv6/");
    else if (!parse_ip(ipv6, &second) || second.ss_family != AF_INET6)
        return usage("CONFORMANCE_ADDR6 is not an IPv6 address: ", ipv6);

    if (strcmp(argv[1], "embedded") == 0)
        verbs = vf_embedded_verbs();
    else if (strcmp(argv[1], "system") == 0)
        verbs = vf_system_verbs(&why);
    else
        return usage("unknown table: ", argv[1]);
    if (verbs == NULL) {
        fprintf(stderr, "conformance: %s. Install libibverbs1 and librdmacm1.\n", why);
        return EXIT_FAILURE;
    }
    return test_run(argc == 4 ? argv[3] : NULL);
}
