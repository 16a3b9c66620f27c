package io.verbflux.contract.runtime;

import static io.verbflux.contract.Failures.assertFails;
import static io.verbflux.contract.Messages.assertCarriesMessages;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Resources;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Acceptor;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.core.Device;
import io.verbflux.core.ProtectionDomain;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.Resource.Kind;
import java.net.InetAddress;
import java.net.InetSocketAddress;

class DeviceTest {
    @ContractTest(Coverage.ONCE)
    void aConnectionsDeviceIsListedAndHasItsAddress(Testbed bed) {
        RdmaConnection connection = bed.pair().client();
        Device device = connection.device();

        assertThat(bed.clientRuntime().devices()).contains(device);
        assertThat(device.provider()).isEqualTo(Testbed.provider());
        assertThat(ClientNamespace.call(device::addresses))
                .contains(connection.localAddress().getAddress());
        assertThat(device.limits().maxInitiatorDepth())
                .isGreaterThanOrEqualTo(connection.negotiated().initiatorDepth());
        assertThat(device.limits().maxTransferBytes()).isGreaterThanOrEqualTo(1 << 20);
    }

    @ContractTest
    void aUsersProtectionDomainHoldsItsConnectionsAndNoOthers(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        RdmaConnection ordinary = bed.connect(server);
        try (ProtectionDomain own = ordinary.device().newProtectionDomain()) {
            RdmaConnection first = bed.connect(bed.client(server).protectionDomain(own));
            RdmaConnection second = bed.connect(bed.client(server).protectionDomain(own));

            assertThat(own.device()).isSameAs(ordinary.device());
            assertThat(domainOf(bed.clientRuntime(), first))
                    .isEqualTo(domainOf(bed.clientRuntime(), second))
                    .isNotEqualTo(domainOf(bed.clientRuntime(), ordinary));
            assertCarriesMessages(first, first);
        }
    }

    @ContractTest
    void aClosedProtectionDomainLivesUntilItsLastUserEnds(Testbed bed) {
        Device device = deviceAtTheHost(bed.serverRuntime());
        ProtectionDomain own = device.newProtectionDomain();
        long id = bed.serverRuntime().resources().get(0).id();
        Acceptor acceptor = bed.accept(bed.server().protectionDomain(own));
        own.close();
        own.close();

        RdmaConnection client = bed.connect(acceptor.bound());
        RdmaConnection accepted = acceptor.next();
        assertThat(domainOf(bed.serverRuntime(), accepted)).isEqualTo(id);
        assertCarriesMessages(client, accepted);
        assertFails(bed.echoServer().protectionDomain(own).bind(), IllegalStateException.class, "closed");

        acceptor.bound().dispose();
        Await.until(
                "the domain is freed", () -> bed.serverRuntime().resource(id).isEmpty());
    }

    @ContractTest(Coverage.ONCE)
    void aProtectionDomainOfAnotherRuntimeIsRefused(Testbed bed) {
        BoundServer server = bed.bind(bed.echoServer());
        try (ProtectionDomain foreign = deviceAtTheHost(bed.serverRuntime()).newProtectionDomain()) {
            assertFails(
                    bed.client(server).protectionDomain(foreign).connect(),
                    IllegalArgumentException.class,
                    "another runtime");
        }
    }

    @ContractTest(Coverage.ONCE)
    void closingTheRuntimeFreesAProtectionDomainThatWasLeftOpen(Testbed bed) {
        RdmaRuntime runtime = bed.clientRuntime();
        Device device = deviceAtTheHost(runtime);
        assertThat(device.newProtectionDomain()).isNotNull();
        runtime.close();

        assertThat(runtime.resources()).isEmpty();
        assertThatThrownBy(device::newProtectionDomain).isInstanceOf(IllegalStateException.class);
    }

    @ContractTest
    void theTrafficClassIsSetOnBothEnds(Testbed bed) {
        Pair pair = bed.pair(server -> server.trafficClass(106), client -> client.trafficClass(104));

        assertCarriesMessages(pair.client(), pair.server());
        assertThat(Resources.of(bed.clientRuntime(), Kind.CM_ID).get(0).attributes())
                .containsEntry("traffic_class", "104");
        assertThat(Resources.of(bed.serverRuntime(), Kind.CM_ID).get(0).attributes())
                .containsEntry("traffic_class", "106");
        assertThatThrownBy(() -> RdmaClient.create().trafficClass(256))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("256", "255");
    }

    static Device deviceAtTheHost(RdmaRuntime runtime) {
        InetAddress host = new InetSocketAddress(Testbed.host(), 0).getAddress();
        return runtime.devices().stream()
                .filter(device -> device.addresses().contains(host))
                .findFirst()
                .orElseThrow();
    }

    private static long domainOf(RdmaRuntime runtime, RdmaConnection connection) {
        return Resources.queuePairs(runtime, connection).get(0).parentId().orElseThrow();
    }
}
