package io.verbflux.contract.raw;

import static io.verbflux.contract.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import io.verbflux.contract.Coverage;
import io.verbflux.contract.Raw;
import io.verbflux.contract.Testbed;
import io.verbflux.contract.TestbedTest;
import io.verbflux.core.Codecs;
import io.verbflux.core.ConnectionLostException;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** No verbflux peer can post a WRITE with immediate data, so the test speaks the embedded device's TCP wire itself. */
class ImmediateWriteTest {
    private static final int HANDSHAKE_BYTES = 256;
    private static final byte REQUEST = 1;
    private static final byte READY = 3;
    private static final byte QP_TYPE_RC = 2;
    private static final byte RECORD_WRITE = 2;
    private static final byte LONG_LAST_IMMEDIATE = 7;

    @TestbedTest(Coverage.ONCE)
    void aWriteWithImmediateDataIsNotTakenForAMessage(Testbed bed) throws IOException {
        Testbed.Acceptor acceptor = bed.accept(bed.server().raw(Raw.buffers(1, 8)));
        try (Socket peer = new Socket(Testbed.host(), acceptor.bound().port())) {
            peer.setSoTimeout((int) Await.LIMIT.toMillis());
            peer.getOutputStream().write(handshake(REQUEST));
            assertThat(peer.getInputStream().readNBytes(HANDSHAKE_BYTES)).hasSize(HANDSHAKE_BYTES);
            peer.getOutputStream().write(handshake(READY));
            var messages = acceptor.next().receive(Codecs.bytes());

            peer.getOutputStream()
                    .write(ByteBuffer.allocate(64)
                            .put(18, RECORD_WRITE)
                            .put(19, LONG_LAST_IMMEDIATE)
                            .array());

            assertFails(messages, ConnectionLostException.class, "a WRITE with immediate data");
        }
    }

    private static byte[] handshake(byte kind) {
        return ByteBuffer.allocate(HANDSHAKE_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put("VFLUXDEV".getBytes(StandardCharsets.US_ASCII))
                .putShort((short) 2)
                .put(kind)
                .put(QP_TYPE_RC)
                .array();
    }
}
