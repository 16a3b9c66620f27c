package io.verbflux.perf.internal.client;

import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A {@code serve} in a second process on this host. */
public final class LocalServer implements AutoCloseable {
    /** The start of the first line that {@code serve} prints. The address follows. */
    public static final String LISTENING = "listening on ";

    private final ChildJvm process;
    private final Address address;

    private LocalServer(ChildJvm process, Address address) {
        this.process = process;
        this.address = address;
    }

    /** Starts a server on a free port of {@code host}, with more options for {@code serve}. */
    public static LocalServer start(String host, List<String> options) throws IOException, InterruptedException {
        return start(host, options, Map.of());
    }

    /** The same, with more variables in its environment. */
    public static LocalServer start(String host, List<String> options, Map<String, String> environment)
            throws IOException, InterruptedException {
        List<String> arguments = new ArrayList<>(List.of("serve", new Address(host, 0).toString(), "--child"));
        arguments.addAll(options);
        ChildJvm process = ChildJvm.start(
                "the server",
                new ChildJvm.Launch(List.of(), List.of(), "io.verbflux.perf.Verbflux", arguments, environment));
        try {
            return new LocalServer(
                    process,
                    Address.parse(process.readLine(ServiceClient.TIMEOUT).replace(LISTENING, "")));
        } catch (IOException | InterruptedException | RuntimeException e) {
            process.close();
            throw e;
        }
    }

    /**
     * Where two processes on this host should meet: at an RDMA device if the runtime has one, because the loopback
     * address has none.
     */
    public static String host(RdmaRuntime runtime, Provider provider) {
        List<InetAddress> addresses = runtime.devices().stream()
                .filter(device -> provider != Provider.EMBEDDED && device.provider() == Provider.VERBS)
                .flatMap(device -> device.addresses().stream())
                .filter(address -> !address.isLinkLocalAddress())
                .toList();
        return Stream.concat(addresses.stream().filter(Inet4Address.class::isInstance), addresses.stream())
                .findFirst()
                .map(InetAddress::getHostAddress)
                .orElse("localhost");
    }

    public Address address() {
        return address;
    }

    public long pid() {
        return process.pid();
    }

    @Override
    public void close() {
        process.close();
    }
}
