package io.verbflux.core.internal.stream;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;

/** The target "frames" of scripts/fuzz: a client's or a server's session, on RC or XRC, with up to two inboxes and two streams of a transport. */
public final class FramesFuzzer {
    private static final int MAX_ACTIONS = 400;

    private FramesFuzzer() {}

    public static void fuzzerTestOneInput(FuzzedDataProvider input) {
        boolean client = input.consumeBoolean();
        ConnectParams.Kind kind = input.consumeBoolean() ? ConnectParams.Kind.XRC : ConnectParams.Kind.RC;
        int inboxes = input.consumeInt(0, 2);
        Depths depths = new Depths(1, 1);
        ConnectParams own = connectParams(kind, depths, client ? 0 : inboxes);
        ConnectParams peer = new ConnectParams(
                kind,
                depths,
                input.consumeBoolean() ? FrameDescriptor.BUFFER_BYTES : Rig.BUFFER_BYTES,
                input.pickValue(new int[] {FuzzedSession.MAX_MESSAGE_BYTES, 1000, 100}),
                ~own.connectionId(),
                Floors.of(kind, client ? inboxes : 0),
                client ? inboxes : 0,
                0,
                0,
                input.consumeInt(0, 3),
                input.consumeInt(0, 3));
        FuzzedSession.run(input, new NegotiatedParams(client, depths, own, peer), MAX_ACTIONS);
    }

    /** What the end under test offers. */
    static ConnectParams connectParams(ConnectParams.Kind kind, Depths depths, int inboxes) {
        return new ConnectParams(
                kind,
                depths,
                FrameDescriptor.BUFFER_BYTES,
                FuzzedSession.MAX_MESSAGE_BYTES,
                0x5E,
                Floors.of(kind, inboxes),
                inboxes,
                0,
                0,
                ConnectParams.FEATURE_PULL,
                2);
    }
}
