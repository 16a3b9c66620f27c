package io.verbflux.contract;

import java.util.List;

/** Runs a {@link ChildJvm} as root of network and mount namespaces that end with it. */
final class OwnNamespace {
    private static final String UNSHARE = "unshare --map-root-user --net --mount";

    private OwnNamespace() {}

    static boolean allows(String command) {
        return ChildJvm.run("sh", "-c", UNSHARE + " " + command + " && echo allowed || true")
                .equals("allowed");
    }

    /** The wrapper that runs a shell line there first. */
    static List<String> after(String setUp) {
        return List.of("sh", "-c", "exec " + UNSHARE + " sh -c \"$0\" sh \"$@\"", setUp + " && exec \"$@\"");
    }
}
