package io.verbflux.perf.internal.operator.serve;

import io.verbflux.BoundServer;
import io.verbflux.RdmaConnection;
import io.verbflux.RdmaServer;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import io.verbflux.core.Encoder;
import io.verbflux.core.RdmaRuntime;
import io.verbflux.core.RemoteRegion;
import io.verbflux.core.Tls;
import io.verbflux.perf.internal.process.ProcessUsage;
import io.verbflux.perf.internal.protocol.Counts;
import io.verbflux.perf.internal.protocol.Footprint;
import io.verbflux.perf.internal.protocol.MessageView;
import io.verbflux.perf.internal.protocol.Progress;
import io.verbflux.perf.internal.protocol.Reply;
import io.verbflux.perf.internal.protocol.Request;
import io.verbflux.perf.internal.protocol.SequenceCounter;
import io.verbflux.perf.internal.protocol.Service;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Gives each connection the {@link Service} that it asks for. */
public final class ServiceServer {
    private static final System.Logger LOG = System.getLogger(ServiceServer.class.getName());

    /** A client that leaves more answers than this unread loses its connection. */
    static final int MAX_UNREAD_ANSWERS = 64;

    private final RdmaRuntime runtime;
    private final InboxCounter inbox = new InboxCounter();
    private final Regions regions;

    private ServiceServer(RdmaRuntime runtime, long maxRegionBytes) {
        this.regions = new Regions(runtime, maxRegionBytes);
        this.runtime = runtime;
    }

    /** Starts a server that grants its clients at most {@code maxRegionBytes} at a time. */
    public static BoundServer bind(RdmaRuntime runtime, Address address, long maxRegionBytes) {
        return bind(runtime, address, maxRegionBytes, null);
    }

    /** The same, with TLS unless that is null. */
    public static BoundServer bind(RdmaRuntime runtime, Address address, long maxRegionBytes, @Nullable Tls tls) {
        ServiceServer services = new ServiceServer(runtime, maxRegionBytes);
        BoundServer server = (tls == null
                        ? RdmaServer.create()
                        : RdmaServer.create().secure(tls).allowUnscopedGrants())
                .runOn(runtime)
                .host(address.host())
                .port(address.port())
                .inbox(Service.INBOX)
                .handle(services::handle)
                .bindNow();
        server.receive(Service.INBOX, new MessageView())
                .subscribe(services.inbox::onMessage, e -> LOG.log(System.Logger.Level.INFO, "the inbox ended", e));
        return server;
    }

    private Mono<Void> handle(RdmaConnection connection) {
        return connection
                .receive(Request.CODEC)
                .next()
                .flatMap(request -> serve(connection, request))
                .onErrorResume(
                        RefusedRequest.class, e -> connection.send(Mono.just(new Reply(e.getMessage())), Reply.CODEC))
                .onErrorComplete(ConnectionLostException.class);
    }

    private Mono<Void> serve(RdmaConnection connection, Request request) {
        Service service = request.service();
        if (service == null) {
            throw new RefusedRequest(
                    "it offers only " + List.of(Service.values()) + ": run the same version on both sides");
        }
        return switch (service) {
            case ECHO -> {
                MessageView view = new MessageView();
                yield accept(connection, connection.receive(view), view);
            }
            case COUNT, SCAN ->
                accept(
                        connection,
                        count(connection, new SequenceCounter(service == Service.SCAN), Long.MAX_VALUE),
                        Counts.CODEC);
            case STALL -> accept(connection, stall(connection, request.amount()), Counts.CODEC);
            case COUNT_INBOX ->
                Mono.using(
                        () -> inbox.open(connection),
                        session -> accept(connection, session.answers(), Counts.CODEC),
                        inbox::close);
            case PACED -> accept(connection, PacedConsumer.consume(connection, request.amount()), Progress.CODEC);
            case REGION ->
                regions.grant(
                        connection,
                        request.amount(),
                        remote -> accept(connection, Mono.just(remote), RemoteRegion.codec()));
            case CPU_TIME -> accept(connection, answerMarks(connection, ProcessUsage::cpuTimeNs), Codecs.int64());
            case FOOTPRINT -> accept(connection, answerMarks(connection, this::footprint), Footprint.CODEC);
        };
    }

    private static <T> Mono<Void> accept(RdmaConnection connection, Publisher<T> answers, Encoder<T> encoder) {
        return connection.send(Mono.just(Reply.ACCEPTED), Reply.CODEC).then(connection.send(answers, encoder));
    }

    /** Subscribes directly, so that no operator stands between the library and the count. */
    @SuppressWarnings("deprecation") // the one way to give a lambda subscriber bounded demand
    private static Flux<Counts> count(RdmaConnection connection, SequenceCounter counter, long demand) {
        return Flux.<Counts>create(answers -> answers.onDispose(connection
                        .receive(new MessageView())
                        .subscribe(
                                message -> {
                                    if (message.isMark()) {
                                        answers.next(counter.mark());
                                    } else {
                                        message.countIn(counter);
                                    }
                                },
                                answers::error,
                                answers::complete,
                                subscription -> subscription.request(demand))))
                .onBackpressureBuffer(MAX_UNREAD_ANSWERS);
    }

    /** The same subscriber as a healthy connection's, as a server has one handler for both. It ends with the connection. */
    private static Flux<Counts> stall(RdmaConnection connection, long messages) {
        if (messages < 1) {
            throw new RefusedRequest("a subscriber takes at least 1 message before it stalls, not " + messages);
        }
        return count(connection, new SequenceCounter(), messages).takeUntilOther(connection.onDispose());
    }

    private static <T> Flux<T> answerMarks(RdmaConnection connection, Callable<T> blockingAnswer) {
        return connection
                .receive((in, offset, length) -> length)
                .concatMap(mark -> Mono.fromCallable(blockingAnswer).subscribeOn(Schedulers.boundedElastic()));
    }

    private Footprint footprint() throws IOException {
        long receiveBufferBytes = runtime.resources().stream()
                .mapToLong(resource -> Long.parseLong(resource.attributes().getOrDefault("buffer_bytes", "0")))
                .sum();
        return new Footprint(receiveBufferBytes, ProcessUsage.residentBytes(), ProcessUsage.peakResidentBytes());
    }
}
