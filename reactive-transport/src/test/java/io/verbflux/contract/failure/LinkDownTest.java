package io.verbflux.contract.failure;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbflux.DatagramEndpoint;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.Clocks;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.OwnNamespace;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.os.LocalLinks;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import reactor.core.publisher.Mono;

/** The embedded device between two namespaces. {@link TwoGuestsTest} has the same for the kernel's stack. */
class LinkDownTest {
    private static final String NETWORK = String.join(
            " && ",
            "mount -t tmpfs tmpfs /run",
            "ip netns add client",
            "ip link add name server0 type veth peer name client0 netns client",
            "ip address add 192.0.2.1/24 dev server0",
            "ip link set server0 up",
            "ip -n client address add 192.0.2.2/24 dev client0",
            "ip -n client link set client0 up");

    @TestbedTest(Coverage.ONCE)
    void aLinkThatIsSwitchedOffOrHasNoCarrierIsNamed(Testbed bed) {
        assumeTrue(OwnNamespace.allows("ip link add type veth"), "this host allows no network namespaces with veth");
        List<String> flags = List.of(
                ChildJvm.ADD_OPENS,
                "-Dverbflux.test.host=192.0.2.1",
                "-Dverbflux.test.clientHost=192.0.2.2",
                "-D" + ClientNamespace.PROPERTY + "=/run/netns/client");

        bed.own(ChildJvm.start(OwnNamespace.after(NETWORK), flags, Program.class))
                .awaitSuccess();
    }

    static final class Program {
        private static final String SWITCHED_OFF = "this host's link client0 is down";
        private static final String NO_CARRIER = "this host's link server0 is down";

        public static void main(String[] arguments) {
            try (Testbed bed = new Testbed(Variant.RC)) {
                DatagramEndpoint sender = Datagrams.client(bed);
                DatagramEndpoint receiver = Datagrams.server(bed);
                Testbed.Pair pair = bed.pair(
                        server -> server.peerTimeout(Clocks.TIMEOUT), client -> client.peerTimeout(Clocks.TIMEOUT));

                ChildJvm.run("ip", "-n", "client", "link", "set", "client0", "down");
                // The kernel passes a lost carrier on up to a second later, which a moved clock would not wait for.
                InetAddress serverAddress = pair.server().localAddress().getAddress();
                Await.until(
                        "the carrier is lost",
                        () -> LocalLinks.faultAt(serverAddress).isPresent());
                Clocks.advanceUntil(bed.clientRuntime(), "the client's end is lost", pair.client()::isDisposed);
                Clocks.advanceUntil(bed.serverRuntime(), "the server's end is lost", pair.server()::isDisposed);

                assertFails(pair.client().receive(int64()), ConnectionLostException.class, SWITCHED_OFF);
                assertFails(pair.server().receive(int64()), ConnectionLostException.class, NO_CARRIER);
                assertThat(assertConnectFails(bed.client(pair.bound()), Reason.UNREACHABLE))
                        .hasMessageContaining(SWITCHED_OFF);
                assertThat(assertConnectFails(
                                bed.client(pair.bound())
                                        .runOn(bed.serverRuntime())
                                        .host(Testbed.clientHost())
                                        .connectTimeout(Duration.ofSeconds(1)),
                                Reason.UNREACHABLE))
                        .hasMessageContaining(NO_CARRIER);
                assertFails(
                        sender.send(receiver.address(), Mono.just(7L), int64()),
                        ConnectFailedException.class,
                        SWITCHED_OFF);
            }
        }
    }
}
