package io.verbflux.perf.internal.protocol;

/**
 * What the receiver counted between two marks, by its own clock.
 *
 * @param outOfOrder messages that did not follow their predecessor, since the first message
 * @param sumOfSquares the sum, over the senders, of the square of each one's count
 */
public record Counts(long messages, long elapsedNs, long outOfOrder, double sumOfSquares) {
    public static final Json<Counts> CODEC = new Json<>(Counts.class);

    /** Jain's index: 1 if all peers got the same share, {@code 1 / peers} if one got everything. */
    public double fairness(int peers) {
        return messages == 0 ? 0 : (double) messages * messages / (peers * sumOfSquares);
    }
}
