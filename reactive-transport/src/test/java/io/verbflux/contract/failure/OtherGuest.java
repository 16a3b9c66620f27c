package io.verbflux.contract.failure;

import static io.verbflux.contract.Await.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbflux.contract.Await;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicReference;
import reactor.core.Disposable;

/**
 * Keeps a test in step with the same test in the other guest, over TCP on the second interface. If one fails, disposing
 * this fails the other.
 */
final class OtherGuest implements Disposable {
    private static final int PORT = 7470;

    private final Socket socket;

    OtherGuest() throws IOException {
        socket = isFirst() ? accept() : connect();
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) LIMIT.multipliedBy(2).toMillis());
    }

    /** Whether this guest, and not the other, has the lower address. */
    static boolean isFirst() {
        return System.getenv("RXE1_ADDR").compareTo(System.getenv("RXE1_PEER")) < 0;
    }

    /** Gives the other guest a word, and returns the one that it gives. */
    String swap(String word) {
        try {
            new DataOutputStream(socket.getOutputStream()).writeUTF(word);
            return new DataInputStream(socket.getInputStream()).readUTF();
        } catch (IOException e) {
            throw new UncheckedIOException("the other guest did not get as far as '" + word + "'", e);
        }
    }

    /** Returns once both guests have reached the step. */
    void meet(String step) {
        assertThat(swap(step)).as("the other guest's step").isEqualTo(step);
    }

    @Override
    public void dispose() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Socket accept() throws IOException {
        try (ServerSocket listener = new ServerSocket(PORT, 1, InetAddress.getByName(System.getenv("RXE1_ADDR")))) {
            listener.setSoTimeout((int) LIMIT.toMillis());
            return listener.accept();
        }
    }

    private static Socket connect() {
        AtomicReference<Socket> connected = new AtomicReference<>();
        Await.until("the other guest listens", () -> {
            try {
                connected.set(new Socket(System.getenv("RXE1_PEER"), PORT));
                return true;
            } catch (ConnectException notYet) {
                Await.pause(Await.QUIET);
                return false;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        return connected.get();
    }
}
