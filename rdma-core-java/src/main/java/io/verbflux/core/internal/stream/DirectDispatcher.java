package io.verbflux.core.internal.stream;

import org.jspecify.annotations.Nullable;

/** Connects a connection's own stream to its one subscriber. */
public final class DirectDispatcher extends SingleSinkSource implements Dispatcher {
    private final Host host;
    private boolean toldOfEnd;
    private boolean toldOfFailure;

    public DirectDispatcher(Host host) {
        this.host = host;
    }

    @Override
    public boolean hasSubscriber() {
        return attached.get() != null;
    }

    @Override
    public boolean hasDemand() {
        return enter() != null;
    }

    @Override
    public void onDemand() {
        host.wake();
    }

    @Override
    public @Nullable MessageSink enter() {
        MessageSink sink = attached.get();
        return sink != null && sink.hasDemand() ? sink : null;
    }

    @Override
    public boolean othersWait() {
        return false;
    }

    @Override
    public void leave(boolean more) {
        if (more && enter() != null) {
            host.wake();
        }
    }

    @Override
    public void onDrained(@Nullable Throwable failure) {
        MessageSink sink = attached.get();
        if (sink != null && sink.isActive() && attached.compareAndSet(sink, null)) {
            toldOfEnd = true;
            toldOfFailure |= failure != null;
            sink.onEnd(failure);
        }
    }

    /** Whether a subscriber has stayed to the last message. */
    boolean toldOfEnd() {
        return toldOfEnd;
    }

    public boolean toldOfFailure() {
        return toldOfFailure;
    }
}
