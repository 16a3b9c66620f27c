package io.verbflux.contract;

import io.verbflux.RdmaClient;
import io.verbflux.core.RawOptions;
import io.verbflux.core.Transport;

/** Raw ends on a testbed. They use RC on every variant. */
public final class Raw {
    private Raw() {}

    public static RawOptions buffers(int count, int bytes) {
        return RawOptions.create().receiveBuffers(count, bytes);
    }

    public static RdmaClient client(Testbed bed, int port, RawOptions options) {
        return bed.client(port).transport(Transport.RC).raw(options);
    }

    public static Testbed.Pair pair(Testbed bed, RawOptions both) {
        return pair(bed, both, both);
    }

    public static Testbed.Pair pair(Testbed bed, RawOptions onServer, RawOptions onClient) {
        return bed.pair(
                server -> server.raw(onServer),
                client -> client.transport(Transport.RC).raw(onClient));
    }
}
