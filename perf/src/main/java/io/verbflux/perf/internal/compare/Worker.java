package io.verbflux.perf.internal.compare;

import io.verbflux.perf.internal.process.Logs;
import io.verbflux.perf.internal.process.ParentLink;
import io.verbflux.perf.internal.protocol.Json;
import io.verbflux.perf.internal.text.Text;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** The program of an entrant's process. It waits for an order, carries it out and answers, one JSON line each. */
final class Worker {
    static final Json<Order> ORDERS = new Json<>(Order.class);
    static final Json<Answer> ANSWERS = new Json<>(Answer.class);

    enum Step {
        RESPOND,
        DRIVE,
        REST
    }

    record Order(Step step, Trial trial, String address) {}

    record Answer(
            String address,
            Contender.@Nullable Outcome outcome,
            @Nullable String failure) {}

    private final Contender contender;
    private AutoCloseable responder = () -> {};

    private Worker(Contender contender) {
        this.contender = contender;
    }

    public static void main(String[] args) throws InterruptedException {
        Logs.configure();
        BlockingQueue<String> orders = new LinkedBlockingQueue<>();
        ParentLink.follow(orders::add);
        Worker worker = new Worker(Entrant.valueOf(args[0]).create());
        while (true) {
            System.out.println(ANSWERS.format(worker.carryOut(ORDERS.parse(orders.take()))));
        }
    }

    private Answer carryOut(Order order) {
        try {
            return switch (order.step()) {
                case RESPOND -> {
                    Contender.Responder started = contender.respond(order.trial());
                    responder = started.resources();
                    yield new Answer(started.address(), null, null);
                }
                case DRIVE -> new Answer("", contender.drive(order.trial(), order.address()), null);
                case REST -> {
                    responder.close();
                    yield new Answer("", null, null);
                }
            };
        } catch (Exception | LinkageError e) {
            return new Answer("", null, Text.describe(e));
        }
    }
}
