package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.verbflux.BoundServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;

class RequestPathTest {
    @RegisterExtension
    final Rig rig = new Rig();

    @TestbedTest
    void aRequestAndItsResponseAreHandledOnTheLoopsThatReceivedThem(Testbed bed) {
        CompletableFuture<Thread> serverLoop = new CompletableFuture<>();
        BoundServer plain = bed.bind(bed.server()
                .handle(connection -> Mono.fromRunnable(() -> serverLoop.complete(Thread.currentThread()))));
        Thread clientLoop = bed.connect(plain)
                .onDispose()
                .then(Mono.fromSupplier(Thread::currentThread))
                .block(LIMIT);
        CompletableFuture<Thread> responder = new CompletableFuture<>();
        RSocket client = rig.connect(bed, rig.serve(bed, SocketAcceptor.forRequestResponse(request -> {
            responder.complete(Thread.currentThread());
            return Mono.just(request);
        })));

        Thread requester = client.requestResponse(Rig.payload(64))
                .map(response -> Thread.currentThread())
                .block(LIMIT);

        assertThat(Await.result(responder)).isSameAs(Await.result(serverLoop));
        assertThat(requester).isSameAs(clientLoop);
    }
}
