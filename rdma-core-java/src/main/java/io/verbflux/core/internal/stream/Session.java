package io.verbflux.core.internal.stream;

import static io.verbflux.core.internal.protocol.FrameDescriptor.ARGUMENT_OFFSET;
import static io.verbflux.core.internal.protocol.FrameDescriptor.HEADER_BYTES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ACK;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_ANNOUNCE;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_CONTROL;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_FRAGMENT;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_MESSAGES;
import static io.verbflux.core.internal.protocol.FrameDescriptor.TYPE_UPDATE;

import io.verbflux.core.internal.buffer.ArenaPool;
import io.verbflux.core.internal.buffer.BufferBudget;
import io.verbflux.core.internal.buffer.BufferPool;
import io.verbflux.core.internal.buffer.SendBudget;
import io.verbflux.core.internal.counters.Counter;
import io.verbflux.core.internal.counters.Sample;
import io.verbflux.core.internal.protocol.ConnectionState;
import io.verbflux.core.internal.protocol.ControlFrame;
import io.verbflux.core.internal.protocol.CreditPool;
import io.verbflux.core.internal.protocol.Credits;
import io.verbflux.core.internal.protocol.FrameDescriptor;
import io.verbflux.core.internal.protocol.InboxTable;
import io.verbflux.core.internal.protocol.Lifecycle;
import io.verbflux.core.internal.protocol.NegotiatedParams;
import io.verbflux.core.internal.protocol.ProtocolViolation;
import io.verbflux.core.internal.protocol.ReceiveWindow;
import io.verbflux.core.internal.protocol.StreamCredits;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection, as a state machine: frames go in through {@link #onFrame}, and come out of {@link #pump}.
 * Only the loop calls, unless a method says otherwise.
 */
public final class Session implements Protocol {
    private final Host host;
    private final Lifecycle lifecycle;
    private final NegotiatedParams params;
    private final Credits credits;
    private final FrameWriter writer;
    private final SendBudget.Account account;
    private final @Nullable ArenaPool arenas;

    /** Of stream 0, and then of each of a transport's streams. */
    private final DirectDispatcher[] dispatchers;

    /** Those that the handshake has settled. Any thread may read it. */
    private final List<SendStream> firstSendStreams;

    /** The same and, once they are made, the carriers. */
    private SendStream[] sendStreams;

    private StreamFraming[] framings;
    private ReceiveStream[] receiveStreams;
    private @Nullable SendStream smallCarrier;

    private final BufferBudget budget;
    private final BufferPool pool;
    private final Carriers carriers;
    private final SendStream ownStream;
    private final StreamCredits ownCredits;
    private final ControlFrames controlFrames;
    private final Ending ending;
    private final Watchdog heldOutput = new Watchdog();
    private int nextStream;

    /**
     * Sets up a session that has sent nothing yet.
     *
     * @param queuePools the surplus of each of this end's receive queues
     * @param inboxes on a server, the dispatchers of the streams after stream 0
     */
    public Session(
            Host host,
            Lifecycle lifecycle,
            NegotiatedParams params,
            CreditPool[] queuePools,
            BufferBudget budget,
            BufferPool pool,
            List<Dispatcher> inboxes) {
        this.host = host;
        this.lifecycle = lifecycle;
        this.params = params;
        this.budget = budget;
        this.pool = pool;
        carriers = new Carriers(params.hasCarriers(), budget, this::addCarriers);
        credits = new Credits(params, queuePools, budget.windows(), carriers::onUnknownStream);
        writer = new FrameWriter(host, credits);
        account = budget.sending().newAccount(!params.client(), host::wake);
        arenas = host.sendArenas();
        dispatchers = new DirectDispatcher[1 + params.transportStreams()];
        Arrays.setAll(dispatchers, i -> new DirectDispatcher(host));
        receiveStreams = new ReceiveStream[params.receiveStreams()];
        Arrays.setAll(receiveStreams, i -> newReceiveStream(i, dispatcherOf(i, inboxes)));
        framings = new StreamFraming[params.sendStreams()];
        sendStreams = new SendStream[params.sendStreams()];
        for (int i = 0; i < sendStreams.length; i++) {
            makeSendStream(i);
        }
        firstSendStreams = List.of(sendStreams);
        ownStream = sendStreams[0];
        ownCredits = credits.streamCredits(0);
        controlFrames = new ControlFrames(writer, params.payloadBytes(), this::onControlFrame);
        ending = new Ending(
                host,
                lifecycle,
                new ReceiveStreams(receiveStreams, params.ownInboxes()),
                new SendStreams(firstSendStreams, carriers),
                carriers,
                controlFrames,
                dispatchers[0]);
    }

    private void makeSendStream(int i) {
        OutboundMemory memory = new OutboundMemory(pool, arenas, account, params.payloadBytes());
        framings[i] = new StreamFraming(writer, credits.streamCredits(i), memory, params.payloadBytes());
        sendStreams[i] = new SendStream(host, framings[i], memory, params.payloadBytes(), params.maxMessageBytes());
    }

    private List<DuplexStream> addCarriers() {
        List<DuplexStream> added = List.of(addCarrier(), addCarrier());
        smallCarrier = added.get(0).output();
        return added;
    }

    private DuplexStream addCarrier() {
        credits.addStream();
        int out = sendStreams.length;
        framings = Arrays.copyOf(framings, out + 1);
        sendStreams = Arrays.copyOf(sendStreams, out + 1);
        makeSendStream(out);
        int in = receiveStreams.length;
        DirectDispatcher dispatcher = new DirectDispatcher(host);
        receiveStreams = Arrays.copyOf(receiveStreams, in + 1);
        receiveStreams[in] = newReceiveStream(in, dispatcher);
        ending.addCarrier(receiveStreams[in], sendStreams[out]);
        return new DuplexStream(sendStreams[out], dispatcher);
    }

    private Dispatcher dispatcherOf(int stream, List<Dispatcher> inboxes) {
        boolean isInbox = stream > 0 && stream <= params.ownInboxes();
        return isInbox ? inboxes.get(stream - 1) : dispatchers[Math.max(0, stream - params.ownInboxes())];
    }

    private ReceiveStream newReceiveStream(int stream, Dispatcher dispatcher) {
        ReceiveWindow window = credits.inWindow(stream);
        return new ReceiveStream(
                host,
                dispatcher,
                window,
                pool,
                () -> new LongMessages(
                        stream,
                        writer,
                        new InboundMemory(host, window, pool, budget, account),
                        params.maxMessageBytes()),
                params.maxMessageBytes());
    }

    @Override
    public SendStream sendStream(int stream) {
        return firstSendStreams.get(stream);
    }

    @Override
    public Carriers carriers() {
        return carriers;
    }

    @Override
    public DirectDispatcher messages() {
        return dispatchers[0];
    }

    @Override
    public List<DuplexStream> transportStreams() {
        return IntStream.range(1, dispatchers.length)
                .mapToObj(i -> new DuplexStream(sendStream(params.peerInboxes() + i), dispatchers[i]))
                .toList();
    }

    @Override
    public Ending ending() {
        return ending;
    }

    @Override
    public void hello(byte[] token) {
        lifecycle.reach(ConnectionState.ADMITTING);
        controlFrames.add(ControlFrame.HELLO, token);
        host.wake();
    }

    @Override
    public boolean welcome(InboxTable inboxTable) {
        if (lifecycle.isClosingOrDrained()) {
            return false;
        }
        lifecycle.reach(ConnectionState.OPEN);
        controlFrames.add(ControlFrame.WELCOME, inboxTable.encode());
        host.wake();
        return true;
    }

    @Override
    public boolean isHelloDone() {
        return lifecycle.hasReached(ConnectionState.ADMITTING);
    }

    private boolean isAdmitted() {
        return lifecycle.hasReached(ConnectionState.OPEN);
    }

    @Override
    public void onFrame(UnsafeBuffer frame, int offset, int length, int queueIndex) {
        int tags = credits.accept(frame, offset, queueIndex);
        int type = FrameDescriptor.typeOf(tags);
        if (type == TYPE_MESSAGES) {
            inputOf(tags).onMessages(frame, offset + HEADER_BYTES, length - HEADER_BYTES);
        } else if (type == TYPE_CONTROL) {
            controlFrames.onFrame(frame, offset, length);
        } else if (type != TYPE_ACK && type != TYPE_UPDATE) {
            onLongMessageFrame(
                    tags, frame.getInt(offset + ARGUMENT_OFFSET), frame, offset + HEADER_BYTES, length - HEADER_BYTES);
        }
    }

    private void onLongMessageFrame(int tags, int argument, UnsafeBuffer frame, int offset, int length) {
        switch (FrameDescriptor.typeOf(tags)) {
            case TYPE_ANNOUNCE -> inputOf(tags).onAnnouncements(frame, offset, length);
            case TYPE_FRAGMENT -> inputOf(tags).onFragment(argument, frame, offset, length);
            default -> framings[FrameDescriptor.grantStreamOf(tags)].onDisposition(argument, frame, offset, length);
        }
    }

    private ReceiveStream inputOf(int tags) {
        if (!isAdmitted() || ending.peerHasEnded()) {
            throw new ProtocolViolation(isAdmitted() ? "a message after its last" : "a message before admission");
        }
        return receiveStreams[FrameDescriptor.streamOf(tags)];
    }

    private void onControlFrame(ControlFrame controlFrame, byte[] body) {
        if (controlFrame == ControlFrame.HELLO && !params.client() && !isHelloDone()) {
            lifecycle.reach(ConnectionState.ADMITTING);
            host.onHello(body);
        } else if (controlFrame == ControlFrame.WELCOME && params.client() && !isAdmitted() && !ending.peerHasEnded()) {
            InboxTable inboxTable = InboxTable.decode(body, params.peer().inboxes());
            lifecycle.reach(ConnectionState.OPEN);
            host.onWelcome(inboxTable);
        } else if (controlFrame == ControlFrame.END && isAdmitted()) {
            ending.onPeerEnd(body);
        } else if (controlFrame == ControlFrame.SHUTDOWN && isAdmitted() && body.length == 1) {
            ending.onPeerShutdown(body[0]);
        } else if (controlFrame == ControlFrame.PROGRESS && isAdmitted() && body.length == 1) {
            ending.onPeerProgress(body[0]);
        } else if (controlFrame == ControlFrame.LAST_CALL && mayHearLastCall() && body.length == Long.BYTES) {
            carriers.onLastAccepted(new UnsafeBuffer(body).getLong(0));
        } else if (controlFrame == ControlFrame.TLS && !isHelloDone()) {
            host.onTls(body);
        } else if (controlFrame == ControlFrame.REVOKE && mayHearOfGrants(body)) {
            controlFrames.checkBacklog();
            host.onRevoke(body);
        } else if (controlFrame == ControlFrame.REVOKED && mayHearOfGrants(body)) {
            host.onRevoked(body);
        } else if (controlFrame == ControlFrame.CLOSE) {
            ending.onPeerClose(body);
        } else {
            throw new ProtocolViolation("a " + controlFrame + " out of turn");
        }
    }

    private boolean mayHearOfGrants(byte[] ids) {
        return isAdmitted() && params.announcesRevocations() && ids.length % Long.BYTES == 0;
    }

    private boolean mayHearLastCall() {
        return params.client()
                && isAdmitted()
                && carriers.arePossible()
                && !carriers.peerHasStopped()
                && !ending.peerHasEnded();
    }

    @Override
    public void pump() {
        for (ReceiveStream stream : receiveStreams) {
            stream.drain();
        }
        ending.dropUnwantedInput();
        if (lifecycle.hasReached(ConnectionState.DRAINED)) {
            for (int stream = 0; stream < receiveStreams.length; stream++) {
                credits.inWindow(stream).close();
            }
            account.afterPump();
            return;
        }
        credits.refresh();
        writer.setContended(!isAdmitted());
        for (ReceiveStream stream : receiveStreams) {
            stream.sendDisposition();
        }
        writer.timer.reset();
        if (controlFrames.send() && isAdmitted()) {
            stepStreams();
        }
        for (SendStream stream : sendStreams) {
            writer.timer.reset(); // a carrier's calls have their turns now, whatever time others have taken
            stream.completeSends();
        }
        ending.advance();
        if (credits.hasDues()) {
            sendGrants();
        }
        account.afterPump();
    }

    @Override
    public boolean sendShortAnswer() {
        return (ownStream.holdsLittle() || (smallCarrier != null && smallCarrier.holdsLittle()))
                && !ownCredits.owesEcho()
                && writer.flush();
    }

    @Override
    public void postOpenFrame() {
        writer.flush();
    }

    @Override
    public void sendControl(ControlFrame controlFrame, byte[] body) {
        if (!ending.hasSaidClose()) {
            controlFrames.add(controlFrame, body);
            host.wake();
        }
    }

    private void stepStreams() {
        long workBefore = writer.work();
        for (int steps = 0, idle = 0; idle < sendStreams.length; ) {
            if (steps == STEPS_PER_PUMP || writer.work() - workBefore >= FRAMES_PER_PUMP) {
                host.wake();
                return;
            }
            // A stream that waits only for a send buffer keeps its turn, or one stream could take them all.
            int stream = nextStream + idle;
            stream -= stream < sendStreams.length ? 0 : sendStreams.length;
            if (sendStreams[stream].step(idle == sendStreams.length - 1)) {
                nextStream = stream + 1;
                steps++;
                idle = 0;
            } else {
                idle++;
            }
        }
    }

    private void sendGrants() {
        writer.flush();
        int stream;
        while ((stream = credits.dueAck()) >= 0 && host.hasRoom()) {
            credits.stampAck(host.claim(), stream);
            host.post(0, HEADER_BYTES);
        }
        while ((stream = credits.dueUpdate()) >= 0 && host.hasRoom()) {
            credits.stampUpdate(host.claim(), stream);
            framings[stream].noteWindow();
            host.post(credits.streamCredits(stream).queueIndex(), HEADER_BYTES);
        }
    }

    @Override
    public boolean isBorrowing() {
        boolean hasSpareWindow = false;
        boolean hasReceiveCredits = false;
        boolean waitsForBurst = false;
        for (int stream = 0; stream < sendStreams.length; stream++) {
            StreamCredits own = credits.streamCredits(stream);
            hasSpareWindow |= own.isBorrowingWindow() && !needsWindow(stream);
            hasReceiveCredits |= own.isBorrowingReceiveCredits();
            waitsForBurst |= sendStreams[stream].waitsForBurst();
        }
        return (hasSpareWindow || (hasReceiveCredits && !waitsForBurst))
                && !lifecycle.hasReached(ConnectionState.DRAINED);
    }

    private boolean needsWindow(int stream) {
        return sendStreams[stream].waitsForBurst() || sendStreams[stream].hasBacklog();
    }

    @Override
    public void checkIdle() {
        writer.flush();
        for (int stream = 0; stream < sendStreams.length; stream++) {
            credits.checkIdle(stream, needsWindow(stream));
        }
    }

    @Override
    public int checkMidMessage() {
        int silentChecks = 0;
        for (ReceiveStream stream : receiveStreams) {
            silentChecks = Math.max(silentChecks, stream.checkMidMessage());
        }
        return silentChecks;
    }

    @Override
    public int checkHeldOutput() {
        if (account.isWaiting()) {
            host.wake(); // others may have freed enough for this end, though not for all
        }
        SendStream fullest = ownStream;
        for (SendStream stream : sendStreams) {
            fullest = stream.heldShareBytes() > fullest.heldShareBytes() ? stream : fullest;
        }
        long progress = account.wakeUps() + fullest.progress();
        return heldOutput.check(account.holdsUpOthers(), progress);
    }

    @Override
    public boolean isAtRest() {
        boolean isAtRest = !account.isWaiting();
        for (SendStream stream : sendStreams) {
            isAtRest &= !stream.hasBacklog();
        }
        for (ReceiveStream stream : receiveStreams) {
            isAtRest &= !stream.isMidMessage();
        }
        return isAtRest;
    }

    @Override
    public boolean trimIfUnused() {
        for (SendStream stream : sendStreams) {
            stream.trim();
        }
        host.trimMemory();
        return arenas != null && arenas.trim();
    }

    @Override
    public void closeReceiveQueues() {
        credits.closeReceiveQueues();
        if (arenas != null) {
            arenas.close();
        }
    }

    @Override
    public void sample(Sample sample) {
        int receiveCredits = Integer.MAX_VALUE;
        int window = Integer.MAX_VALUE;
        for (int stream = 0; stream < sendStreams.length; stream++) {
            sendStreams[stream].sample(sample);
            receiveCredits =
                    Math.min(receiveCredits, credits.streamCredits(stream).receiveCredits());
            window = Math.min(window, credits.streamCredits(stream).window());
        }
        sample.add(Counter.LINK_CREDITS, receiveCredits);
        sample.add(Counter.WINDOW, window);
        for (ReceiveStream stream : receiveStreams) {
            stream.sample(sample);
        }
    }

    @Override
    public boolean holdsMessages() {
        return !Arrays.stream(receiveStreams).allMatch(ReceiveStream::isEmpty);
    }

    @Override
    public void leaveBudget() {
        for (ReceiveStream stream : receiveStreams) {
            stream.leaveBudget();
        }
        carriers.leaveBudget();
    }
}
