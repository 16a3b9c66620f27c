package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.Depths;
import io.verbflux.core.internal.protocol.Floors;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.Lender;
import io.verbflux.core.internal.protocol.Offer;
import io.verbflux.core.internal.protocol.Terms;

/** What a lone RC connection with default settings would get from its handshake and its runtime. */
final class Defaults {
    private static final Depths DEPTHS = new Depths(16, 16);
    private static final Offer OFFER =
            new Offer(Offer.Kind.RC, DEPTHS, FrameDescriptor.BUFFER_BYTES, 16 << 20, 1, Floors.DEFAULT, 0, 0, 0);

    private Defaults() {}

    static Terms terms(boolean client) {
        return new Terms(client, DEPTHS, OFFER, OFFER);
    }

    static Lender[] linkLenders() {
        return new Lender[] {new Lender(Credits.MAX_LINK_CREDITS)};
    }

    static BufferBudget budget() {
        return new BufferBudget(256 << 20);
    }
}
