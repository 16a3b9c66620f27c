package io.verbflux.contract;

import java.util.List;

/** Runs a {@link ChildJvm} as root of network and mount namespaces that end with it. */
public final class OwnNamespace {
    private static final String UNSHARE = "unshare --map-root-user --net --mount";

    private OwnNamespace() {}

    public static boolean allows(String command) {
        return ChildJvm.run("sh", "-c", UNSHARE + " " + command + " && echo allowed || true")
                .equals("allowed");
    }

    /** The wrapper that runs a shell line there first. */
    public static List<String> after(String setUp) {
        return List.of("sh", "-c", "exec " + UNSHARE + " sh -c \"$0\" sh \"$@\"", setUp + " && exec \"$@\"");
    }
}
