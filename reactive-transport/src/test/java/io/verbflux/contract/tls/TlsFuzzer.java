package io.verbflux.contract.tls;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Issuer;
import io.verbflux.contract.Messages;
import io.verbflux.core.Codecs;
import io.verbflux.core.Tls;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.SealedDescriptor;
import io.verbflux.core.internal.tls.RecordOpener;
import io.verbflux.core.internal.tls.RecordWriter;
import io.verbflux.core.internal.tls.TlsHandshake;
import io.verbflux.core.internal.tls.TlsSettings;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A Jazzer target: a handshake and then sealed frames, between two sound ends, with someone between them. A peer that has
 * the keys may also seal nonsense. Zeros are the sound choices.
 */
public final class TlsFuzzer {
    private static final int MAX_GROUPS = 30;
    private static final Tls TLS = Issuer.tls().requireClientCertificate();

    private final IntUnaryOperator choices;
    private final SSLEngine clientEngine = TlsSettings.of(TLS).newEngine(true, "localhost", -1);
    private final SSLEngine serverEngine = TlsSettings.of(TLS).newEngine(false, "localhost", -1);
    private final List<byte[]> earlier = new ArrayList<>();
    private final ArrayDeque<byte[]> expected = new ArrayDeque<>();
    private boolean wasChanged;

    int frames;
    boolean wasRefused;

    /** {@code choices} returns a number from 0 to its argument. */
    TlsFuzzer(IntUnaryOperator choices) {
        this.choices = choices;
    }

    public static void fuzzerTestOneInput(byte[] input) {
        ByteBuffer in = ByteBuffer.wrap(input);
        new TlsFuzzer(most -> in.remaining() < 2 ? 0 : in.getChar() % (most + 1)).run();
    }

    private int choose(int most) {
        return choices.applyAsInt(most);
    }

    void run() {
        try {
            if (shakeHands()) {
                sendFrames();
            }
        } catch (SSLException | GeneralSecurityException | ProtocolViolation e) {
            wasRefused = true;
        }
        assertThat(wasChanged || (!wasRefused && expected.isEmpty() && frames > 0))
                .as("sound ends understand each other")
                .isTrue();
    }

    private static ConnectParams params(int maxMessageBytes) {
        return new ConnectParams(
                ConnectParams.Kind.RC,
                new Depths(1, 1),
                SealedDescriptor.FRAME_BYTES,
                maxMessageBytes,
                7,
                Floors.DEFAULT,
                0,
                0,
                0,
                ConnectParams.FEATURE_TLS,
                0);
    }

    private boolean shakeHands() throws SSLException, GeneralSecurityException {
        boolean differs = choose(31) == 31;
        wasChanged = differs;
        Depths depths = new Depths(1, 1);
        TlsHandshake[] ends = {
            new TlsHandshake(clientEngine, new NegotiatedParams(true, depths, params(1), params(differs ? 3 : 2))),
            new TlsHandshake(serverEngine, new NegotiatedParams(false, depths, params(2), params(1)))
        };
        byte[] flight = ends[0].advance(new byte[0]);
        for (int turn = 1; flight.length > 0 && !ends[turn % 2].isDone(); turn++) {
            byte[] bytes = mayChange(flight, 15);
            int cut = choose(bytes.length);
            ByteArrayOutputStream answer = new ByteArrayOutputStream();
            answer.writeBytes(ends[turn % 2].advance(Arrays.copyOf(bytes, cut)));
            answer.writeBytes(ends[turn % 2].advance(Arrays.copyOfRange(bytes, cut, bytes.length)));
            flight = answer.toByteArray();
        }
        assertThat(differs && (ends[0].isDone() || ends[1].isDone()))
                .as("done on different parameters")
                .isFalse();
        return ends[0].isDone() && ends[1].isDone();
    }

    private byte[] mayChange(byte[] bytes, int rarity) {
        earlier.add(bytes);
        if (choose(rarity) != rarity) {
            return bytes;
        }
        wasChanged = true;
        byte[] changed = bytes.clone();
        switch (choose(4)) {
            case 0 -> changed[choose(bytes.length - 1)] ^= (byte) (1 + choose(254));
            case 1 -> changed[Math.min(bytes.length - 1, choose(15))] ^= (byte) (1 << choose(7));
            case 2 -> changed = Arrays.copyOf(bytes, choose(FrameDescriptor.BUFFER_BYTES));
            case 3 -> changed = earlier.get(choose(earlier.size() - 1));
            default -> changed = new byte[0];
        }
        return changed;
    }

    private void sendFrames() throws SSLException {
        RecordWriter writer = new RecordWriter(clientEngine, 7);
        RecordOpener opener = new RecordOpener(serverEngine, new RecordWriter(serverEngine, 7), this::onFrame);
        UnsafeBuffer send = new UnsafeBuffer(new byte[FrameDescriptor.BUFFER_BYTES]);
        for (int group = 0; group < MAX_GROUPS; group++) {
            if (choose(7) == 7) {
                clientEngine.beginHandshake(); // asks for a key update
            }
            int count = 1 + choose(SealedDescriptor.MAX_GROUP_SENDS - 1);
            for (int i = 0; i < count; i++) {
                boolean isNonsense = choose(255) == 255;
                wasChanged |= isNonsense;
                int length = isNonsense
                        ? Long.BYTES + choose(19)
                        : FrameDescriptor.HEADER_BYTES + choose(SealedDescriptor.FRAGMENT_BYTES);
                byte[] frame = Messages.payload(group + i, length);
                expected.add(Arrays.copyOfRange(frame, Long.BYTES, length));
                writer.add(new UnsafeBuffer(frame), length);
            }
            writer.seal();
            List<byte[]> sends = new ArrayList<>();
            while (writer.frames() > 0) {
                int length = writer.writeSend(send);
                sends.add(mayChange(Arrays.copyOf(send.byteArray(), length), 127));
            }
            for (byte[] bytes : sends) {
                if (bytes.length >= FrameDescriptor.HEADER_BYTES && bytes.length <= FrameDescriptor.BUFFER_BYTES) {
                    opener.onSend(new UnsafeBuffer(bytes), 0, bytes.length);
                }
            }
        }
    }

    private void onFrame(UnsafeBuffer memory, int offset, int length) {
        assertThat(length).isBetween(FrameDescriptor.HEADER_BYTES, SealedDescriptor.FRAME_BYTES);
        assertThat(Codecs.bytes().decode(memory, offset + Long.BYTES, length - Long.BYTES))
                .as("the next frame that was sent")
                .isEqualTo(expected.poll());
        frames++;
    }
}
