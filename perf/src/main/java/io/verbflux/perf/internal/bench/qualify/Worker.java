package io.verbflux.perf.internal.bench.qualify;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbflux.core.Device;
import io.verbflux.core.Feature;
import io.verbflux.core.Provider;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.perf.internal.operator.doctor.Doctor;
import io.verbflux.perf.internal.operator.doctor.Inventory;
import io.verbflux.perf.internal.process.Logs;
import io.verbflux.perf.internal.process.ParentLink;
import io.verbflux.perf.internal.process.RuntimeSettings;
import io.verbflux.perf.internal.text.Address;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The process in which a {@link LocalHost} uses its device. Its runtime has one provider, so nothing falls back. */
public final class Worker {
    private final Plan plan;
    private final String ownHost;
    private final String peerHost;
    private final WorkerLog log = WorkerLog.install();
    private final Handlers handlers;

    // Each step has a thread of its own, and they run in turn.
    private @Nullable RdmaRuntime runtime;
    private Responder.@Nullable Bound responder;

    private Worker(Plan plan, String ownHost, String peerHost) {
        this.plan = plan;
        this.ownHost = ownHost;
        this.peerHost = peerHost;
        handlers = new Handlers()
                .on(Call.DOCTOR, nothing -> doctor())
                .on(Call.CARD, nothing -> card())
                .on(Call.SERVE, this::serve)
                .on(Call.CHECK, at -> at.check().run(nextStep(at.port())))
                .on(Call.MEASURE, job -> job.work().measure(nextStep(job.port()), job.sizeBytes(), plan.run()))
                .on(Call.LOG, nothing -> log.drain());
    }

    /** Takes the {@link Plan}, this host's address and the other's. Its first line says that it has started. */
    public static void main(String[] arguments) throws InterruptedException {
        Logs.configure();
        Worker worker = new Worker(Plan.CODEC.parse(arguments[0]), arguments[1], arguments[2]);
        BlockingQueue<String> lines = new LinkedBlockingQueue<>();
        ParentLink.follow(lines::add);
        PrintWriter out = new PrintWriter(System.out, true, UTF_8);
        out.println(Handlers.DONE);
        while (!out.checkError()) {
            out.println(worker.answerInTime(lines.take()));
        }
    }

    private String answerInTime(String line) throws InterruptedException {
        FutureTask<String> answer = new FutureTask<>(() -> handlers.answer(line));
        Thread thread = new Thread(answer, "verbflux-qualify-step");
        thread.setDaemon(true);
        thread.start();
        try {
            return answer.get(plan.stepLimit().toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            return Handlers.FAILED + Text.describe(e);
        } catch (TimeoutException e) {
            log.addStacks();
            return Handlers.FAILED + "it hung: there was no result within "
                    + plan.stepLimit().toSeconds() + " s. On a slow host, raise --timeout";
        }
    }

    private RdmaRuntime runtime() {
        if (runtime == null) {
            runtime = new RuntimeSettings(plan.provider(), plan.idle(), 1).build();
        }
        return runtime;
    }

    /** Stops what this host served in the last step, which could otherwise answer this host's own multicast. */
    private Target nextStep(int port) {
        if (responder != null) {
            responder.stop().block();
            responder = null;
        }
        log.drain();
        return new Target(runtime(), ownHost, new Address(peerHost, port));
    }

    private int serve(Responder kind) {
        responder = kind.bind(nextStep(0).runtime(), ownHost);
        return responder.port();
    }

    private static String doctor() {
        StringWriter text = new StringWriter();
        Doctor.examine(null, null).print(new PrintWriter(text), false);
        return text.toString();
    }

    private Call.Card card() throws UnknownHostException {
        InetAddress address = InetAddress.getByName(ownHost);
        List<Device> devices = runtime().devices();
        Device device = devices.stream()
                .filter(candidate -> candidate.provider() == plan.provider())
                .filter(candidate -> plan.provider() == Provider.EMBEDDED
                        || candidate.addresses().contains(address))
                .findFirst()
                .orElseThrow(
                        () -> new IllegalStateException(
                                ownHost + " is not the address of an RDMA device. Connect to"
                                        + " one that 'verbflux devices' lists, and see that the route to it leaves through a card"));
        List<Feature> features =
                Stream.of(Feature.values()).filter(device::supports).toList();
        Device.Limits limits = device.limits();
        Map<String, String> details = new LinkedHashMap<>();
        details.put("device", device.name());
        details.put("features", features.stream().map(Text::name).collect(Collectors.joining(", ")));
        details.put(
                "limits",
                "initiator depth " + limits.maxInitiatorDepth() + ", responder resources "
                        + limits.maxResponderResources() + ", " + limits.maxQueuePairs() + " queue pairs, transfers of "
                        + Sizes.format(limits.maxTransferBytes()));
        details.put("libraries", Inventory.loadedLibraries());
        return new Call.Card(device.name(), Inventory.isSoftware(device.name()), features, details);
    }
}
