package io.verbflux.core.internal.stream;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A source whose messages all come from one loop, so that attaching needs no lock. Any thread may call. */
public abstract class SingleSinkSource implements MessageSource {
    protected final AtomicReference<@Nullable MessageSink> attached = new AtomicReference<>();

    protected SingleSinkSource() {}

    @Override
    public final boolean attach(MessageSink sink) {
        return attached.compareAndSet(null, sink);
    }

    @Override
    public final void detach(MessageSink sink) {
        attached.compareAndSet(sink, null);
    }
}
