package io.verbflux.perf.internal.compare;

import static java.util.Objects.requireNonNull;

import io.verbflux.perf.internal.bench.BenchClient;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.text.Text;
import java.io.IOException;
import org.agrona.CloseHelper;

/** An entrant's two processes, which stay alive between its turns. */
final class Team implements AutoCloseable {
    private final String name;
    private final ChildJvm responder;
    private final ChildJvm driver;

    Team(Entrant entrant) throws IOException {
        name = Text.name(entrant);
        responder = ChildJvm.start(name + "'s responder", entrant.launch());
        driver = ChildJvm.start(name + "'s driver", entrant.launch());
    }

    Contender.Outcome run(Trial trial) throws IOException, InterruptedException {
        String address = order(responder, Worker.Step.RESPOND, trial, "").address();
        Contender.Outcome outcome =
                order(driver, Worker.Step.DRIVE, trial, address).outcome();
        order(responder, Worker.Step.REST, trial, address);
        return requireNonNull(outcome);
    }

    @Override
    public void close() {
        CloseHelper.closeAll(driver, responder);
    }

    private Worker.Answer order(ChildJvm worker, Worker.Step step, Trial trial, String address)
            throws IOException, InterruptedException {
        worker.writeLine(Worker.ORDERS.format(new Worker.Order(step, trial, address)));
        Worker.Answer answer = Worker.ANSWERS.parse(
                worker.readLine(BenchClient.PATIENCE.plusNanos(trial.warmUpNs() + trial.durationNs())));
        if (answer.failure() != null) {
            throw new IOException(name + " failed: " + answer.failure());
        }
        return answer;
    }
}
