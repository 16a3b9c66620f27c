package io.verbflux.core.internal.simulation;

import io.verbflux.core.internal.protocol.CreditPool;

/**
 * A shared receive queue. It is stricter than a device: a frame needs its buffer from the moment that it is posted, and
 * cannot use one that is reserved for another connection.
 */
final class Pool {
    final CreditPool creditPool;
    private final int spareBuffers;
    private int spareInUse;

    Pool(int spareBuffers) {
        this.spareBuffers = spareBuffers;
        this.creditPool = new CreditPool(spareBuffers);
    }

    /** One connection's use of the queue. */
    final class Share {
        private final int reservedBuffers;
        private int inUse;

        Share(int reservedBuffers) {
            this.reservedBuffers = reservedBuffers;
        }

        void take() {
            if (++inUse > reservedBuffers) {
                spareInUse++;
                Simulation.check(spareInUse <= spareBuffers, "a frame finds no posted buffer");
                Simulation.check(spareInUse <= creditPool.lent(), "a frame uses a spare buffer that was not lent");
            }
        }

        void repost() {
            if (inUse-- > reservedBuffers) {
                spareInUse--;
            }
        }
    }
}
