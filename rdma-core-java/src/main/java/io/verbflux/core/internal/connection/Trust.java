package io.verbflux.core.internal.connection;

/**
 * What a server lets one client do that could harm the others.
 *
 * @param guarded whether it has an {@code admit} or TLS, and so has said that it does not trust everyone
 */
public record Trust(boolean guarded, boolean xrcAllowed, boolean unscopedGrantsAllowed) {
    static final Trust EVERYONE = new Trust(false, false, false);

    public Trust guard() {
        return new Trust(true, xrcAllowed, unscopedGrantsAllowed);
    }

    public Trust allowXrc() {
        return new Trust(guarded, true, unscopedGrantsAllowed);
    }

    public Trust allowUnscopedGrants() {
        return new Trust(guarded, xrcAllowed, true);
    }

    boolean takesXrc() {
        return !guarded || xrcAllowed;
    }

    boolean makesUnscopedGrants() {
        return !guarded || unscopedGrantsAllowed;
    }
}
