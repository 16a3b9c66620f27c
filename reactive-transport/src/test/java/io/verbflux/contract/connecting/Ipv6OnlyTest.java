package io.verbflux.contract.connecting;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaDatagram;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Datagrams;
import io.verbflux.contract.Failures;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RdmaException;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** {@code scripts/test-wires} runs this where there is no IPv4 address, and gives it the hosts file. */
@EnabledIfSystemProperty(named = "verbflux.test.ipv6Only", matches = "true")
class Ipv6OnlyTest {
    @BeforeAll
    static void thereIsNoIpv4() throws SocketException {
        assertThat(NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses))
                .hasOnlyElementsOfType(Inet6Address.class);
    }

    @TestbedTest
    void theDefaultsWorkThoughTheHostsFileHasLocalhostForIpv4Alone(Testbed bed) {
        BoundServer server = bed.bind(RdmaServer.create().handle(peer -> peer.send(peer.receive(bytes()), bytes())));

        assertEchoes(
                bed,
                RdmaClient.create().port(server.port()).transport(bed.variant().transport()));
        assertThat(server.address().getAddress().isLoopbackAddress()).isTrue();
    }

    @TestbedTest
    void aNameWorksThoughItsFirstAddressIsIpv4(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer().host("both.invalid"));

        assertEchoes(bed, bed.client(server).host("both.invalid"));
    }

    @TestbedTest
    void theWildcardAddressIsReachedByNameAndByAddress(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer().host("::"));

        for (String host : new String[] {"localhost", "both.invalid", "::1", "[::1]"}) {
            assertEchoes(bed, bed.client(server).host(host));
        }
    }

    @TestbedTest(Coverage.ONCE)
    void datagramsWorkWithTheDefaultsAndWithNames(Testbed bed) {
        for (String host : new String[] {"localhost", "both.invalid"}) {
            DatagramEndpoint server =
                    Datagrams.echoing(Datagrams.bind(bed, RdmaDatagram.create().host(host)));
            DatagramEndpoint client = Datagrams.bind(bed, RdmaDatagram.create());

            Datagrams.send(client, InetSocketAddress.createUnresolved(host, server.port()), 6L);

            assertThat(client.receive(int64()).blockFirst(LIMIT).value()).isEqualTo(6);
        }
    }

    @TestbedTest(Coverage.ONCE)
    void anIpv4AddressIsAnErrorThatNamesIt(Testbed bed) {
        assertThatThrownBy(bed.echoServer().host("127.0.0.1")::bindNow)
                .isInstanceOf(RdmaException.class)
                .hasMessageContainingAll("127.0.0.1", "no device");
        assertThat(Failures.assertConnectFails(bed.client(7471).host("127.0.0.1"), Reason.UNREACHABLE))
                .hasMessageContaining("127.0.0.1");
    }

    private static void assertEchoes(Testbed bed, RdmaClient client) {
        RdmaConnection connection = bed.connect(client);
        assertCarriesMessages(connection, connection);
        assertThat(connection.remoteAddress().getAddress()).isInstanceOf(Inet6Address.class);
    }
}
