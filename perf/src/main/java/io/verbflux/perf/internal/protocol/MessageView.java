package io.verbflux.perf.internal.protocol;

import io.verbflux.core.Codec;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** A flyweight over the message that it last decoded, valid until {@code onNext} returns. Encoding copies it. */
public final class MessageView implements Codec<MessageView> {
    private DirectBuffer buffer = new UnsafeBuffer();
    private int offset;
    private int length;

    public boolean isMark() {
        return length == 0;
    }

    public void countIn(SequenceCounter counter) {
        counter.count(buffer, offset, length);
    }

    @Override
    public MessageView decode(DirectBuffer in, int offset, int length) {
        this.buffer = in;
        this.offset = offset;
        this.length = length;
        return this;
    }

    @Override
    public int maxLength(MessageView view) {
        return view.length;
    }

    @Override
    public int encode(MessageView view, MutableDirectBuffer out, int outOffset) {
        out.putBytes(outOffset, view.buffer, view.offset, view.length);
        return view.length;
    }
}
