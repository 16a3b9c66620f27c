package io.verbflux.contract.failure;

import static io.verbflux.contract.Messages.assertNumbers;
import static io.verbflux.contract.Messages.assertNumbersThenLoss;
import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.numbers;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.core.Codecs.int64;
import static io.verbflux.core.Codecs.utf8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.LogCapture;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.Testbed.Pair;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codec;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Feature;
import io.verbflux.core.RdmaException;
import io.verbflux.core.internal.runtime.Engine;
import io.verbflux.core.internal.verbs.EmbeddedSettings;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** The embedded device imitates hardware that differs, or fails. */
@ExpectedWarnings({"Cannot allocate memory", "its device was removed", "has no reliable connections"})
class DeviceFaultTest {
    @TestbedTest
    void messagesFlowWhateverTheInlineLimit(Testbed bed) {
        for (int inlineBytes : new int[] {0, 48, 80, 512}) {
            EmbeddedSettings.set("max_inline", inlineBytes);
            Pair pair = bed.pair();
            for (int size = 8; size < 160; size += 7) {
                Codec<Long> codec = padded(size);
                Await.completion(pair.client().send(numbers(1), codec));
                assertNumbers(pair.server().receive(codec).take(1), 1);
            }
        }
    }

    @TestbedTest(Coverage.ONCE)
    void featuresThatADeviceLacksOrOnlyAdvertisesAreNotSupported(Testbed bed) {
        Map<Feature, Map.Entry<String, Long>> switches = Map.of(
                Feature.SHARED_RECEIVE_QUEUE, Map.entry("srq", 0L),
                Feature.XRC, Map.entry("xrc", 0L),
                Feature.ATOMICS, Map.entry("atomics", 0L),
                Feature.MEMORY_WINDOWS, Map.entry("windows_advertised_only", 1L));
        switches.forEach((feature, off) -> {
            EmbeddedSettings.reset();
            assertThat(bed.runtime(options -> options).devices().get(0).supports(feature))
                    .isTrue();
            EmbeddedSettings.set(off.getKey(), off.getValue());
            assertThat(bed.runtime(options -> options).devices().get(0).supports(feature))
                    .isFalse();
        });
    }

    @TestbedTest(Coverage.ONCE)
    void aDeviceWithoutReliableConnectionsIsSkippedWithAWarning(Testbed bed) {
        EmbeddedSettings.set("efa", 1);
        try (LogCapture log = new LogCapture()) {
            assertThat(catchThrowable(() -> bed.runtime(options -> options))).isInstanceOf(RdmaException.class);
            assertThat(log.hasWarningWith("no reliable connections")).isTrue();
        }
    }

    @TestbedTest
    void aDeviceThatNeverReportsTheLastBufferLosesNone(Testbed bed) {
        EmbeddedSettings.set("last_wqe_event", 0);
        BoundServer server = bed.bind(bed.echoServer());
        RdmaConnection staying = bed.connect(server);
        for (RdmaConnection leaving : bed.connect(server, 8)) {
            leaving.send(endless(), int64()).onErrorComplete().subscribe();
            leaving.receive(int64()).take(100).blockLast(Await.LIMIT);
            leaving.dispose();
        }

        staying.send(numbers(2000), padded(Messages.FRAME_BYTES)).subscribe();
        assertNumbers(staying.receive(padded(Messages.FRAME_BYTES)).take(2000), 2000);
    }

    @TestbedTest
    void aFailureAtAnyStepOfSetUpLeaksNothing(Testbed bed) {
        int failures = 0;
        for (int call = 1; ; call++) {
            RdmaServer server = bed.echoServer().inbox("a").peerTimeout(Duration.ofSeconds(5));
            bed.clientRuntime();
            EmbeddedSettings.set("fail.any", call);
            Throwable failure = catchThrowable(() -> {
                BoundServer bound = server.bindNow();
                try {
                    RdmaConnection connection = bed.connect(bound);
                    connection
                            .send(Mono.just("x"), utf8())
                            .then(connection.disposeGracefully())
                            .block(Await.LIMIT);
                } finally {
                    bound.dispose();
                }
            });
            Await.untilAsserted(() -> assertThat(Stream.of(bed.serverRuntime(), bed.clientRuntime()))
                    .allSatisfy(runtime -> assertThat(runtime.resources()).isEmpty()));
            if (failure != null) {
                assertThat(failure).as("failing call %d", call).isInstanceOf(RdmaException.class);
                failures++;
            } else if (EmbeddedSettings.get("fail.any") != 0) {
                break;
            }
        }
        assertThat(failures).isGreaterThan(15);
        Await.untilAsserted(
                () -> assertThat(Engine.of(bed.serverRuntime()).bufferedBytes()).isZero());
    }

    @TestbedTest
    void aFatalDeviceErrorFailsWhatIsPending(Testbed bed) {
        assertEndsEverything(bed, "raise.device_fatal");
    }

    @TestbedTest
    void aDeviceThatIsRemovedFailsWhatIsPending(Testbed bed) {
        assertEndsEverything(bed, "raise.device_removal");
    }

    private static void assertEndsEverything(Testbed bed, String event) {
        Pair pair = bed.narrowPair();
        CompletableFuture<Void> stalled = pair.client().send(endless(), int64()).toFuture();
        CompletableFuture<Long> waiting = pair.client().receive(int64()).next().toFuture();

        EmbeddedSettings.set(event, 1);

        assertThat(Await.failure(stalled)).isInstanceOf(ConnectionLostException.class);
        assertThat(Await.failure(waiting)).isInstanceOf(ConnectionLostException.class);
        assertNumbersThenLoss(pair.server().receive(int64()));
    }
}
