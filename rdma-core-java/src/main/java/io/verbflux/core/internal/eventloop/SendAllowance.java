package io.verbflux.core.internal.eventloop;

/** Says when one stream may ask a publisher that always has more for its next values. Only the loop calls. */
public interface SendAllowance {
    SendAllowance UNLIMITED = bytesInARow -> true;

    /**
     * Whether it may ask now. If not, its connection will be pumped when it may.
     *
     * @param bytesInARow what that publisher has emitted since it last left a request unmet
     */
    boolean mayRequest(long bytesInARow);

    /** It has got about that many bytes. */
    default void spend(long bytes) {}

    /** No publisher waits to be asked any more. */
    default void reset() {}

    /** Whether it was refused, and has not been let in since. */
    default boolean isWaiting() {
        return false;
    }
}
