package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.assertCarriesMessages;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;

/** Which wire a connection takes, and how to choose. */
class WireTest {
    @ContractTest(Coverage.DEVICES)
    void bothEndsShowTheWireFromTheStart(Testbed bed) {
        Wire embedded =
                EmbeddedSettings.get("wire_tcp") == 1 || ClientNamespace.exists() ? Wire.TCP : Wire.SHARED_MEMORY;
        CompletableFuture<Wire> inHandler = new CompletableFuture<>();
        RdmaConnection client = bed.connect(bed.bind(bed.server().handle(connection -> {
            inHandler.complete(connection.negotiated().wire());
            return Mono.never();
        })));

        assertThat(client.negotiated().wire())
                .isEqualTo(Await.result(inHandler))
                .isEqualTo(Testbed.onKernel() ? Wire.FABRIC : embedded);
    }

    @TestbedTest(Coverage.ONCE)
    void thePropertyAtEitherEndForcesTcp(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server());
        ChildJvm child = start(bed, "tcp", acceptor.bound().port());

        assertThat(child.awaitLine("wire ")).isEqualTo("TCP");
        assertThat(acceptor.next().negotiated().wire()).isEqualTo(Wire.TCP);
        RdmaConnection toChild = bed.connect(bed.client(Integer.parseInt(child.awaitLine("port "))));
        assertThat(toChild.negotiated().wire()).isEqualTo(Wire.TCP);
        assertCarriesMessages(toChild, toChild);
    }

    @TestbedTest(Coverage.ONCE)
    void anUnknownWireListsTheKnownOnes(Testbed bed) {
        ChildJvm child = start(bed, "pigeon", bed.bind(bed.echoServer()).port());

        assertThat(child.awaitLine("Exception")).contains("verbflux.embedded.wire", "pigeon", "auto or tcp");
    }

    private static ChildJvm start(Testbed bed, String wire, int port) {
        List<String> flags = List.of(ChildJvm.ADD_OPENS, "-Dverbflux.embedded.wire=" + wire);
        return bed.own(ChildJvm.start(List.of(), flags, Peer.class, Integer.toString(port)));
    }

    static final class Peer {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.RC);
            RdmaConnection connection = bed.connect(bed.client(Integer.parseInt(arguments[0])));
            System.out.println("wire " + connection.negotiated().wire());
            System.out.println("port " + bed.bind(bed.echoServer()).port());
            ChildJvm.awaitEndOfParent();
        }
    }
}
