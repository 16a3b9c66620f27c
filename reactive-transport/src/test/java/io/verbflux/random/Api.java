package io.verbflux.random;

import io.verbflux.BoundServer;
import io.verbflux.Datagram;
import io.verbflux.DatagramEndpoint;
import io.verbflux.Envelope;
import io.verbflux.Grant;
import io.verbflux.RdmaCaller;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaDatagram;
import io.verbflux.RdmaPool;
import io.verbflux.RdmaServer;
import io.verbflux.core.ConnectRequest;
import io.verbflux.core.Device;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.Negotiated;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.RawOptions;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Resource;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** The public methods, found by reflection so that a new one is called from the day that it is added. */
final class Api {
    static final List<Class<?>> TYPES = List.of(
            BoundServer.class,
            ConnectRequest.class,
            Datagram.class,
            DatagramEndpoint.class,
            Device.class,
            Device.Limits.class,
            Envelope.class,
            Grant.class,
            MemoryRegion.class,
            Negotiated.class,
            ProtectionDomain.class,
            RawOptions.class,
            RdmaCaller.class,
            RdmaClient.class,
            RdmaConnection.class,
            RdmaDatagram.class,
            RdmaPool.class,
            RdmaRuntime.class,
            RdmaRuntime.Builder.class,
            RdmaServer.class,
            RemoteRegion.class,
            Resource.class);

    /** The static factories are not here: a round begins with them. */
    static final List<Method> METHODS = TYPES.stream()
            .flatMap(type -> Stream.of(type.getDeclaredMethods()))
            .filter(method -> Modifier.isPublic(method.getModifiers()))
            // MappedFileTest has the files that it needs.
            .filter(method -> !method.getName().equals("map"))
            .filter(method -> !Modifier.isStatic(method.getModifiers()) || method.getParameterCount() > 0)
            .sorted(Comparator.comparing(Method::toString))
            .toList();

    private static final List<Method> WEIGHTED = METHODS.stream()
            .flatMap(method -> Collections.nCopies(weight(method), method).stream())
            .toList();

    private Api() {}

    static Method any(Random random) {
        return WEIGHTED.get(random.nextInt(WEIGHTED.size()));
    }

    static String name(Method method) {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName();
    }

    /** Things must be made and used more often than they are ended, or there would be little to end. */
    private static int weight(Method method) {
        if (name(method).equals("RdmaRuntime.close") || method.getName().equals("build")) {
            return 1;
        }
        return switch (method.getName()) {
            case "send", "sendTo", "trySend", "receive", "reply", "connect", "grant" -> 60;
            case "request", "stream", "channel" -> 60;
            case "onRequest", "onStream", "onChannel" -> 15;
            case "read", "readChunks", "readInto", "write", "fetchAndAdd", "compareAndSwap" -> 60;
            case "bind", "allocate", "register" -> 15;
            default -> 5;
        };
    }
}
