package io.verbflux;

import io.verbflux.core.Feature;
import io.verbflux.core.RdmaException;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Tls;
import io.verbflux.core.UnsupportedFeatureException;
import io.verbflux.core.internal.datagram.DatagramOptions;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.internal.Blocking;
import io.verbflux.internal.ReactiveDatagramEndpoint;
import io.verbflux.internal.Runtimes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Describes a {@link DatagramEndpoint}. It is immutable, so any thread may call: a setter returns a copy, or throws
 * {@link IllegalArgumentException} for a value out of range.
 */
public final class RdmaDatagram {
    private final DatagramOptions options;
    private final @Nullable RdmaRuntime runtime;

    private RdmaDatagram(DatagramOptions options, @Nullable RdmaRuntime runtime) {
        this.options = options;
        this.runtime = runtime;
    }

    /** An endpoint on any free port of {@code localhost}. */
    public static RdmaDatagram create() {
        return new RdmaDatagram(DatagramOptions.DEFAULT, null);
    }

    /** A name or an address of this host. It picks the endpoint's one device, so it cannot be a wildcard address. */
    public RdmaDatagram host(String host) {
        return new RdmaDatagram(options.withHost(host), runtime);
    }

    /** The port, or 0 for any free one. */
    public RdmaDatagram port(int port) {
        return new RdmaDatagram(options.withPort(port), runtime);
    }

    /** The runtime to run on: by default {@link RdmaRuntime#shared()}. */
    public RdmaDatagram runOn(RdmaRuntime runtime) {
        return new RdmaDatagram(options, Engine.of(Objects.requireNonNull(runtime, "runtime")));
    }

    /**
     * Sends under another queue pair's number, from 2 to 0xFFFFFE, so that replies go to that queue pair. Such an
     * endpoint only sends. It needs {@link Feature#SOURCE_QPN}.
     */
    public RdmaDatagram sourceQpn(int qpn) {
        return new RdmaDatagram(options.withSourceQpn(qpn), runtime);
    }

    /**
     * Datagrams have no TLS. This says so to a program that secures all of its builders.
     *
     * @throws UnsupportedFeatureException always
     */
    @SuppressWarnings("DoNotCallSuggester")
    public RdmaDatagram secure(Tls tls) {
        throw new UnsupportedFeatureException("datagrams cannot use TLS, whose records must all arrive, and in order."
                + " Use RdmaClient and RdmaServer, or encrypt each datagram in its codec.");
    }

    /**
     * Binds an endpoint for each subscriber, who must dispose it. It signals on a loop. It fails with an {@link
     * RdmaException} if it cannot have the address, with an {@link IllegalArgumentException} for a wildcard address,
     * with an {@link IllegalStateException} if the runtime is closed, and with an {@link UnsupportedFeatureException}
     * if the device lacks what it needs. Cancelling disposes an endpoint that comes late.
     */
    public Mono<DatagramEndpoint> bind() {
        return Runtimes.use(runtime, chosen -> ReactiveDatagramEndpoint.bind(chosen, options));
    }

    /** Blocks for {@link #bind()} and throws its errors, so not on a non-blocking thread. */
    public DatagramEndpoint bindNow() {
        return Blocking.await(bind(), "bind");
    }
}
