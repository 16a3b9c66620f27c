package io.verbflux.rsocket;

import static io.verbflux.contract.Await.LIMIT;
import static io.verbflux.contract.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.rsocket.DuplexConnection;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.exceptions.ConnectionErrorException;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameLengthCodec;
import io.rsocket.util.DefaultPayload;
import io.verbflux.contract.ContractTest;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.ExpectedWarnings;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codecs;
import io.verbflux.core.ResourceLimitException;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;

/** Frames at and beyond a connection's {@code maxMessageBytes}. */
@ExpectedWarnings("is over this connection's limit")
class FrameLengthTest {
    private static final int MAX = 10_000;

    /** Answers with as many bytes as the request names. */
    private static final SocketAcceptor SIZED = SocketAcceptor.forRequestResponse(
            request -> Mono.just(Rig.payload(Integer.parseInt(request.getDataUtf8()))));

    @RegisterExtension
    final Rig rig = new Rig();

    @TestbedTest(Coverage.ONCE)
    void theLongestFrameOfRSocketPassesByDefault(Testbed bed) {
        RSocket client = rig.connect(bed, rig.serve(bed, Rig.ECHO));
        int overhead = FrameLengthCodec.FRAME_LENGTH_SIZE + FrameHeaderCodec.size();

        assertEchoes(client, FrameLengthCodec.FRAME_LENGTH_MASK - overhead);
    }

    @TestbedTest(Coverage.ONCE)
    void aRequestOverItsOwnEndsLimitFailsAlone(Testbed bed) {
        CloseableServer server = rig.serve(bed, Rig.ECHO);
        RSocket client = Rig.connect(
                bed,
                RSocketConnector.create(),
                rig.transport(bed.client(server.port()).maxMessageBytes(MAX)));

        assertFails(client.requestResponse(Rig.payload(MAX)), IllegalArgumentException.class, "10000", "fragment");
        assertEchoes(client, MAX - 100);
    }

    @TestbedTest(Coverage.ONCE)
    void aResponseOverItsOwnEndsLimitFailsAlone(Testbed bed) {
        RSocket client = rig.connect(
                bed,
                Rig.bind(
                        bed,
                        RSocketServer.create(SIZED),
                        rig.transport(bed.server().maxMessageBytes(MAX))));

        assertFails(
                client.requestResponse(DefaultPayload.create("20000")), RuntimeException.class, "10000", "fragment");
        Payload response = client.requestResponse(DefaultPayload.create("9000")).block(LIMIT);
        assertThat(response.data().readableBytes()).isEqualTo(9000);
    }

    @ContractTest(Coverage.ONCE)
    void fragmentsCarryAPayloadOfManyTimesTheLimit(Testbed bed) {
        CloseableServer server = Rig.bind(
                bed,
                RSocketServer.create(Rig.ECHO).fragment(MAX),
                rig.transport(bed.server().maxMessageBytes(MAX)));
        RSocket client = Rig.connect(
                bed,
                RSocketConnector.create().fragment(MAX),
                rig.transport(bed.client(server.port()).maxMessageBytes(MAX)));

        assertEchoes(client, 30 * MAX);
    }

    @ContractTest(Coverage.ONCE)
    void aRequestOverThePeersSmallerLimitFailsTheConnectionWithTheValueTheLimitAndTheFix(Testbed bed) {
        RSocket client = rig.connect(
                bed,
                Rig.bind(
                        bed,
                        RSocketServer.create(Rig.ECHO),
                        rig.transport(bed.server().maxMessageBytes(MAX))));

        assertOverTheLimit(client.requestResponse(Rig.payload(20_000)));
    }

    @TestbedTest(Coverage.ONCE)
    void aResponseOverThePeersSmallerLimitTellsThePeerWhy(Testbed bed) {
        CloseableServer server = rig.serve(bed, SIZED);
        RSocket client = Rig.connect(
                bed,
                RSocketConnector.create(),
                rig.transport(bed.client(server.port()).maxMessageBytes(MAX)));

        assertOverTheLimit(client.requestResponse(DefaultPayload.create("20000")));
    }

    @TestbedTest(Coverage.ONCE)
    void aFrameOfTheLimitPassesAndOneByteMoreIsRefusedAndReleased(Testbed bed) {
        Testbed.Acceptor acceptor = bed.accept(bed.server().maxMessageBytes(MAX));
        DuplexConnection duplex =
                bed.own(rig.transport(bed.client(acceptor.bound())).connect().block(LIMIT));

        rig.send(duplex, 0, MAX - FrameHeaderCodec.size());
        ByteBuf tooLong = rig.send(duplex, 1, MAX - FrameHeaderCodec.size() + 1);

        assertThat(tooLong.refCnt()).isZero();
        assertFails(duplex.onClose(), ResourceLimitException.class, "10001 bytes");
        assertThat(acceptor.next().receive(Codecs.bytes()).blockFirst(LIMIT)).hasSize(MAX);
    }

    private static void assertOverTheLimit(Mono<Payload> response) {
        assertFails(
                response,
                ConnectionErrorException.class,
                "20006 bytes",
                "limit of 10000",
                "maxMessageBytes",
                "fragment");
    }

    private static void assertEchoes(RSocket client, int length) {
        byte[] data = new byte[length];
        new Random(length).nextBytes(data);
        Payload response = client.requestResponse(DefaultPayload.create(data)).block(LIMIT);
        assertThat(Arrays.mismatch(ByteBufUtil.getBytes(response.data()), data))
                .as("the first byte that differs")
                .isEqualTo(-1);
    }
}
