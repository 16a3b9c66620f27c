package io.verbflux.core.internal.stream;

/**
 * Tells when something has made no progress for a number of checks. It counts checks and not time, so a pause of this
 * process counts as one check, and is not blamed on the peer.
 */
public final class Watchdog {
    private long lastProgress;
    private int silentChecks;

    /** Returns for how many checks in a row {@code waiting} has held while {@code progress} stood still. */
    public int check(boolean waiting, long progress) {
        silentChecks = waiting && progress == lastProgress ? silentChecks + 1 : 0;
        lastProgress = progress;
        return silentChecks;
    }
}
