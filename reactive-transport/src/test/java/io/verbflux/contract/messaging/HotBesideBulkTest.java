package io.verbflux.contract.messaging;

import static io.verbflux.contract.Messages.endless;
import static io.verbflux.contract.Messages.fill;
import static io.verbflux.contract.Messages.padded;
import static io.verbflux.contract.Regions.MIB;
import static io.verbflux.contract.Testbed.scaled;
import static io.verbflux.core.Codecs.bytes;
import static io.verbflux.core.Codecs.int64;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.ClientNamespace;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Encoders;
import io.verbflux.contract.Flood;
import io.verbflux.contract.Messages;
import io.verbflux.contract.Testbed;
import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaRuntime;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** A hot publisher, such as a heartbeat, finds demand although another sender keeps its stream full. */
class HotBesideBulkTest {
    private static final int LONG_BYTES = scaled(2 * MIB, MIB / 2);
    private static final int TICKS = 100;

    private final Sinks.Many<Long> sink = Sinks.many().multicast().directBestEffort();

    @ContractTest
    void besideALazySendOfLongMessages(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood.of(pair.client(), padded(LONG_BYTES)).stalled();

        assertTicksAreTaken(bed, pair, int64());
    }

    @ContractTest(Coverage.ONCE)
    void withLongMessagesOfItsOwn(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood.of(pair.client(), padded(LONG_BYTES)).stalled();

        assertTicksAreTaken(bed, pair, padded(5000));
    }

    @ContractTest(Coverage.ONCE)
    void besideAMessageThatUsesUpTheShareForSending(Testbed bed) {
        Testbed.Pair pair = pairWithAShareOfOneLongMessage(bed);
        Flood.of(pair.client(), padded(LONG_BYTES)).stalled();

        assertTicksAreTaken(bed, pair, int64());
    }

    @ContractTest(Coverage.ONCE)
    void besideASendOfShortMessagesFromAnotherThread(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        AtomicLong emitted = new AtomicLong();
        bed.own(pair.client()
                .send(
                        endless().doOnNext(emitted::set).subscribeOn(Schedulers.boundedElastic()),
                        padded(Messages.FRAME_BYTES))
                .subscribe(null, error -> {}));
        Await.settled(emitted::get);

        assertTicksAreTaken(bed, pair, int64());
    }

    @ContractTest(Coverage.ONCE)
    void besideLongMessagesOfTrySend(Testbed bed) {
        Testbed.Pair pair = pairWithAShareOfOneLongMessage(bed);
        fill(pair.client(), padded(LONG_BYTES));

        assertTicksAreTaken(bed, pair, int64());
    }

    /** Each round is within its room, and all together are far beyond it. */
    @ContractTest(Coverage.ONCE)
    void itsRoomComesBackAsThePeerReads(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood flood = Flood.of(pair.client(), padded(LONG_BYTES)).stalled();
        int tickBytes = 2000;
        bed.own(pair.client().send(sink.asFlux(), padded(tickBytes)).subscribe(null, error -> {}));

        for (int round = 0; round < 4; round++) {
            assertThat(emit(TICKS)).isEqualTo(TICKS);
            Await.values(pair.server()
                    .receive(bytes())
                    .filter(message -> message.length == tickBytes)
                    .take(TICKS)
                    .count());
            flood.stalled();
        }
    }

    @ContractTest(Coverage.ONCE)
    void itsRoomIs32KibibytesWhileThePeerReadsNothing(Testbed bed) {
        Testbed.Pair pair = bed.narrowPair();
        Flood.of(pair.client(), padded(LONG_BYTES)).stalled();
        bed.own(pair.client().send(sink.asFlux(), padded(60)).subscribe(null, error -> {}));

        assertThat(emit(10_000)).isBetween(500, 550);
    }

    /** Room is counted in buffers, so those must not be far longer than their messages. */
    @ContractTest(Coverage.ONCE)
    void anEncoderThatAsksForFarMoreThanItWritesDoesNotFillItsOwnStream(Testbed bed) {
        Encoder<Long> overstating = Encoders.of(number -> 4 * MIB, padded(5000)::encode);

        assertTicksAreTaken(bed, bed.narrowPair(), overstating);
    }

    private static Testbed.Pair pairWithAShareOfOneLongMessage(Testbed bed) {
        RdmaRuntime sender =
                ClientNamespace.start(() -> bed.runtime(options -> options.maxBufferedBytes(8L * LONG_BYTES)));
        return bed.pair(
                server -> server.initiatorDepth(1),
                client -> client.runOn(sender).initiatorDepth(1));
    }

    private void assertTicksAreTaken(Testbed bed, Testbed.Pair pair, Encoder<Long> encoder) {
        bed.own(pair.client().send(sink.asFlux(), encoder).subscribe(null, error -> {}));

        assertThat(emit(TICKS)).isEqualTo(TICKS);
    }

    /** Returns how many were taken before the first was not. */
    private int emit(int count) {
        int taken = 0;
        while (taken < count && sink.tryEmitNext((long) taken).isSuccess()) {
            taken++;
        }
        return taken;
    }
}
