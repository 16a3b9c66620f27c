package io.verbflux.perf.internal.operator.serve;

/** A request that the server will not serve. The client is told why. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    Refusal(String reason) {
        super(reason);
    }
}
