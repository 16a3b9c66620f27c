package io.verbflux.perf.internal.protocol;

/** The server's memory. */
public record Footprint(long receiveBufferBytes, long residentBytes, long peakResidentBytes) {
    public static final Json<Footprint> CODEC = new Json<>(Footprint.class);
}
