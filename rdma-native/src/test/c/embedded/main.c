/* What only the embedded device has or promises. Usage: embedded [TEST-NAME-FILTER] */
#include "support/objects.h"

int main(int argc, char **argv)
{
    verbs = vf_embedded_verbs();
    parse_ip("127.0.0.1", &test_address);
    return test_run(argc > 1 ? argv[1] : NULL);
}
