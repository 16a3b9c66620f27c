package io.verbflux.contract.connecting;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RdmaException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.junit.jupiter.api.Tag;

class AddressTest {
    @ContractTest
    void connectsOverIpv4(Testbed bed) throws UnknownHostException {
        assertThat(connectThrough(bed, InetAddress.getByName(Testbed.host()).getHostAddress()))
                .isInstanceOf(Inet4Address.class);
    }

    @ContractTest(Coverage.DEVICES)
    void connectsOverIpv6(Testbed bed) {
        assertThat(connectThrough(bed, Testbed.host6())).isInstanceOf(Inet6Address.class);
    }

    @TestbedTest
    void connectsThroughAHostName(Testbed bed) {
        assertThat(connectThrough(bed, "localhost").isLoopbackAddress()).isTrue();
    }

    /** Only where the kernel's stack runs: on the host, the tests listen on loopback alone. */
    @TestbedTest
    @Tag("kernel")
    void aServerOnTheWildcardAddressIsReached(Testbed bed) {
        RdmaConnection connection = bed.connect(bed.bind(bed.echoServer().host("0.0.0.0")));

        assertCarriesMessages(connection, connection);
    }

    /** The kernel would listen on every card. */
    @TestbedTest(Coverage.ONCE)
    @Tag("kernel")
    void verbsRefusesToListenOnALoopbackAddress(Testbed bed) {
        for (String host : new String[] {"localhost", "127.0.0.2", "::1"}) {
            assertFails(bed.echoServer().host(host).bind(), RdmaException.class, host, "Device.addresses()");
        }
    }

    @ContractTest
    void aClientConnectsFromItsLocalAddress(Testbed bed) {
        InetSocketAddress local = new InetSocketAddress(Testbed.clientHost(), freePort(bed));

        Testbed.Pair pair = bed.pair(server -> server, client -> client.localAddress(local));

        assertThat(pair.client().localAddress()).isEqualTo(local);
        assertThat(pair.server().remoteAddress()).isEqualTo(local);
    }

    @ContractTest(Coverage.DEVICES)
    void aPortWithoutAListenerIsNamedInTheError(Testbed bed) {
        int port = freePort(bed);

        assertThat(assertConnectFails(bed.client(port), Reason.NO_LISTENER))
                .hasMessageContaining(Integer.toString(port));
    }

    @ContractTest(Coverage.ONCE)
    void aPortInUseIsNamedInTheErrorAndItsServerCarriesOn(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        RdmaServer rival = bed.echoServer().port(server.port());

        assertFails(rival.bind(), RdmaException.class, Integer.toString(server.port()), "in use");
        assertThatThrownBy(rival.runOn(bed.clientRuntime())::bindNow).isInstanceOf(RdmaException.class);

        RdmaConnection connection = bed.connect(server);
        assertCarriesMessages(connection, connection);
    }

    private static int freePort(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        Await.completion(server.disposeGracefully().then(server.onDispose()));
        return server.port();
    }

    private static InetAddress connectThrough(Testbed bed, String host) {
        Testbed.Pair pair = bed.pair(server -> server.host(host), client -> client.host(host));
        assertCarriesMessages(pair.client(), pair.server());
        assertCarriesMessages(pair.server(), pair.client());
        assertThat(pair.bound().address())
                .isEqualTo(new InetSocketAddress(host, pair.bound().port()));
        assertThat(pair.client().remoteAddress())
                .isEqualTo(pair.server().localAddress())
                .isEqualTo(pair.bound().address());
        assertThat(pair.server().remoteAddress()).isEqualTo(pair.client().localAddress());
        return pair.client().remoteAddress().getAddress();
    }
}
