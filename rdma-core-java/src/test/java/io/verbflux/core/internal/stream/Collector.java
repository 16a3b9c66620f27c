package io.verbflux.core.internal.stream;

import io.verbflux.core.Codecs;
import java.util.ArrayList;
import java.util.List;
import org.agrona.DirectBuffer;

/** A subscriber that keeps what it gets, up to its demand. */
public class Collector implements MessageSink {
    public final List<byte[]> messages = new ArrayList<>();
    public boolean ended;
    public Throwable failure;
    private final long demand;

    public Collector(long demand) {
        this.demand = demand;
    }

    @Override
    public boolean isActive() {
        return !ended;
    }

    @Override
    public boolean hasDemand() {
        return messages.size() < demand;
    }

    @Override
    public Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
        messages.add(Codecs.bytes().decode(in, offset, length));
        return null;
    }

    @Override
    public void onEnd(Throwable cause) {
        ended = true;
        failure = cause;
    }
}
