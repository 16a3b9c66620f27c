package io.verbflux.perf.internal.bench.demo;

import static java.util.Objects.requireNonNull;

import io.verbflux.RdmaConnection;
import io.verbflux.core.Negotiated;
import io.verbflux.core.Provider;
import io.verbflux.perf.internal.bench.workload.Measurement;
import io.verbflux.perf.internal.protocol.Progress;
import io.verbflux.perf.internal.text.Sizes;
import io.verbflux.perf.internal.text.Text;
import java.io.PrintWriter;
import java.util.Locale;

/** Prints the demo line by line: in colour on a terminal, and as plain ASCII elsewhere. */
public final class Display {
    private static final int BAR_CELLS = 16;
    private static final String BOLD = "1";
    private static final String DIM = "2";
    private static final String GREEN = "32";
    private static final String CYAN = "36";
    private static final String ROW = "%6s  %-8s %s  %s %9s%n";

    private final PrintWriter out;
    private final boolean colour;
    private final String cell;

    public Display(PrintWriter out, boolean colour) {
        this.out = out;
        this.colour = colour;
        this.cell = colour && "UTF-8".equals(System.getProperty("native.encoding")) ? "\u25a0" : "#";
    }

    void introduce(RdmaConnection connection, long consumerPid, int messageBytes) {
        Negotiated negotiated = connection.negotiated();
        heading("A Flux of " + Sizes.format(messageBytes) + " messages, from one process into another");
        fact("producer", "process " + ProcessHandle.current().pid());
        fact("consumer", "process " + consumerPid);
        fact(
                "provider",
                Text.name(negotiated.provider())
                        + (negotiated.provider() == Provider.VERBS
                                ? ", on " + Text.oneLine(connection.device().name())
                                : " (a verbs device in software)"));
        fact("wire", Text.name(negotiated.wire()));
        fact("depths", "initiator " + negotiated.initiatorDepth() + ", responder " + negotiated.responderResources());
        fact("window", negotiated.sendWindow() + " buffers of " + Sizes.format(negotiated.bufferBytes()));

        heading("The consumer changes its pace, and its demand alone drives the producer");
        out.printf(
                ROW,
                "time",
                "pace",
                paint(CYAN, String.format("%-25s", "consumer takes, a second")),
                paint(GREEN, String.format("%-25s", "producer makes, a second")),
                "in flight");
        out.flush();
    }

    void row(Demo.Sample from, Demo.Sample to) {
        Progress consumer = to.consumer();
        out.printf(
                ROW,
                String.format(Locale.ROOT, "%.1f s", consumer.elapsedNs() / 1e9),
                Text.oneLine(consumer.pace()),
                bar(
                        CYAN,
                        consumer.messages() - from.consumer().messages(),
                        consumer.elapsedNs() - from.consumer().elapsedNs()),
                bar(GREEN, to.produced() - from.produced(), to.producerNs() - from.producerNs()),
                Text.count((double) (to.produced() - consumer.messages())));
        out.flush();
    }

    void allArrived(long messages) {
        out.printf("%nAll %s messages arrived, in order.%n", Text.count((double) messages));
    }

    void measuring(int messageBytes) {
        heading("Flat out, with " + Sizes.format(messageBytes) + " messages");
    }

    void latency(Measurement measurement) {
        Measurement.Percentiles times = requireNonNull(measurement.roundTrip());
        fact(
                "latency",
                Text.time((double) times.p50Ns()) + " a round trip (median), " + Text.time((double) times.p99Ns())
                        + " at the 99th percentile");
    }

    void rate(Measurement measurement, int messageBytes) {
        double rate = measurement.messagesPerSecond();
        fact("rate", Text.count(rate) + " messages a second, " + Text.bandwidth(rate * messageBytes));
    }

    private void heading(String text) {
        out.printf("%n%s%n%n", paint(BOLD, text));
        out.flush();
    }

    private void fact(String label, String text) {
        out.printf("  %s %s%n", paint(DIM, String.format("%-9s", label)), text);
        out.flush();
    }

    private String bar(String style, long messages, long elapsedNs) {
        double perSecond = messages * 1e9 / Math.max(1, elapsedNs);
        int cells = (int) Math.min(BAR_CELLS, Math.round(perSecond * BAR_CELLS / Progress.MAX_PER_SECOND));
        return paint(style, cell.repeat(cells))
                + paint(DIM, ".".repeat(BAR_CELLS - cells))
                + String.format("%9s", Text.count(perSecond));
    }

    private String paint(String style, String text) {
        return colour ? "\u001b[" + style + "m" + text + "\u001b[0m" : text;
    }
}
