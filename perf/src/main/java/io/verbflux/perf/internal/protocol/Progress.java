package io.verbflux.perf.internal.protocol;

/**
 * A report from the demo's consumer.
 *
 * @param pace what it was doing since the last report
 * @param finished whether its script is over, so that the producer should stop
 */
public record Progress(String pace, long messages, long outOfOrder, long elapsedNs, boolean finished) {
    public static final Json<Progress> CODEC = new Json<>(Progress.class);

    /** The consumer never asks for more. */
    public static final int MAX_PER_SECOND = 200_000;
}
