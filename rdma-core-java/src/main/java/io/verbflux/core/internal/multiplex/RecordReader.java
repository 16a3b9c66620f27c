package io.verbflux.core.internal.multiplex;

import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.RecordDescriptor;
import io.verbflux.core.internal.stream.Carriers;
import io.verbflux.core.internal.stream.MessageSink;
import io.verbflux.core.internal.stream.MessageSource;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** Checks and dispatches the records of both carriers. Only the loop calls, but for a sink's demand. */
final class RecordReader {
    private static final int OF_MESSAGE =
            RecordDescriptor.OPEN | RecordDescriptor.REQUEST | RecordDescriptor.MESSAGE | RecordDescriptor.END;

    private final Multiplexer multiplexer;
    private final MessageSource large;

    /** By how many barriers the carrier for small messages is ahead. Below 0, the other waits. */
    private volatile long barrierLead;

    /** Whether what the other waits for will never come, so that its records are dropped. */
    private volatile boolean hasGap;

    /** Whether a record has thrown. A frame that had to wait is then delivered again, from its start. */
    private boolean isBroken;

    private boolean smallHasEnded;
    private int endedCarriers;

    private RecordReader(Multiplexer multiplexer, MessageSource large) {
        this.multiplexer = multiplexer;
        this.large = large;
    }

    static void attach(Multiplexer multiplexer, MessageSource small, MessageSource large) {
        RecordReader reader = new RecordReader(multiplexer, large);
        if (!small.attach(reader.new Sink(false)) || !large.attach(reader.new Sink(true))) {
            throw new IllegalStateException("a carrier already has a subscriber");
        }
        small.onDemand();
        large.onDemand();
    }

    private void onRecord(boolean isLarge, DirectBuffer in, int offset, int length) {
        long header = length < RecordDescriptor.HEADER_BYTES ? 0 : in.getLong(offset);
        int flags = RecordDescriptor.flagsOf(header);
        long id = RecordDescriptor.streamIdOf(header);
        int headerBytes = RecordDescriptor.headerBytes(flags);
        long count = (flags & RecordDescriptor.REQUEST) == 0 || length < headerBytes
                ? 0
                : in.getLong(offset + RecordDescriptor.HEADER_BYTES);
        if (!isWellFormed(isLarge, id, flags, count, length - headerBytes)) {
            throw new ProtocolViolation(
                    "a malformed record of " + length + " bytes for stream " + id + ", with the flags " + flags);
        }
        if (flags == RecordDescriptor.BARRIER) {
            onBarrier(isLarge);
        } else if (id == 0) {
            multiplexer.onLimit(count);
        } else {
            dispatch(isLarge, id, flags, count, in, offset + headerBytes, length - headerBytes);
        }
    }

    private static boolean isWellFormed(boolean isLarge, long id, int flags, long count, int bodyBytes) {
        int onlySmall =
                RecordDescriptor.OPEN | RecordDescriptor.REQUEST | RecordDescriptor.RESET | RecordDescriptor.CANCEL;
        if (bodyBytes < 0
                || (isLarge && (flags & onlySmall) != 0)
                || ((flags & RecordDescriptor.REQUEST) != 0 && count <= 0)) {
            return false;
        } else if (id == 0) {
            return bodyBytes == 0 && (flags == RecordDescriptor.BARRIER || flags == RecordDescriptor.REQUEST);
        } else if (flags == RecordDescriptor.FAILED || flags == RecordDescriptor.RESET) {
            return bodyBytes <= RecordDescriptor.MAX_REASON_BYTES;
        } else if (flags == RecordDescriptor.ARRIVED
                || flags == RecordDescriptor.CANCEL
                || flags == RecordDescriptor.FORECAST) {
            return bodyBytes == 0;
        } else if (flags == RecordDescriptor.RUN) {
            return !isLarge;
        }
        return flags != 0 && (flags & ~OF_MESSAGE) == 0 && (bodyBytes == 0 || (flags & RecordDescriptor.MESSAGE) != 0);
    }

    private void onBarrier(boolean isLarge) {
        long lead = barrierLead + (isLarge ? -1 : 1);
        barrierLead = lead;
        hasGap |= smallHasEnded && lead < 0;
        if (!isLarge && lead == 0) {
            large.onDemand();
        }
    }

    private void dispatch(boolean isLarge, long id, int flags, long count, DirectBuffer in, int offset, int length) {
        boolean opens = (flags & RecordDescriptor.OPEN) != 0;
        MultiplexedStream stream = opens ? multiplexer.accept(id, count) : multiplexer.find(id);
        if (stream == null) {
            return;
        }
        if (flags == RecordDescriptor.RUN) {
            stream.onRun(in, offset, length);
            return;
        } else if (flags == RecordDescriptor.ARRIVED) {
            stream.onArrived(count);
        } else if (flags == RecordDescriptor.FORECAST) {
            stream.onForecast(count);
        } else if (!opens && count != 0) {
            stream.onRequest(count);
        }
        if ((flags & RecordDescriptor.MESSAGE) != 0) {
            stream.onMessage(in, offset, length);
        }
        if ((flags & RecordDescriptor.END) != 0) {
            stream.onEnd(null);
        } else if (flags == RecordDescriptor.FAILED) {
            stream.onEnd(Codecs.bytes().decode(in, offset, length));
        } else if (flags == RecordDescriptor.RESET) {
            stream.onReset(Codecs.bytes().decode(in, offset, length));
        } else if (flags == RecordDescriptor.CANCEL) {
            stream.onCancel();
        } else if (isLarge) {
            stream.noteArrivalOnLarge();
        }
    }

    /** A stream's last records may be on either carrier, so what is left open is lost only when both have ended. */
    private void onCarrierEnd(boolean isLarge, @Nullable Throwable failure) {
        if (!isLarge) {
            smallHasEnded = true;
            hasGap = barrierLead < 0;
            large.onDemand();
        }
        if (++endedCarriers == Carriers.COUNT) {
            multiplexer.lose(
                    failure != null
                            ? failure
                            : new ConnectionLostException(
                                    "the peer is closing the connection. Connect again to go on."));
        }
    }

    private final class Sink implements MessageSink {
        private final boolean isLarge;

        Sink(boolean isLarge) {
            this.isLarge = isLarge;
        }

        @Override
        public boolean isActive() {
            return true;
        }

        @Override
        public boolean hasDemand() {
            return !isLarge || barrierLead >= 0 || hasGap;
        }

        @Override
        public @Nullable Throwable onMessage(Object origin, DirectBuffer in, int offset, int length) {
            if (isBroken || (isLarge && hasGap)) {
                return null;
            }
            try {
                onRecord(isLarge, in, offset, length);
            } catch (RuntimeException | Error e) {
                isBroken = true;
                throw e;
            }
            return null;
        }

        @Override
        public void onEnd(@Nullable Throwable failure) {
            onCarrierEnd(isLarge, failure);
        }
    }
}
