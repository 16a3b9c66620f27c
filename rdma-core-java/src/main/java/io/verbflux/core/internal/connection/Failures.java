package io.verbflux.core.internal.connection;

import io.verbflux.core.ConnectFailedException;
import io.verbflux.core.ConnectFailedException.Reason;
import io.verbflux.core.RdmaException;
import io.verbflux.core.Wire;
import io.verbflux.core.internal.jni.CompletionDescriptor;
import io.verbflux.core.internal.jni.NativeOs;
import io.verbflux.core.internal.os.Errors;
import io.verbflux.core.internal.os.LocalLinks;
import io.verbflux.core.internal.protocol.HandshakeDescriptor;
import io.verbflux.core.internal.verbs.VerbsDevice;
import io.verbflux.core.internal.verbs.cm.CmEvent;
import io.verbflux.core.internal.verbs.queue.QueuePair;
import java.net.InetSocketAddress;

/** Turns completion statuses, connection manager events and errno values into error messages. */
final class Failures {
    static final String PEER_GONE = "the peer disconnected without a graceful end, or died";

    private static final String DEVICE_REMOVED = "its device was removed";
    private static final int REJECT_NO_RESOURCES = 3;
    private static final int REJECT_NO_LISTENER = 8;
    private static final int REJECT_BY_APPLICATION = 28;

    private Failures() {}

    static String ofCompletion(int status, VerbsDevice device) {
        return switch (status) {
            case CompletionDescriptor.STATUS_FLUSHED ->
                device.flushesOnDisconnect() ? PEER_GONE : QueuePair.FAILED_HERE;
            case CompletionDescriptor.STATUS_RETRIES_EXCEEDED ->
                "the peer's device stopped answering. The peer is gone, or the link is down";
            case CompletionDescriptor.STATUS_RNR_RETRIES_EXCEEDED -> "the peer had no buffer for a credit that it gave";
            case CompletionDescriptor.STATUS_LOCAL_LENGTH_ERROR -> "the peer sent a frame longer than a buffer";
            case CompletionDescriptor.STATUS_LOCAL_OPERATION_ERROR -> QueuePair.FAILED_HERE;
            case CompletionDescriptor.STATUS_LOCAL_PROTECTION_ERROR ->
                "this end's memory for a transfer is gone, as when its mapped file was truncated. Map and register it again";
            case CompletionDescriptor.STATUS_LOCAL_ACCESS_ERROR ->
                "the peer sent a WRITE with immediate data, which is no message. Have it WRITE and then SEND";
            case CompletionDescriptor.STATUS_REMOTE_INVALID_REQUEST -> "the peer's device rejected a request";
            case CompletionDescriptor.STATUS_REMOTE_ACCESS_ERROR -> "the peer's device refused access to its memory";
            default -> "a request failed with ibv_wc_status " + status;
        };
    }

    /** The same, with a peer that keeps to no credits and no agreed length. */
    static String ofRawCompletion(int status, VerbsDevice device) {
        return switch (status) {
            case CompletionDescriptor.STATUS_RNR_RETRIES_EXCEEDED ->
                "the peer had no receive buffer posted, and its rnr_retry_count allowed no more waiting."
                        + " Send only what it expects, or have it ask for 7";
            case CompletionDescriptor.STATUS_LOCAL_LENGTH_ERROR ->
                "the peer sent a message longer than a buffer. Raise the bytes of receiveBuffers";
            case CompletionDescriptor.STATUS_REMOTE_INVALID_REQUEST ->
                "a device rejected a request, as it does a message longer than a buffer of the receiver's."
                        + " Check receiveBuffers, and the peer's own sizes";
            default -> ofCompletion(status, device);
        };
    }

    /** For an event that ends an established connection. */
    static String ofEvent(CmEvent event) {
        return switch (event.type()) {
            case DISCONNECTED -> PEER_GONE;
            case DEVICE_REMOVAL -> DEVICE_REMOVED;
            default ->
                Errors.isShortage(-event.status())
                        ? "this end ran out of resources: " + NativeOs.describe(-event.status())
                        : "the connection manager reported " + event.type() + " with status " + event.status();
        };
    }

    /** For a connection whose device gave up, or whose peer fell silent. Names this host's own link if that is down. */
    static String ofLostContact(String why, InetSocketAddress local, Wire wire) {
        return wire == Wire.SHARED_MEMORY || why.equals(DEVICE_REMOVED)
                ? why
                : LocalLinks.faultAt(local.getAddress()).orElse(why);
    }

    /** Whether the id can no longer carry, or become, a connection. */
    static boolean isFatal(CmEvent event) {
        return switch (event.type()) {
            case ADDR_ERROR, ROUTE_ERROR, CONNECT_ERROR, UNREACHABLE, REJECTED, DISCONNECTED, DEVICE_REMOVAL -> true;
            default -> false;
        };
    }

    /** For a fatal event before the connection was established. */
    static RdmaException ofConnect(CmEvent event, boolean raw) {
        int status = event.status();
        if (event.type() == CmEvent.Type.REJECTED && status == REJECT_NO_RESOURCES) {
            return new ConnectFailedException(
                    Reason.OVERLOADED, "the server's device is out of memory, or has too many requests. Try later.");
        }
        if (event.type() == CmEvent.Type.REJECTED) {
            // iWARP gives an errno for both kinds of reject; only an application's has private data.
            return status == REJECT_BY_APPLICATION || (status != REJECT_NO_LISTENER && hasData(event))
                    ? ofRefusal(event.privateData(), raw)
                    : status == REJECT_NO_LISTENER || status < 0
                            ? ofErrno(NativeOs.ECONNREFUSED)
                            : new ConnectFailedException(Reason.UNREACHABLE, "rejected with status " + status + ".");
        }
        return status < 0 ? ofErrno(-status) : new ConnectFailedException(Reason.UNREACHABLE, ofEvent(event) + ".");
    }

    private static ConnectFailedException ofRefusal(byte[] privateData, boolean raw) {
        return raw && !HandshakeDescriptor.hasMagic(privateData)
                ? new ConnectFailedException(Reason.REFUSED, "the server refused. Check the privateData it expects.")
                : HandshakeDescriptor.decodeRefusal(privateData);
    }

    private static boolean hasData(CmEvent event) {
        byte[] data = event.privateData();
        return data.length > 0 && data[0] != 0;
    }

    static RdmaException ofErrno(int errno) {
        if (Errors.isShortage(errno)) {
            return Errors.of(errno, "connect");
        }
        return switch (errno) {
            case NativeOs.ENETDOWN, NativeOs.ENETUNREACH ->
                new ConnectFailedException(
                        Reason.UNREACHABLE,
                        "this host has no route there. Check the address, `ip route` and `ip link`.");
            case NativeOs.EADDRINUSE ->
                new ConnectFailedException(
                        Reason.UNREACHABLE, "the port of the localAddress is in use. Choose another, or 0 for any.");
            case NativeOs.ECONNREFUSED ->
                new ConnectFailedException(
                        Reason.NO_LISTENER,
                        "nothing listens there. Start the server, and check its host, port and provider.");
            case NativeOs.EPROTO ->
                new ConnectFailedException(
                        Reason.INCOMPATIBLE, "what listens there does not speak verbflux. Check the host and port.");
            case NativeOs.EPROTONOSUPPORT ->
                new ConnectFailedException(
                        Reason.INCOMPATIBLE,
                        "the peer speaks another wire version. Upgrade verbflux on the older end.");
            case NativeOs.ETIMEDOUT ->
                new ConnectFailedException(Reason.TIMED_OUT, "nothing answered. Check the address and firewalls.");
            case NativeOs.ENODEV ->
                new ConnectFailedException(
                        Reason.UNREACHABLE,
                        "no RDMA device has a route there. Use an address of the card, not a loopback one.");
            default ->
                new ConnectFailedException(
                        Reason.UNREACHABLE, NativeOs.describe(errno) + ". Check the address and the route to it.");
        };
    }
}
