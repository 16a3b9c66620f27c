package io.verbflux.perf.internal.bench.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.bench.workload.Workload;
import io.verbflux.perf.internal.process.Logs;
import io.verbflux.perf.internal.process.ParentLink;
import io.verbflux.perf.internal.protocol.Json;
import io.verbflux.perf.internal.text.Text;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** The program of an implementation's process. It waits for a command, executes it and responds, one JSON line each. */
final class Worker {
    static final Json<Command> COMMANDS = new Json<>(Command.class);
    static final Json<Response> RESPONSES = new Json<>(Response.class);

    enum Step {
        /** Answers with an address. */
        RESPOND,
        /** Answers with the medium. */
        CONNECT,
        RUN,
        DISCONNECT
    }

    record Command(Step step, Trial trial, String address, long durationNs) {}

    record Response(
            String text,
            @Nullable Measurement measurement,
            @Nullable String failure) {}

    private final Implementation implementation;
    private AutoCloseable resources = () -> {};
    private @Nullable Workload workload;

    private Worker(Implementation implementation) {
        this.implementation = implementation;
    }

    public static void main(String[] args) throws InterruptedException {
        Logs.configure();
        BlockingQueue<String> commands = new LinkedBlockingQueue<>();
        ParentLink.follow(commands::add);
        Worker worker = new Worker(Implementation.valueOf(args[0]));
        while (true) {
            System.out.println(RESPONSES.format(worker.execute(COMMANDS.parse(commands.take()))));
        }
    }

    private Response execute(Command command) {
        try {
            return switch (command.step()) {
                case RESPOND -> {
                    Adapter.Responder responder = implementation.create().respond(command.trial());
                    resources = responder.resources();
                    yield new Response(responder.address(), null, null);
                }
                case CONNECT -> {
                    Adapter.Driver driver = implementation.create().connect(command.trial(), command.address());
                    resources = driver.resources();
                    workload = driver.workload();
                    yield new Response(driver.medium(), null, null);
                }
                case RUN ->
                    new Response("", requireNonNull(workload).run(Duration.ofNanos(command.durationNs())), null);
                case DISCONNECT -> {
                    workload = null;
                    resources.close();
                    if (command.trial().hasLongMessages()) {
                        // Each run has a new message in a native buffer, which only a collection frees.
                        resources = () -> {};
                        System.gc();
                    }
                    yield new Response("", null, null);
                }
            };
        } catch (Exception | LinkageError e) {
            return new Response("", null, Text.describe(e));
        }
    }
}
