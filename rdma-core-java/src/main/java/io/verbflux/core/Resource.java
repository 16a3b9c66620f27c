package io.verbflux.core;

import java.util.Map;
import java.util.OptionalLong;

/** A verbs object that a runtime holds. Any thread may call, also after it is gone. Only verbflux implements it. */
public interface Resource {
    /** Unique in the runtime, and never reused. */
    long id();

    /** What kind of object it is. */
    Kind kind();

    /** The id of the resource that it was made from, if any. */
    OptionalLong parentId();

    /**
     * The id that {@code rdma resource show} prints for it, such as {@code pdn} or {@code lqpn}. The first call asks the
     * kernel, so it may block briefly. It is empty where the kernel has none: on the embedded device, for memory windows and
     * XRC domains, and for an id that is neither listening nor connecting.
     */
    OptionalLong kernelId();

    /** A snapshot of its properties, such as {@code device} or {@code qp_num}. */
    Map<String, String> attributes();

    /** The label, or the empty string. */
    String label();

    /** Sets a label of your own, to recognise the resource by. */
    void label(String label);

    /** The kinds of resource. Later releases may add some. */
    enum Kind {
        /** A protection domain. */
        PROTECTION_DOMAIN,
        /** A completion queue. */
        COMPLETION_QUEUE,
        /** Memory that is registered with a protection domain. */
        REGISTRATION,
        /** A memory window. */
        WINDOW,
        /** A shared receive queue. */
        SHARED_RECEIVE_QUEUE,
        /** An XRC domain. */
        XRC_DOMAIN,
        /** A queue pair. */
        QUEUE_PAIR,
        /** An id of the connection manager: a listener, or one end of a connection. */
        CM_ID,
        /** An address handle: the way to a peer or a group, for datagrams. */
        ADDRESS_HANDLE
    }
}
