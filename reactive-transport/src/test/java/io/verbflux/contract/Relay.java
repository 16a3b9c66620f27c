package io.verbflux.contract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.verbflux.BoundServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import reactor.core.Disposable;

/** Stands between one client and a server of the embedded device on loopback, and edits their bytes in passing. An edit
 * may move the limit too. */
public final class Relay implements Disposable {
    private final ServerSocket listener;
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Void> relaying;

    public Relay(BoundServer server, Consumer<ByteBuffer> toServer, Consumer<ByteBuffer> toClient) throws IOException {
        listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        relaying = Await.onThread(() -> {
            try (Socket client = listener.accept();
                    Socket upstream = new Socket(InetAddress.getLoopbackAddress(), server.port())) {
                sockets.addAll(List.of(client, upstream));
                CompletableFuture<Void> back = Await.onThread(() -> copy(upstream, client, toClient));
                copy(client, upstream, toServer);
                back.join();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    /** An edit that sets the byte at {@code distance} from the start of {@code marker}, wherever that shows. */
    public static Consumer<ByteBuffer> setting(String marker, int distance, int value) {
        return chunk -> {
            int at = text(chunk).lastIndexOf(marker);
            if (at >= 0) {
                chunk.put(at + distance, (byte) value);
            }
        };
    }

    /** One character for each byte, to search in. */
    public static String text(ByteBuffer chunk) {
        return ISO_8859_1.decode(chunk.duplicate()).toString();
    }

    public int port() {
        return listener.getLocalPort();
    }

    @Override
    public void dispose() {
        try {
            listener.close();
            for (Socket socket : sockets) {
                socket.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Await.result(relaying);
    }

    private static void copy(Socket from, Socket to, Consumer<ByteBuffer> edit) {
        byte[] chunk = new byte[64 << 10];
        try (OutputStream out = to.getOutputStream()) {
            to.setTcpNoDelay(true);
            InputStream in = from.getInputStream();
            for (int length = in.read(chunk); length >= 0; length = in.read(chunk)) {
                ByteBuffer edited = ByteBuffer.wrap(chunk, 0, length);
                edit.accept(edited);
                out.write(chunk, 0, edited.limit());
            }
        } catch (IOException ended) {
            // A reset, or the close of the other direction, ends this direction too.
        }
    }
}
