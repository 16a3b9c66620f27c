package io.verbflux.contract.memory;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Regions.assertSame;
import static io.verbflux.contract.Regions.offer;
import static io.verbflux.contract.Regions.onServer;
import static io.verbflux.contract.Regions.random;
import static io.verbflux.core.Access.READ;
import static io.verbflux.core.Codecs.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.RdmaConnection;
import io.verbflux.contract.Await;
import io.verbflux.contract.ChildJvm;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Regions;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.contract.Variant;
import io.verbflux.core.MemoryRegion;
import io.verbflux.core.RemoteRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** On the embedded device a frozen process answers no READ, so its reader's buffers stay taken. */
class FrozenOwnerTest {
    @TestbedTest(Coverage.ONCE)
    void frozenPeersStarveNoOtherConnectionOfBuffers(Testbed bed) {
        ChildJvm child = bed.own(ChildJvm.start(Owner.class));
        int port = Integer.parseInt(child.awaitLine("port "));
        List<Mono<byte[]>> reads = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            RdmaConnection connection = bed.connect(bed.client(port).peerTimeout(LIMIT.multipliedBy(4)));
            reads.add(connection.read(connection.receive(RemoteRegion.codec()).blockFirst(LIMIT), bytes()));
        }
        Pair healthy = bed.pair();
        RemoteRegion remote = offer(bed, healthy, random(MIB), READ);

        child.freeze();
        var stuck = Flux.merge(reads).collectList().toFuture();
        Await.stays("the frozen peer's reads wait", () -> !stuck.isDone());

        assertSame(healthy.client().read(remote, bytes()).block(LIMIT), random(MIB));
        child.thaw();
        assertThat(Await.result(stuck)).hasSize(6).allSatisfy(bytes -> assertSame(bytes, random(2 * MIB)));
    }

    static final class Owner {
        public static void main(String[] arguments) throws IOException {
            Testbed bed = new Testbed(Variant.RC);
            MemoryRegion region = onServer(bed, random(2 * MIB));
            int port = Regions.serve(bed, bed.server().peerTimeout(LIMIT.multipliedBy(4)), region, READ);
            System.out.println("port " + port);
            ChildJvm.awaitEndOfParent();
        }
    }
}
