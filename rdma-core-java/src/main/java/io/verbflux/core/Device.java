package io.verbflux.core;

import java.net.InetAddress;
import java.util.List;

/**
 * An RDMA card, or the embedded device. It belongs to the runtime that listed it, and needs no closing. Any thread may
 * call. Only verbflux implements it.
 */
public interface Device {
    /** The name that {@code rdma link} shows, such as {@code mlx5_0}, or {@code embedded}. */
    String name();

    /** {@link Provider#VERBS} or {@link Provider#EMBEDDED}. */
    Provider provider();

    /**
     * The addresses of this host that lead to the device now. It asks the system, so it may block briefly.
     *
     * @throws RdmaException if the system cannot list its addresses
     */
    List<InetAddress> addresses();

    /** What the device reports as its limits. */
    Limits limits();

    /**
     * Whether the feature works here. What devices are known to advertise wrongly is tried out, so it may block
     * briefly.
     *
     * @throws RdmaException if the device cannot allocate what that needs
     */
    boolean supports(Feature feature);

    /**
     * A protection domain of the caller's own, who closes it. It blocks briefly.
     *
     * @throws RdmaException if the device cannot allocate one
     * @throws IllegalStateException if the runtime is closed
     */
    ProtectionDomain newProtectionDomain();

    /** The limits of a device. Immutable. */
    interface Limits {
        /** The most READs and atomics that one queue pair can have in flight. */
        int maxInitiatorDepth();

        /** The most READs and atomics that one queue pair can serve at once. */
        int maxResponderResources();

        /** The most queue pairs on the device, over all processes. */
        int maxQueuePairs();

        /** The longest single transfer. verbflux splits longer ones. */
        long maxTransferBytes();
    }
}
