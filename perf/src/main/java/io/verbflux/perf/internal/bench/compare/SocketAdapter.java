package io.verbflux.perf.internal.bench.compare;

import io.verbflux.perf.internal.bench.workload.PacedRoundTrips;
import io.verbflux.perf.internal.protocol.NumberedMessage;
import io.verbflux.perf.internal.text.Address;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.agrona.concurrent.UnsafeBuffer;

/** Blocking {@code java.net} sockets on the loopback address, without Nagle's delay. Each end has a thread that reads. */
final class SocketAdapter implements Adapter {
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();

    @Override
    public Responder respond(Trial trial) throws IOException {
        ServerSocket server = new ServerSocket(0, 1, HOST);
        new Thread(() -> echo(server, new byte[trial.sizeBytes()]), "socket-echo").start();
        return new Responder(new Address(HOST.getHostAddress(), server.getLocalPort()).toString(), server);
    }

    @Override
    public Driver connect(Trial trial, String address) throws IOException {
        Socket socket = new Socket(HOST, Address.parse(address).port());
        socket.setTcpNoDelay(true);
        InputStream in = socket.getInputStream();
        OutputStream out = socket.getOutputStream();
        NumberedMessage message = new NumberedMessage(trial.sizeBytes());
        UnsafeBuffer request = new UnsafeBuffer(new byte[trial.sizeBytes()]);
        PacedRoundTrips roundTrips = new PacedRoundTrips(trial.conditions().perSecond(), () -> {
            message.next().copyTo(request, 0);
            try {
                out.write(request.byteArray());
            } catch (IOException e) {
                throw new UncheckedIOException(e.getMessage(), e);
            }
        });
        new Thread(() -> readReplies(in, new byte[trial.sizeBytes()], roundTrips), "socket-reader").start();
        return new Driver("tcp", roundTrips, socket);
    }

    /** Serves one client, until that closes. */
    private static void echo(ServerSocket server, byte[] message) {
        try (Socket socket = server.accept()) {
            socket.setTcpNoDelay(true);
            InputStream in = socket.getInputStream();
            OutputStream out = socket.getOutputStream();
            while (read(in, message)) {
                out.write(message);
            }
        } catch (IOException e) {
            // The driver sees the connection end, and reports it.
            System.getLogger(SocketAdapter.class.getName()).log(System.Logger.Level.DEBUG, "the echo ended", e);
        }
    }

    private static void readReplies(InputStream in, byte[] reply, PacedRoundTrips roundTrips) {
        try {
            while (read(in, reply)) {
                roundTrips.onReply();
            }
            roundTrips.onClose();
        } catch (IOException e) {
            roundTrips.fail(e);
        }
    }

    private static boolean read(InputStream in, byte[] message) throws IOException {
        return in.readNBytes(message, 0, message.length) == message.length;
    }
}
