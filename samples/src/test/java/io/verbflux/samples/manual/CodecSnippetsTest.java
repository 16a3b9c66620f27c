package io.verbflux.samples.manual;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbflux.BoundServer;
import io.verbflux.RdmaClient;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codec;
import io.verbflux.core.Codecs;
import io.verbflux.core.Decoder;
import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaRuntime;
import java.util.List;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** Runs the code that the guide to codecs shows. */
@Timeout(120)
class CodecSnippetsTest {
    // @start region=codec
    record Reading(double celsius, String sensor) {}

    static final class ReadingCodec implements Codec<Reading> {
        @Override
        public int maxLength(Reading value) {
            return Double.BYTES + 3 * value.sensor().length(); // a char is at most 3 bytes of UTF-8
        }

        @Override
        public int encode(Reading value, MutableDirectBuffer out, int offset) {
            out.putDouble(offset, value.celsius(), LITTLE_ENDIAN);
            return Double.BYTES + out.putStringWithoutLengthUtf8(offset + Double.BYTES, value.sensor());
        }

        @Override
        public Reading decode(DirectBuffer in, int offset, int length) {
            if (length < Double.BYTES) {
                throw new IllegalArgumentException("a reading has at least 8 bytes, not " + length);
            }
            String sensor = in.getStringWithoutLengthUtf8(offset + Double.BYTES, length - Double.BYTES);
            return new Reading(in.getDouble(offset, LITTLE_ENDIAN), sensor);
        }
    }
    // @end

    // @start region=flyweight
    static final class ReadingView implements Decoder<ReadingView> {
        private DirectBuffer buffer = new UnsafeBuffer();
        private int offset;
        private int length;

        @Override
        public ReadingView decode(DirectBuffer in, int offset, int length) {
            if (length < Double.BYTES) {
                throw new IllegalArgumentException("a reading has at least 8 bytes, not " + length);
            }
            this.buffer = in;
            this.offset = offset;
            this.length = length;
            return this;
        }

        double celsius() {
            return buffer.getDouble(offset, LITTLE_ENDIAN);
        }

        Reading copy() {
            return new ReadingCodec().decode(buffer, offset, length);
        }
    }
    // @end

    @AfterEach
    void closeWhatTheSnippetLeftOpen() {
        RdmaRuntime.shared().close();
    }

    private static <T> RdmaConnection toASenderOf(List<T> values, Encoder<T> encoder) {
        BoundServer server = RdmaServer.create()
                .handle(peer -> peer.send(Flux.fromIterable(values), encoder))
                .bindNow();
        return RdmaClient.create().port(server.port()).connectNow();
    }

    @Test
    void aReadingArrivesAsItWasSent() {
        List<Reading> readings = List.of(
                new Reading(21.5, "hall"),
                new Reading(-40, ""),
                new Reading(0, "温度計"),
                new Reading(1, "🌡".repeat(5000)));
        RdmaConnection conn = toASenderOf(readings, new ReadingCodec());

        assertThat(conn.receive(new ReadingCodec()).collectList().block()).isEqualTo(readings);
    }

    @Test
    void aShortMessageFailsTheSubscriptionAndTheNextSubscriberGoesOn() {
        RdmaConnection conn = toASenderOf(List.of(new byte[7], new byte[7], new byte[8]), Codecs.bytes());

        assertThatThrownBy(conn.receive(new ReadingCodec())::blockFirst).hasMessageContaining("not 7");
        assertThatThrownBy(conn.receive(new ReadingView())::blockFirst).hasMessageContaining("not 7");
        assertThat(conn.receive(new ReadingCodec()).blockFirst()).isEqualTo(new Reading(0, ""));
    }

    @Test
    void copiesOfAFlyweightOutliveTheReceiveBuffers() {
        List<Reading> readings = Flux.range(0, 50_000)
                .map(i -> new Reading(i % 100, "sensor " + i))
                .collectList()
                .blockOptional()
                .orElseThrow();
        RdmaConnection conn = toASenderOf(readings, new ReadingCodec());

        // @start region=flyweight-use
        Flux<Reading> alarms = conn.receive(new ReadingView())
                .filter(view -> view.celsius() > 90)
                .map(ReadingView::copy)
                .publishOn(Schedulers.boundedElastic());
        // @end

        assertThat(alarms.collectList().block())
                .isEqualTo(readings.stream().filter(r -> r.celsius() > 90).toList());
    }
}
