package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.stream.FuzzedSession.check;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import java.util.Arrays;

/**
 * The target "handshake" of scripts/fuzz: private data as connect parameters, a refusal and a list of inboxes. Each is
 * read or refused with its documented error, and a session must work with any parameters that are accepted.
 */
public final class HandshakeFuzzer {
    private static final int MAX_ACTIONS = 24;
    private static final int MAX_PRIVATE_BYTES = 255;
    private static final Depths DEVICE = new Depths(16, 16);
    private static final byte[] SOUND =
            HandshakeDescriptor.encode(FramesFuzzer.connectParams(ConnectParams.Kind.RC, DEVICE, 0));

    private HandshakeFuzzer() {}

    public static void fuzzerTestOneInput(FuzzedDataProvider input) {
        byte[] privateData =
                input.consumeBoolean() ? input.consumeBytes(input.consumeInt(0, MAX_PRIVATE_BYTES)) : changed(input);
        readRefusal(privateData);
        readInboxTable(privateData, input.consumeInt(0, 7));
        ConnectParams connectParams;
        try {
            connectParams = HandshakeDescriptor.decodeParams(privateData);
        } catch (ConnectFailedException refusal) {
            check(refusal.reason() == Reason.INCOMPATIBLE, "an offer is refused for an undocumented reason");
            return;
        }
        check(
                Arrays.equals(HandshakeDescriptor.encode(connectParams), Arrays.copyOf(privateData, SOUND.length)),
                "an offer is not read as it was written");
        Floors floors = connectParams.floors();
        check(
                connectParams.bufferBytes() >= 256
                        && connectParams.maxMessageBytes() > 0
                        && floors.queue() * floors.inboxQueue() * floors.window() > 0,
                "an offer is taken that is outside the limits");
        if (connectParams.kind() != ConnectParams.Kind.XRC_RETURN) {
            negotiate(input, connectParams);
        }
    }

    private static byte[] changed(FuzzedDataProvider input) {
        byte[] bytes = SOUND.clone();
        for (int changes = input.consumeInt(0, 15); changes > 0; changes--) {
            bytes[input.consumeInt(0, bytes.length - 1)] = input.consumeByte();
        }
        return bytes;
    }

    private static void readRefusal(byte[] privateData) {
        ConnectFailedException refusal = HandshakeDescriptor.decodeRefusal(privateData);
        boolean isBlank = Arrays.equals(Arrays.copyOf(privateData, Integer.BYTES), new byte[Integer.BYTES]);
        check(
                refusal.reason() == (isBlank ? Reason.UNREACHABLE : Reason.INCOMPATIBLE)
                        || (refusal.reason() == Reason.OVERLOADED && HandshakeDescriptor.hasMagic(privateData)),
                "a refusal has an undocumented reason");
        FuzzedSession.checkPrintable(refusal.getMessage());
    }

    private static void readInboxTable(byte[] body, int inboxes) {
        try {
            check(InboxTable.decode(body, inboxes).entries().size() == inboxes, "an inbox is missing");
        } catch (ProtocolViolation violation) {
            check(inboxes > 0, "an empty list of inboxes is refused");
        }
    }

    private static void negotiate(FuzzedDataProvider input, ConnectParams peer) {
        boolean client = input.consumeBoolean();
        int wanted = input.consumeInt(0, 31);
        Depths offered = client ? Depths.request(wanted, DEVICE) : Depths.reply(wanted, DEVICE, peer.depths());
        Depths settled;
        try {
            settled = client ? offered.accept(peer.depths()) : offered;
        } catch (ProtocolViolation violation) {
            check(peer.depths().initiator() > offered.responder(), "a sound reply is refused");
            return;
        }
        check(
                settled.initiator()
                                <= Math.min(
                                        Math.min(wanted, DEVICE.initiator()),
                                        peer.depths().responder())
                        && settled.responder() <= DEVICE.responder(),
                "the depths exceed what an end can do");
        ConnectParams own = FramesFuzzer.connectParams(peer.kind(), offered, client ? 0 : input.consumeInt(0, 2));
        FuzzedSession.run(input, new NegotiatedParams(client, settled, own, peer), MAX_ACTIONS);
    }
}
