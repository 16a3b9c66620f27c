package io.verbflux.core.internal.protocol;

/** The peer sent what no correct peer sends. Its connection ends. */
public final class ProtocolViolation extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ProtocolViolation(String whatThePeerSent) {
        super(whatThePeerSent, null, false, false);
    }
}
