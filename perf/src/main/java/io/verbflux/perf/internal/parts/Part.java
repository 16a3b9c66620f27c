package io.verbflux.perf.internal.parts;

/** The layers that have a benchmark, from the bottom up. */
public enum Part {
    TURN(TurnBenchmark.class, "call"),
    RING(RingBenchmark.class, "completion"),
    CREDITS(CreditsBenchmark.class, "frame"),
    FRAMING(FramingBenchmark.class, "message"),
    REACTOR(ReactorBenchmark.class, "message");

    private final Class<?> benchmarks;
    private final String operation;

    Part(Class<?> benchmarks, String operation) {
        this.benchmarks = benchmarks;
        this.operation = operation;
    }

    public Class<?> benchmarks() {
        return benchmarks;
    }

    /** What one operation is. */
    public String operation() {
        return operation;
    }
}
