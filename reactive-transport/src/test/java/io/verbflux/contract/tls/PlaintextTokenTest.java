package io.verbflux.contract.tls;

import static io.verbflux.contract.Failures.assertConnectFails;
import static io.verbflux.contract.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Issuer;
import io.verbflux.contract.OwnNamespace;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.ConnectFailedException.Reason;
import java.util.List;
import reactor.core.publisher.Mono;

/** In a namespace with one address of its own, and no route to any other. */
class PlaintextTokenTest {
    private static final String OWN = "192.0.2.1";
    private static final String OTHER = "198.51.100.1";

    @TestbedTest(Coverage.ONCE)
    void aTokenLeavesThisHostOnlyInsideTlsOrWithLeave(Testbed bed) {
        String setUp = "ip link set lo up && ip address add " + OWN + "/32 dev lo";
        assumeTrue(OwnNamespace.allows("ip link set lo up"), "this user can make no namespace");

        ChildJvm child = bed.own(ChildJvm.start(OwnNamespace.after(setUp), List.of(ChildJvm.ADD_OPENS), Client.class));

        assertThat(child.awaitSuccess()).contains("the token stayed here");
    }

    static final class Client {
        public static void main(String[] arguments) {
            int port = RdmaServer.create()
                    .host("0.0.0.0")
                    .handle(RdmaConnection::onDispose)
                    .bindNow()
                    .port();
            RdmaClient client = RdmaClient.create().port(port).token(Mono.just(new byte[] {7}));

            client.host("127.0.0.1").connectNow().dispose();
            client.host(OWN).connectNow().dispose();
            RdmaClient far = client.host(OTHER);
            assertFails(far.connect(), IllegalStateException.class, OTHER, "secure(Tls)", "allowPlaintextToken()");
            for (RdmaClient allowed :
                    List.of(far.allowPlaintextToken(), far.secure(Issuer.tls()), far.token(Mono.empty()))) {
                assertConnectFails(allowed, Reason.UNREACHABLE);
            }
            System.out.println("the token stayed here");
        }
    }
}
