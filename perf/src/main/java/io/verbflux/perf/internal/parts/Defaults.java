package io.verbflux.perf.internal.parts;

import io.verbflux.core.internal.credit.BufferBudget;
import io.verbflux.core.internal.credit.Credits;
import io.verbflux.core.internal.credit.Lender;
import io.verbflux.core.internal.wire.Depths;
import io.verbflux.core.internal.wire.Floors;
import io.verbflux.core.internal.wire.FrameDescriptor;
import io.verbflux.core.internal.wire.Offer;
import io.verbflux.core.internal.wire.Terms;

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
