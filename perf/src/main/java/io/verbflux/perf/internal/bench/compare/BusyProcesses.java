package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.client.ServiceClient;
import io.verbflux.perf.internal.process.ChildJvm;
import io.verbflux.perf.internal.process.ParentLink;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.agrona.CloseHelper;

/** Processes that each keep one core busy when told to, and otherwise sleep. They end with this process. */
final class BusyProcesses implements AutoCloseable {
    static final BusyProcesses NONE = new BusyProcesses();

    private final List<ChildJvm> processes = new ArrayList<>();

    private BusyProcesses() {}

    BusyProcesses(Conditions conditions) throws IOException {
        ChildJvm.Launch launch = new ChildJvm.Launch(List.of(), List.of(), BusyProcesses.class.getName(), List.of());
        try {
            for (int i = 0; i < conditions.busyProcesses(); i++) {
                processes.add(
                        ChildJvm.start("a busy process", conditions.cores().launcher(Cores.DRIVER), launch));
            }
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    /** Returns once all of them have obeyed. */
    void setBusy(boolean busy) throws IOException, InterruptedException {
        for (ChildJvm process : processes) {
            process.writeLine(Boolean.toString(busy));
        }
        for (ChildJvm process : processes) {
            process.readLine(ServiceClient.TIMEOUT);
        }
    }

    @Override
    public void close() {
        CloseHelper.closeAll(processes);
    }

    public static void main(String[] args) throws InterruptedException {
        BlockingQueue<String> commands = new LinkedBlockingQueue<>();
        ParentLink.follow(commands::add);
        while (true) {
            boolean busy = Boolean.parseBoolean(commands.take());
            System.out.println(busy);
            while (busy && commands.isEmpty()) {
                // No onSpinWait: a hypervisor takes that as a reason to give the core away.
            }
        }
    }
}
