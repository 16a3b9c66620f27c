package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import java.util.Random;

/**
 * The fixed conditions of one run.
 *
 * @param spareBuffers the surplus of each receive queue
 * @param heavy whether a third of the messages are too long to count as small, and a few of them fill the budget
 * @param disposal whether connections are half-closed, closed and lost along the way
 */
record Scenario(
        int clients,
        int inboxes,
        int transportStreams,
        int bufferBytes,
        int spareBuffers,
        long budgetBytes,
        boolean heavy,
        boolean disposal,
        int steps) {

    static Scenario draw(Random random) {
        boolean heavy = random.nextInt(4) == 0;
        int clients = heavy ? oneOf(random, 3, 5) : oneOf(random, 1, 1, 2, 3, 5);
        int inboxes = heavy ? oneOf(random, 0, 1) : oneOf(random, 0, 1, 2, 3);
        int transportStreams = oneOf(random, 0, 0, 1, 2);
        long leastBudget = 4L
                * clients
                * (1 + inboxes + transportStreams)
                * Floors.DEFAULT.window()
                * FrameDescriptor.BUFFER_BYTES;
        return new Scenario(
                clients,
                inboxes,
                transportStreams,
                heavy ? FrameDescriptor.BUFFER_BYTES : oneOf(random, 256, 256, 256, FrameDescriptor.BUFFER_BYTES),
                oneOf(random, 0, 1, 3, 12, 100),
                heavy
                        ? Math.max(leastBudget, oneOf(random, 400 << 10, 700 << 10, 2 << 20))
                        : leastBudget * oneOf(random, 1, 1, 4, 1000),
                heavy,
                random.nextBoolean(),
                oneOf(random, 30, 300, 3000, 6000));
    }

    static int oneOf(Random random, int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    int payloadBytes() {
        return bufferBytes - FrameDescriptor.HEADER_BYTES;
    }

    /** With the least budget, a few of these fill it. */
    int maxMessageBytes() {
        return (int) Math.min(budgetBytes / 4, 40L * bufferBytes);
    }

    /** The client's negotiated parameters for a new connection. */
    NegotiatedParams negotiate(Random random) {
        ConnectParams.Kind kind = random.nextBoolean() ? ConnectParams.Kind.RC : ConnectParams.Kind.XRC;
        Depths device = new Depths(16, 16);
        Depths request = Depths.request(oneOf(random, 0, 3, 16), device);
        Depths reply = Depths.reply(oneOf(random, 0, 3, 16), device, request);
        int features = random.nextInt(8) == 0 ? 0 : ConnectParams.FEATURE_PULL;
        return new NegotiatedParams(
                true,
                request.accept(reply),
                connectParams(kind, request, 0, features),
                connectParams(kind, reply, inboxes, ConnectParams.FEATURE_PULL));
    }

    private ConnectParams connectParams(ConnectParams.Kind kind, Depths depths, int inboxCount, int features) {
        return new ConnectParams(
                kind,
                depths,
                bufferBytes,
                maxMessageBytes(),
                7,
                Floors.of(kind, inboxCount),
                inboxCount,
                0,
                0,
                features,
                transportStreams);
    }
}
