package io.verbflux.core.internal.connection;

import io.verbflux.core.Device;
import io.verbflux.core.Provider;
import io.verbflux.core.internal.eventloop.Tasks;
import java.lang.System.Logger.Level;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Says once in a process what {@link Provider#AUTO} chose, and why. */
final class ProviderLog {
    private static final Set<String> SAID = ConcurrentHashMap.newKeySet();

    private ProviderLog() {}

    static void connected(Device device, String whyNotVerbs) {
        once("connecting through the "
                + (device.provider() == Provider.VERBS
                        ? "RDMA device " + device.name()
                        : "embedded device: " + whyNotVerbs));
    }

    static void once(String choice) {
        if (SAID.add(choice)) {
            Tasks.LOG.log(Level.INFO, choice);
        }
    }
}
