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

/** The program of an entrant's process. It waits for an order, carries it out and answers, one JSON line each. */
final class Worker {
    static final Json<Order> ORDERS = new Json<>(Order.class);
    static final Json<Answer> ANSWERS = new Json<>(Answer.class);

    enum Step {
        /** Answers with an address. */
        RESPOND,
        /** Answers with the medium. */
        CONNECT,
        RUN,
        REST
    }

    record Order(Step step, Trial trial, String address, long durationNs) {}

    record Answer(
            String text,
            @Nullable Measurement measurement,
            @Nullable String failure) {}

    private final Entrant entrant;
    private AutoCloseable resources = () -> {};
    private @Nullable Workload workload;

    private Worker(Entrant entrant) {
        this.entrant = entrant;
    }

    public static void main(String[] args) throws InterruptedException {
        Logs.configure();
        BlockingQueue<String> orders = new LinkedBlockingQueue<>();
        ParentLink.follow(orders::add);
        Worker worker = new Worker(Entrant.valueOf(args[0]));
        while (true) {
            System.out.println(ANSWERS.format(worker.carryOut(ORDERS.parse(orders.take()))));
        }
    }

    private Answer carryOut(Order order) {
        try {
            return switch (order.step()) {
                case RESPOND -> {
                    Contender.Responder responder = entrant.create().respond(order.trial());
                    resources = responder.resources();
                    yield new Answer(responder.address(), null, null);
                }
                case CONNECT -> {
                    Contender.Driver driver = entrant.create().connect(order.trial(), order.address());
                    resources = driver.resources();
                    workload = driver.workload();
                    yield new Answer(driver.medium(), null, null);
                }
                case RUN -> new Answer("", requireNonNull(workload).run(Duration.ofNanos(order.durationNs())), null);
                case REST -> {
                    workload = null;
                    resources.close();
                    yield new Answer("", null, null);
                }
            };
        } catch (Exception | LinkageError e) {
            return new Answer("", null, Text.describe(e));
        }
    }
}
