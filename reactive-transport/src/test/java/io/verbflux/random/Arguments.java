package io.verbflux.random;

import io.verbflux.BoundServer;
import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.Route;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Access;
import io.verbflux.core.Decoder;
import io.verbflux.core.Encoder;
import io.verbflux.core.Idle;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.TransferBatch;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;

/** Receivers and arguments for calls: mostly good ones, and some mistakes. Addresses lead only to the round's own. */
record Arguments(Stock stock, UserCode code, Random random) {
    Object receiver(Method method) {
        if (Modifier.isStatic(method.getModifiers())) {
            return null;
        }
        Object receiver = stock.any(method.getDeclaringClass(), random);
        if (receiver instanceof RdmaClient client && method.getName().matches("connect|connectNow")) {
            RdmaClient aimed = client.port(stock.live(BoundServer.class, random).port());
            // An admit may never answer.
            return method.getName().equals("connect") ? aimed : aimed.connectTimeout(Duration.ofMillis(50));
        }
        if (receiver instanceof RdmaClient client && method.getName().equals("pool")) {
            return client.port(stock.live(BoundServer.class, random).port()).connectTimeout(Duration.ofMillis(50));
        }
        return receiver;
    }

    Object[] of(Method method, Object receiver) {
        return Stream.of(method.getParameterTypes())
                .map(type -> byName(method.getName(), type, receiver))
                .toArray();
    }

    private Object byName(String method, Class<?> type, Object receiver) {
        return switch (method) {
            case "host" -> Testbed.host();
            case "port" -> oneOf(0, 0, -1, 65_536);
            case "localAddress" -> new InetSocketAddress(Testbed.host(), 0);
            case "sourceQpn" -> stock.live(DatagramEndpoint.class, random).qpn();
            case "provider" -> Testbed.provider();
            // On a single CPU a spinning loop only keeps its peer from running.
            case "idle" -> Runtime.getRuntime().availableProcessors() == 1 ? Idle.SLEEP : oneOf(Idle.values());
            case "loops" -> oneOf(0, 1, 2, 3);
            case "receiveBuffers" -> oneOf(0, 1, 8, 100, 1000, Integer.MAX_VALUE);
            case "allocate" -> oneOf(0L, 1L, 4096L, 70_000L, 70_000L, 300_000L, Long.MAX_VALUE);
            case "handle" -> code.handler();
            case "admit" -> code.admit();
            case "onRequest", "onStream", "onChannel" ->
                type == Route.class ? code.route(oneOf("a", "a", "a", "b")) : code.callHandler(method);
            case "secure" -> Issuer.tls();
            case "intercept" -> code.interceptor();
            case "pool" ->
                Mono.just(List.of(stock.live(BoundServer.class, random).address()));
            case "token" -> Mono.just(Messages.payload(0, oneOf(0, 10, 8192, 8193)));
            default -> byType(type, receiver);
        };
    }

    private Object byType(Class<?> type, Object receiver) {
        if (type == int.class) {
            return oneOf(-1, 0, 1, 2, 8, 64, 255, 4096, 65_536, Integer.MAX_VALUE);
        } else if (type == long.class) {
            return oneOf(-1L, 0L, 0L, 1L, 8L, 8L, 64L, 4096L, 65_536L, 1L << 20, Long.MAX_VALUE, Long.MIN_VALUE);
        } else if (type == long[].class) {
            return random.longs(random.nextInt(40), oneOf(0, 0, -8), 4000).toArray();
        } else if (type == byte[].class) {
            return Messages.payload(0, oneOf(0, 8, 56, 57, 197));
        } else if (type == String.class) {
            return oneOf("a", "a", "a", "b", "b", "", "n".repeat(300));
        } else if (type == Duration.class) {
            return random.nextInt(8) == 0
                    ? ChronoUnit.FOREVER.getDuration()
                    : Duration.ofMillis(oneOf(-1, 0, 1, 20, 1000, 86_400_000));
        } else if (type == ByteBuffer.class) {
            ByteBuffer direct = ByteBuffer.allocateDirect(oneOf(0, 100, 70_000));
            return oneOf(direct, direct, direct.asReadOnlyBuffer(), ByteBuffer.allocate(8));
        } else if (type == Access[].class) {
            return oneOf(List.of(Access.values()), List.of(Access.values()), List.of(Access.READ), List.<Access>of())
                    .toArray(Access[]::new);
        } else if (type == InetSocketAddress.class) {
            return stock.live(DatagramEndpoint.class, random).address();
        } else if (type == InetAddress.class) {
            return new InetSocketAddress(oneOf("239.1.2.3", Testbed.host()), 0).getAddress();
        } else if (type == RemoteRegion.class) {
            return stock.remoteFor(connectionOf(receiver), random);
        } else if (type == TransferBatch.class) {
            RemoteRegion remote = stock.remoteFor(connectionOf(receiver), random);
            MemoryRegion local = stock.any(MemoryRegion.class, random);
            long bytes = Math.min(remote.size(), local.size()) / 2;
            return TransferBatch.create().add(remote, bytes, local, 0, bytes).add(remote, 0, local, bytes, bytes);
        } else if (type == Map.class) {
            RdmaConnection link = connectionOf(receiver);
            return Map.of(link, stock.remoteFor(link, random));
        } else if (type == Publisher.class) {
            return code.values();
        } else if (type == Route.class) {
            return code.route(oneOf("a", "a", "a", "b"));
        } else if (type == Encoder.class) {
            return code.encoder();
        } else if (type == Decoder.class) {
            return code.decoder();
        } else if (type == Object.class) {
            return random.nextLong();
        } else if (type.isEnum()) {
            return oneOf(type.getEnumConstants());
        } else if (Api.TYPES.contains(type)) {
            return stock.any(type, random);
        }
        throw new AssertionError("teach Arguments to make a " + type.getName());
    }

    private RdmaConnection connectionOf(Object receiver) {
        return receiver instanceof RdmaConnection connection ? connection : stock.live(RdmaConnection.class, random);
    }

    @SafeVarargs
    private <T> T oneOf(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
