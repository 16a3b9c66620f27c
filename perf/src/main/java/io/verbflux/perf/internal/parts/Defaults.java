package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.protocol.ConnectParams;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.NegotiatedParams;

/** What a lone RC connection with default settings would get from its handshake and its runtime. */
final class Defaults {
    private static final Depths DEPTHS = new Depths(16, 16);
    private static final ConnectParams CONNECT_PARAMS = new ConnectParams(
            ConnectParams.Kind.RC, DEPTHS, FrameDescriptor.BUFFER_BYTES, 16 << 20, 1, Floors.DEFAULT, 0, 0, 0, 0, 0);

    private Defaults() {}

    static NegotiatedParams params(boolean client) {
        return new NegotiatedParams(client, DEPTHS, CONNECT_PARAMS, CONNECT_PARAMS);
    }

    static CreditPool[] queuePools() {
        return new CreditPool[] {new CreditPool(Credits.MAX_RECEIVE_CREDITS)};
    }

    static BufferBudget budget() {
        return new BufferBudget(256 << 20);
    }
}
