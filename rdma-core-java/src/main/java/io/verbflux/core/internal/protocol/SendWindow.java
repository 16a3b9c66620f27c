package io.verbflux.core.internal.protocol;

/** The sender's side of one counter: a receive queue's credits or a stream's window. */
class SendWindow {
    /** What one frame can give back. */
    private static final int MAX_AVAILABLE = 0xFFFF;

    private final String name;
    private final int floor;

    private int limit;
    private int spent;
    private boolean declared;
    private boolean declaredSinceCheck;
    private boolean returnDue;

    SendWindow(String name, int floor) {
        this.name = name;
        this.floor = floor;
        this.limit = floor;
    }

    int limit() {
        return limit;
    }

    int available() {
        return limit - spent;
    }

    /** Returns whether the limit is new. */
    boolean raiseTo(int newLimit) {
        int growth = newLimit - limit;
        if (growth < 0 || growth > MAX_AVAILABLE - available()) {
            throw new ProtocolViolation("a limit that changes its " + name + " by " + growth);
        }
        limit = newLimit;
        return growth != 0;
    }

    void spend() {
        spent++;
    }

    /** Returns whether the frame that has just spent a credit should ask for more. */
    boolean declareIf(boolean backlog) {
        if (!backlog && available() > 0) {
            return false;
        }
        declared = true;
        declaredSinceCheck = true;
        returnDue = false;
        return true;
    }

    /** Whether this end has credits above the floor, or has asked for them. An idle sender gives them back. */
    boolean isBorrowing() {
        return !returnDue && (declared || available() > floor);
    }

    void checkIdle() {
        returnDue |= !declaredSinceCheck && isBorrowing();
        declaredSinceCheck = false;
    }

    boolean isReturnDue() {
        return returnDue;
    }

    /** Gives up all above the floor, and returns how much that is. */
    int giveBack() {
        int surplus = Math.max(0, available() - floor);
        spent += surplus;
        declared = false;
        returnDue = false;
        return surplus;
    }
}
