package io.verbflux.perf.internal.bench.compare;

import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.ImageFragmentAssembler;
import io.aeron.Publication;
import io.aeron.logbuffer.BufferClaim;
import io.aeron.logbuffer.FragmentHandler;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.agrona.BufferUtil;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** One process's two IPC streams, used by one spinning thread. */
final class AeronLink implements AutoCloseable {
    static final int REQUESTS = 1;
    static final int REPLIES = 2;

    private static final int FRAGMENTS_PER_POLL = 256;

    private final Aeron aeron;
    private final ExclusivePublication publication;
    private final io.aeron.Subscription subscription;
    private final BufferClaim claim = new BufferClaim();
    private final UnsafeBuffer staging;
    private final boolean fragmented;

    AeronLink(String directory, int outStream, int inStream, int sizeBytes) {
        aeron = Aeron.connect(new Aeron.Context().aeronDirectoryName(directory).preTouchMappedMemory(true));
        subscription = aeron.addSubscription(CommonContext.IPC_CHANNEL, inStream);
        publication = aeron.addExclusivePublication(CommonContext.IPC_CHANNEL, outStream);
        fragmented = sizeBytes > publication.maxPayloadLength();
        staging = new UnsafeBuffer(BufferUtil.allocateDirectAligned(sizeBytes, 64));
        new NumberedMessage(sizeBytes).copyTo(staging, 0);
    }

    /** Waits for the other process. Polling the image saves the subscription's loop over its images. */
    Image awaitImage(BooleanSupplier keepWaiting) {
        while (subscription.hasNoImages() || !publication.isConnected()) {
            if (!keepWaiting.getAsBoolean()) {
                throw new IllegalStateException("Aeron's other process did not connect");
            }
            LockSupport.parkNanos(1_000_000);
        }
        return subscription.imageAtIndex(0);
    }

    /** Adds reassembly only where the messages need it. */
    FragmentHandler wholeMessages(FragmentHandler handler) {
        return fragmented ? new ImageFragmentAssembler(handler) : handler;
    }

    static void poll(Image image, FragmentHandler handler) {
        if (image.poll(handler, FRAGMENTS_PER_POLL) == 0) {
            Thread.onSpinWait();
        }
    }

    void send(NumberedMessage message) {
        if (fragmented) {
            message.numberIn(staging, 0);
            offer(staging, 0, message.sizeBytes());
        } else {
            claim(message.sizeBytes());
            message.copyTo(claim.buffer(), claim.offset());
            claim.commit();
        }
    }

    void send(DirectBuffer buffer, int offset, int length) {
        if (fragmented) {
            offer(buffer, offset, length);
        } else {
            claim(length);
            claim.buffer().putBytes(claim.offset(), buffer, offset, length);
            claim.commit();
        }
    }

    @Override
    public void close() {
        aeron.close();
    }

    private void claim(int length) {
        while (mustRetry(publication.tryClaim(length, claim))) {
            Thread.onSpinWait();
        }
    }

    private void offer(DirectBuffer buffer, int offset, int length) {
        while (mustRetry(publication.offer(buffer, offset, length))) {
            Thread.onSpinWait();
        }
    }

    private static boolean mustRetry(long position) {
        if (position >= 0) {
            return false;
        }
        if (position != Publication.BACK_PRESSURED && position != Publication.ADMIN_ACTION) {
            throw new IllegalStateException("Aeron cannot send: " + Publication.errorString(position));
        }
        return true;
    }
}
