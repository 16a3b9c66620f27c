package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Codecs;
import io.verbflux.core.Device;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Tls;
import io.verbflux.core.Wire;
import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.protocol.Fill;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Text;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A successful test of a {@code serve}: messages and a READ, with every byte compared. */
record Exchange(Device device, Wire wire) {
    static final int REGION_BYTES = 16_384;

    /** Within one packet, over any MTU, and in fragments. */
    private static final List<Integer> MESSAGE_BYTES = List.of(64, 4096, 65_536);

    static Exchange run(RdmaRuntime runtime, Address server, @Nullable Tls tls) {
        try (ServiceClient client = new ServiceClient(runtime, server, tls)) {
            RdmaConnection echo = client.open(Service.ECHO);
            MESSAGE_BYTES.forEach(length -> echo(echo, length));
            read(runtime, client.open(new Request(Service.REGION, REGION_BYTES), Function.identity()));
            return new Exchange(echo.device(), echo.negotiated().wire());
        }
    }

    private static void echo(RdmaConnection connection, int length) {
        byte[] sent = new byte[length];
        new SplittableRandom(length).nextBytes(sent);
        Mono<byte[]> answer = connection
                .send(Mono.just(sent), Codecs.bytes())
                .then(connection.receive(Codecs.bytes()).next());
        if (!Arrays.equals(sent, ServiceClient.await(answer, Duration.ZERO))) {
            throw new IllegalStateException("a message of " + length + " bytes came back changed");
        }
    }

    private static void read(RdmaRuntime runtime, RdmaConnection connection) {
        RemoteRegion remote = ServiceClient.answer(Mono.empty(), connection, RemoteRegion.codec());
        try (MemoryRegion copy = runtime.allocate(REGION_BYTES)) {
            Fill.SERVER.verify(
                    ServiceClient.await(connection.readInto(remote, copy).thenReturn(copy), Duration.ZERO), 0);
        }
    }

    @Override
    public String toString() {
        return device.name() + ": messages and READs arrived intact (wire: " + Text.name(wire) + ")";
    }
}
