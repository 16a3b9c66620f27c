package io.verbflux.perf.internal.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.aeron.Image;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.FragmentHandler;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.agrona.CloseHelper;
import org.agrona.IoUtil;
import org.agrona.concurrent.SleepingMillisIdleStrategy;
import org.agrona.concurrent.UnsafeBuffer;

/** Aeron's media driver, and a spinning thread that echoes or counts. */
final class AeronResponder implements AutoCloseable {
    /**
     * The driver moves the publisher's limit, half a term ahead, once a millisecond. Shorter terms would hold it back,
     * and longer ones fall out of the cache. The property is for machines where that balance differs.
     */
    private static final int TERM_BYTES = Integer.getInteger("verbflux.aeron.termBytes", 16 << 20);

    private static final int MTU_BYTES = 8192;

    private final Path directory;
    private final Thread cleanUp;
    private final MediaDriver driver;
    private final AeronLink link;
    private final Thread thread;
    private volatile boolean running = true;

    AeronResponder(Trial trial) throws IOException {
        directory = Files.createTempDirectory(Path.of("/dev/shm"), "verbflux-aeron");
        cleanUp = new Thread(() -> IoUtil.delete(directory.toFile(), true));
        Runtime.getRuntime().addShutdownHook(cleanUp);
        // One driver thread that sleeps: messages do not pass through it, and it must leave the cores to the two ends.
        driver = MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(directory())
                .dirDeleteOnStart(true)
                .dirDeleteOnShutdown(true)
                .threadingMode(ThreadingMode.SHARED)
                .sharedIdleStrategy(new SleepingMillisIdleStrategy(1))
                .termBufferSparseFile(false)
                .ipcTermBufferLength(TERM_BYTES)
                .ipcMtuLength(MTU_BYTES));
        link = new AeronLink(directory(), AeronLink.REPLIES, AeronLink.REQUESTS, trial.sizeBytes());
        FragmentHandler handler =
                link.wholeMessages(trial.echoes() ? echo() : count(new SequenceCounter(trial.scans())));
        thread = new Thread(() -> respond(handler), "aeron-responder");
        thread.start();
    }

    String directory() {
        return directory.toString();
    }

    @Override
    public void close() {
        running = false;
        try {
            thread.join();
        } catch (InterruptedException e) {
            // The thread may still use the mapped memory, so that is left to the end of the process.
            Thread.currentThread().interrupt();
            return;
        }
        CloseHelper.closeAll(link, driver);
        Runtime.getRuntime().removeShutdownHook(cleanUp);
    }

    private void respond(FragmentHandler handler) {
        Image image = link.awaitImage(() -> running);
        while (running) {
            AeronLink.poll(image, handler);
        }
    }

    private FragmentHandler echo() {
        return (buffer, offset, length, header) -> link.send(buffer, offset, length);
    }

    private FragmentHandler count(SequenceCounter counter) {
        return (buffer, offset, length, header) -> {
            if (length == 0) {
                byte[] counts = Counts.CODEC.format(counter.mark()).getBytes(UTF_8);
                link.send(new UnsafeBuffer(counts), 0, counts.length);
            } else {
                counter.count(buffer, offset, length);
            }
        };
    }
}
