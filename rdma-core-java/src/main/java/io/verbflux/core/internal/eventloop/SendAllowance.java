package io.verbflux.core.internal.eventloop;

/** Says when one stream may ask a publisher that always has more for its next values. Only the loop calls. */
public interface SendAllowance {
    SendAllowance UNLIMITED = () -> true;

    /** Whether it may ask now. If not, its connection will be pumped when it may. */
    boolean mayRequest();

    /** It has got about that many bytes. */
    default void spend(long bytes) {}

    /** No publisher waits to be asked any more. */
    default void reset() {}

    /** Whether it was refused, and has not been let in since. */
    default boolean isWaiting() {
        return false;
    }
}
