package io.verbflux.perf.internal.operator.serve;

/** A request that the server will not serve. The client is told why. */
final class RefusedRequest extends RuntimeException {
    private static final long serialVersionUID = 1;

    RefusedRequest(String reason) {
        super(reason);
    }
}
