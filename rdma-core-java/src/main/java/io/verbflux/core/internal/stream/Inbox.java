package io.verbflux.core.internal.stream;

import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Lets the streams of many connections deliver to one subscriber, in turns. Messages stay in their streams, and each
 * stream delivers on its own loop; only the holder of the turn does, so signals are serial. The lock is taken once a
 * frame, and no user code runs under it. Any thread may call.
 */
public final class Inbox implements MessageSource {
    private final String name;
    private final Executor loop;
    private final ArrayDeque<Turn> waiting = new ArrayDeque<>();
    private volatile boolean anyWaits;
    private @Nullable MessageSink sink;
    private @Nullable Turn holder;
    private int streams;
    private long turns;
    private boolean closed;

    public Inbox(String name, Executor loop) {
        this.name = name;
        this.loop = loop;
    }

    public String name() {
        return name;
    }

    /** {@code wake} has the new stream drained on its loop. The inbox stays open until that stream has ended. */
    public synchronized Dispatcher newDispatcher(Runnable wake) {
        streams++;
        return new Turn(wake);
    }

    /** No more streams will join. The subscriber completes after the last message. */
    public synchronized void close() {
        closed = true;
        passOn();
    }

    @Override
    public synchronized boolean attach(MessageSink next) {
        if (sink != null) {
            return false;
        }
        sink = next;
        return true;
    }

    @Override
    public synchronized void detach(MessageSink leaving) {
        if (sink == leaving) {
            sink = null;
        }
    }

    @Override
    public synchronized void onDemand() {
        passOn();
    }

    private boolean hasDemand() {
        return sink != null && sink.hasDemand();
    }

    private void passOn() {
        if (holder == null && hasDemand() && (holder = waiting.poll()) != null) {
            holder.queued = false;
            holder.wake.run();
        }
        boolean waits = !waiting.isEmpty();
        if (waits != anyWaits) {
            anyWaits = waits;
        }
        MessageSink last = sink;
        if (closed && streams == 0 && last != null && last.isActive()) {
            sink = null;
            loop.execute(() -> last.onEnd(null));
        }
    }

    private final class Turn implements Dispatcher {
        private final Runnable wake;
        private boolean queued;
        private boolean delivering;
        private boolean drained;

        Turn(Runnable wake) {
            this.wake = wake;
        }

        @Override
        public @Nullable MessageSink enter() {
            synchronized (Inbox.this) {
                if (holder == null && waiting.isEmpty() && Inbox.this.hasDemand()) {
                    holder = this;
                }
                delivering = holder == this;
                if (!delivering) {
                    enqueue();
                    passOn();
                }
                return delivering ? sink : null;
            }
        }

        @Override
        public boolean othersWait() {
            return anyWaits;
        }

        @Override
        public boolean hasSubscriber() {
            synchronized (Inbox.this) {
                return sink != null;
            }
        }

        @Override
        public boolean hasDemand() {
            synchronized (Inbox.this) {
                return Inbox.this.hasDemand();
            }
        }

        @Override
        public long turns() {
            synchronized (Inbox.this) {
                return turns;
            }
        }

        @Override
        public void leave(boolean more) {
            synchronized (Inbox.this) {
                if (holder == this && (delivering || !more)) {
                    holder = null;
                }
                turns += delivering ? 1 : 0;
                delivering = false;
                if (more && holder != this) {
                    enqueue();
                } else if (queued) {
                    queued = false;
                    waiting.remove(this);
                }
                passOn();
            }
        }

        private void enqueue() {
            if (!queued) {
                queued = true;
                waiting.add(this);
            }
        }

        /** A peer's failure is not the inbox's. */
        @Override
        public void onDrained(@Nullable Throwable failure) {
            if (!drained) {
                drained = true;
                synchronized (Inbox.this) {
                    streams--;
                    passOn();
                }
            }
        }
    }
}
