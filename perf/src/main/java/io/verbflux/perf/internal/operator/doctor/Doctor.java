package io.verbflux.perf.internal.operator.doctor;

import io.verbflux.BoundServer;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.Device;
import io.verbflux.core.Idle;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.ResourceLimitException;
import io.verbflux.core.Tls;
import io.verbflux.perf.internal.operator.doctor.Findings.Level;
import io.verbflux.perf.internal.operator.doctor.Machine.Port;
import io.verbflux.perf.internal.operator.serve.ServiceServer;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Text;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the checks, causes before their effects, and leaves out those that an earlier failure makes pointless. */
public final class Doctor {
    private static final String LIMITS_FIX = "raise the limit that it names: ulimit -l unlimited, or ulimit -n 65536";

    private final Machine machine = new Machine(Path.of("/"));
    private final Findings findings = new Findings();

    private Doctor() {}

    /** With a {@code server}, it tries that too, with TLS unless that is null. */
    public static Findings examine(@Nullable Address server, @Nullable Tls tls) {
        Doctor doctor = new Doctor();
        doctor.run(server, tls);
        return doctor.findings;
    }

    private void run(@Nullable Address server, @Nullable Tls tls) {
        ProcessChecks process = new ProcessChecks(machine, findings);
        CardChecks cards = new CardChecks(machine, findings);
        boolean canStart = process.checkJvm();
        process.checkMemlock();
        process.checkDescriptors();
        boolean nodesWork = cards.checkNodes();
        machine.cards().forEach(cards::checkPorts);
        if (!canStart) {
            return;
        }
        try (RdmaRuntime runtime = runtime(Provider.AUTO)) {
            if (process.checkLibraries() && nodesWork) {
                checkDrivers(runtime.devices());
            }
            runtime.devices().forEach(this::tryDevice);
            if (server != null) {
                tryServer(runtime, server, tls);
            }
        } catch (RuntimeException e) {
            String fix = e instanceof ResourceLimitException
                    ? LIMITS_FIX
                    : "if its native library did not load, rebuild it for this host: mvn -DskipTests package";
            findings.add(Level.FAILURE, "libraries", "verbflux did not start: " + Text.describe(e), fix);
        }
    }

    private static RdmaRuntime runtime(Provider provider) {
        return RdmaRuntime.builder()
                .provider(provider)
                .loops(1)
                .idle(Idle.SLEEP)
                .build();
    }

    private void checkDrivers(List<Device> devices) {
        for (String card : machine.cards()) {
            if (devices.stream().noneMatch(device -> device.name().equals(card))) {
                findings.add(
                        Level.FAILURE,
                        "libraries",
                        "the kernel has " + card + ", but libibverbs has no driver that opens it",
                        "sudo apt-get install ibverbs-providers, then check with: ibv_devinfo -d " + card);
            }
        }
    }

    private void tryDevice(Device device) {
        try {
            Optional<String> host = device.provider() == Provider.EMBEDDED
                    ? Optional.of("localhost")
                    : checkAddress(device).map(InetAddress::getHostAddress);
            if (host.isPresent()) {
                findings.ok("exchange", exchangeWithSelf(device, host.get()));
            }
        } catch (RuntimeException e) {
            String fix = e instanceof ResourceLimitException ? LIMITS_FIX : fixFor(device);
            findings.add(Level.FAILURE, "exchange", device.name() + " does not work: " + Text.describe(e), fix);
        }
    }

    private String fixFor(Device device) {
        String name = device.name();
        if (device.provider() == Provider.EMBEDDED) {
            return "sudo ip link set lo up, and let the firewall pass loopback traffic";
        }
        String parent = machine.softRoceParent(name);
        return parent.isEmpty()
                ? "look for the driver's error with: sudo dmesg; ibv_devinfo -v -d " + name
                : "Soft-RoCE can stay broken after its link was down. Stop its users, then: sudo rdma link delete "
                        + name + "; sudo rdma link add " + name + " type rxe netdev " + parent;
    }

    private Optional<InetAddress> checkAddress(Device device) {
        Optional<Port> port =
                machine.ports(device.name()).stream().filter(Port::isActive).findFirst();
        if (port.isEmpty()) {
            return Optional.empty();
        }
        Optional<InetAddress> chosen = device.addresses().stream()
                .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
                .min(Comparator.comparing(address -> address instanceof Inet6Address));
        if (chosen.isPresent()) {
            findings.ok("address", device.name() + " is at " + chosen.get().getHostAddress());
        } else {
            String fix = (port.get().ethernet() ? "" : "sudo modprobe ib_ipoib; ")
                    + "sudo ip address add ADDRESS/PREFIX dev " + port.get().netdevOrPlaceholder();
            findings.add(Level.WARNING, "address", device.name() + " has no IP address, so nothing can use it", fix);
        }
        return chosen;
    }

    /** In a runtime of the device's provider alone, so that nothing falls back. */
    private static String exchangeWithSelf(Device device, String host) {
        try (RdmaRuntime runtime = runtime(device.provider())) {
            BoundServer server = ServiceServer.bind(runtime, new Address(host, 0), Exchange.REGION_BYTES);
            Exchange exchange = Exchange.run(runtime, new Address(host, server.port()), null);
            if (!exchange.device().name().equals(device.name())) {
                throw new IllegalStateException(
                        "its address leads to " + exchange.device().name());
            }
            return exchange.toString();
        }
    }

    private void tryServer(RdmaRuntime runtime, Address server, @Nullable Tls tls) {
        try {
            Exchange exchange = Exchange.run(runtime, server, tls);
            if (exchange.device().provider() == Provider.EMBEDDED
                    && !machine.cards().isEmpty()) {
                findings.add(
                        Level.WARNING,
                        "server",
                        server + " was reached without RDMA. " + exchange,
                        "serve and connect at a card's address, which this lists: verbflux devices");
            } else {
                findings.ok("server", server + " through " + exchange);
            }
        } catch (RuntimeException e) {
            findings.add(Level.FAILURE, "server", server + ": " + Text.describe(e), fixFor(e, server));
        }
    }

    private static String fixFor(RuntimeException failure, Address server) {
        String serve = "on that host, with this version: verbflux serve " + server;
        if (!(failure instanceof ConnectFailedException connect)) {
            return failure instanceof ResourceLimitException
                    ? LIMITS_FIX
                    : "compare the MTUs and limits on both hosts with 'verbflux doctor', and run " + serve;
        }
        return switch (connect.reason()) {
            case UNKNOWN_HOST -> "check the name with: getent hosts " + server.host();
            case UNREACHABLE, TIMED_OUT ->
                "open UDP port 4791 (RoCE) and TCP port " + server.port()
                        + " (embedded) in the firewalls, and check the route with: ping " + server.host();
            case OVERLOADED -> "check the server's limits on that host: verbflux doctor";
            case UNTRUSTED -> "give --trust-store the server's issuer, and --server-name the name in its certificate";
            case REFUSED -> "give --key-store a certificate that the server trusts";
            default -> "use --key-store at both ends or at neither, and run " + serve;
        };
    }
}
