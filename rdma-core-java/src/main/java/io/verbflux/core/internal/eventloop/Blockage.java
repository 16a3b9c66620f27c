package io.verbflux.core.internal.eventloop;

/**
 * How a runtime's loops are blocked, and have been.
 *
 * @param loops how many are blocked now
 * @param longestNs for how long the first of those has been
 * @param totalNs the time that loops have been blocked since the runtime started
 */
public record Blockage(long loops, long longestNs, long totalNs) {
    public static final Blockage NONE = new Blockage(0, 0, 0);
}
