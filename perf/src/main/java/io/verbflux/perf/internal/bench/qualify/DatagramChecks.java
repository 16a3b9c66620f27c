package io.verbflux.perf.internal.bench.qualify;

import io.verbflux.DatagramEndpoint;
import io.verbflux.RdmaDatagram;
import io.verbflux.core.Codecs;
import io.verbflux.perf.internal.text.Sizes;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** The checks of datagrams, against an endpoint that sends them back. */
final class DatagramChecks {
    /** A network may lose a datagram, and a switch takes a while to learn of a group's member. */
    private static final int TRIES = 10;

    private static final Duration REPLY_LIMIT = Duration.ofSeconds(1);

    private static final List<Integer> LENGTHS = List.of(1, 4, 64, 97, 255);
    private static final int SHORTEST_WITH_SOURCE_QPN = 4;

    private DatagramChecks() {}

    static String run(Target target, Check check) throws InterruptedException {
        RdmaDatagram local = RdmaDatagram.create().runOn(target.runtime()).host(target.ownHost());
        InetSocketAddress peer = check == Check.MULTICAST
                ? new InetSocketAddress(Responder.group(target.ownHost()), 0)
                : new InetSocketAddress(
                        target.address().host(), target.address().port());
        DatagramEndpoint receiver = local.bindNow();
        DatagramEndpoint sender = receiver;
        try {
            if (check == Check.SOURCE_QPN) {
                sender = local.sourceQpn(receiver.qpn()).bindNow();
            }
            BlockingQueue<byte[]> replies = new LinkedBlockingQueue<>();
            receiver.receive(Codecs.bytes())
                    .take((LENGTHS.size() + 1L) * TRIES)
                    .subscribe(reply -> replies.add(reply.value()));
            List<Integer> lengths = Stream.concat(LENGTHS.stream(), Stream.of(sender.maxDatagramBytes()))
                    .filter(length -> check != Check.SOURCE_QPN || length >= SHORTEST_WITH_SOURCE_QPN)
                    .toList();
            for (int length : lengths) {
                roundTrip(sender, peer, MessageChecks.payload(0, length), replies);
            }
            return lengths.size() + " datagrams of " + lengths.get(0) + " B to "
                    + Sizes.format(sender.maxDatagramBytes())
                    + (check == Check.MULTICAST ? ", to " + peer.getHostString() : "")
                    + (check == Check.SOURCE_QPN ? ", answered to the other queue pair" : "");
        } finally {
            sender.dispose();
            receiver.dispose();
        }
    }

    /** The lengths rise, so a shorter reply is a late one to an earlier datagram. */
    private static void roundTrip(
            DatagramEndpoint sender, InetSocketAddress peer, byte[] datagram, BlockingQueue<byte[]> replies)
            throws InterruptedException {
        for (int i = 0; i < TRIES; i++) {
            sender.send(peer, Mono.just(datagram), Codecs.bytes()).block();
            byte[] reply;
            while ((reply = replies.poll(REPLY_LIMIT.toMillis(), TimeUnit.MILLISECONDS)) != null) {
                boolean isLate = reply.length < datagram.length && LENGTHS.contains(reply.length);
                MessageChecks.requireSame(isLate ? MessageChecks.payload(0, reply.length) : datagram, reply);
                if (!isLate) {
                    return;
                }
            }
        }
        throw new IllegalStateException(TRIES + " datagrams of " + datagram.length + " bytes to " + peer.getHostString()
                + " got no reply. Compare the MTUs of both hosts, and for a group check that the switch forwards it");
    }
}
