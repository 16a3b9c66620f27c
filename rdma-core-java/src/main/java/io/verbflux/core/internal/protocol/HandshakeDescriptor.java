package io.verbflux.core.internal.protocol;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * The private data of the connection manager. Little-endian. It arrives padded with zeros, so its length says nothing.
 *
 * <pre>
 *  ConnectParams                                           A refusal, in every wire version
 *   0 | magic "VFLX"                                 |      0 | magic "VFLX"                        |
 *   4 | version | kind | depth | resources           |      4 | version | overloaded | text length  |
 *   8 | buffer bytes                                 |      7 | text in UTF-8 ...
 *  12 | max message bytes                            |
 *  16 | connectionId (8 bytes)                       |
 *  24 | floors: queue, inbox queue, window | inboxes |
 *  28 | XRC queue number                             |
 *  32 | XRC return port         | features           |
 *  36 | transport streams |
 * </pre>
 */
public final class HandshakeDescriptor {
    public static final int VERSION = 2;

    private static final int MAGIC = 'V' | 'F' << 8 | 'L' << 16 | 'X' << 24;
    private static final int PARAMS_BYTES = 37;
    private static final int REFUSAL_HEADER_BYTES = 7;
    private static final int MAX_REFUSAL_BYTES = 148;
    private static final int MIN_BUFFER_BYTES = 256;

    private HandshakeDescriptor() {}

    public static byte[] encode(ConnectParams connectParams) {
        return start(PARAMS_BYTES)
                .put(kindCode(connectParams.kind()))
                .put((byte) connectParams.depths().initiator())
                .put((byte) connectParams.depths().responder())
                .putInt(connectParams.bufferBytes())
                .putInt(connectParams.maxMessageBytes())
                .putLong(connectParams.connectionId())
                .put((byte) connectParams.floors().queue())
                .put((byte) connectParams.floors().inboxQueue())
                .put((byte) connectParams.floors().window())
                .put((byte) connectParams.inboxes())
                .putInt(connectParams.queueNumber())
                .putShort((short) connectParams.returnPort())
                .putShort((short) connectParams.features())
                .put((byte) connectParams.transportStreams())
                .array();
    }

    /** Fails with {@link Reason#INCOMPATIBLE}, in words that make sense to both ends. */
    public static ConnectParams decodeParams(byte[] privateData) {
        ByteBuffer in = padded(privateData, PARAMS_BYTES);
        if (in.getInt() != MAGIC) {
            throw incompatible(
                    "only one of the two ends speaks verbflux. Check the host and port, or use raw(RawOptions) with a plain verbs program.");
        }
        int version = unsigned(in);
        if (version != VERSION) {
            throw incompatible("one end speaks wire version " + version + " and the other only version " + VERSION
                    + ". Upgrade verbflux on the older one.");
        }
        ConnectParams connectParams = new ConnectParams(
                kindOf(unsigned(in)),
                new Depths(unsigned(in), unsigned(in)),
                in.getInt(),
                in.getInt(),
                in.getLong(),
                new Floors(unsigned(in), unsigned(in), unsigned(in)),
                unsigned(in),
                in.getInt(),
                Short.toUnsignedInt(in.getShort()),
                Short.toUnsignedInt(in.getShort()),
                unsigned(in));
        Floors floors = connectParams.floors();
        if (connectParams.bufferBytes() < MIN_BUFFER_BYTES || connectParams.maxMessageBytes() < 1) {
            throw incompatible("the handshake is malformed: buffers of " + connectParams.bufferBytes()
                    + " bytes, messages of " + connectParams.maxMessageBytes());
        }
        if (floors.queue() == 0 || floors.inboxQueue() == 0 || floors.window() == 0) {
            throw incompatible("the handshake is malformed: it gives no first credits");
        }
        return connectParams;
    }

    public static byte[] encodeRefusal(boolean overloaded, String why) {
        byte[] text = PeerText.encode(why, MAX_REFUSAL_BYTES - REFUSAL_HEADER_BYTES);
        return start(REFUSAL_HEADER_BYTES + text.length)
                .put((byte) (overloaded ? 1 : 0))
                .put((byte) text.length)
                .put(text)
                .array();
    }

    public static boolean hasMagic(byte[] privateData) {
        return padded(privateData, Integer.BYTES).getInt() == MAGIC;
    }

    public static ConnectFailedException decodeRefusal(byte[] privateData) {
        ByteBuffer in = padded(privateData, REFUSAL_HEADER_BYTES + 255);
        int magic = in.getInt();
        if (magic == 0) {
            // This is how the connection manager answers the requests that wait when a listener closes.
            return new ConnectFailedException(
                    Reason.UNREACHABLE,
                    "it refused without a reason. The server is shutting down, or does not speak verbflux.");
        }
        if (magic != MAGIC) {
            return incompatible("what listens there refused, and does not speak verbflux. Check the host and port.");
        }
        in.get();
        Reason reason = in.get() == 1 ? Reason.OVERLOADED : Reason.INCOMPATIBLE;
        byte[] text = new byte[unsigned(in)];
        in.get(text);
        return new ConnectFailedException(reason, "the server refused: " + PeerText.decode(text));
    }

    private static byte kindCode(ConnectParams.Kind kind) {
        return switch (kind) {
            case RC -> 0;
            case XRC -> 1;
            case XRC_RETURN -> 2;
        };
    }

    private static ConnectParams.Kind kindOf(int code) {
        return switch (code) {
            case 0 -> ConnectParams.Kind.RC;
            case 1 -> ConnectParams.Kind.XRC;
            case 2 -> ConnectParams.Kind.XRC_RETURN;
            default -> throw incompatible("the handshake names the unknown transport " + code + ". Use Transport.RC.");
        };
    }

    private static ByteBuffer start(int bytes) {
        return ByteBuffer.allocate(bytes)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .put((byte) VERSION);
    }

    private static ByteBuffer padded(byte[] privateData, int bytes) {
        return ByteBuffer.wrap(Arrays.copyOf(privateData, bytes)).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static int unsigned(ByteBuffer in) {
        return Byte.toUnsignedInt(in.get());
    }

    private static ConnectFailedException incompatible(String why) {
        return new ConnectFailedException(Reason.INCOMPATIBLE, why);
    }
}
