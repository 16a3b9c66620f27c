package io.verbflux.perf.internal.bench.compare;

import java.math.BigDecimal;

/** What the ratio of verbflux's figure to a peer's should be. An aim is hoped for, and not required. */
record Target(Bound bound, double ratio, boolean isAim) {
    enum Bound {
        AT_MOST,
        BELOW,
        AT_LEAST
    }

    Target(Bound bound, double ratio) {
        this(bound, ratio, false);
    }

    static Target aim(double ratio) {
        return new Target(Bound.AT_LEAST, ratio, true);
    }

    static Target atMost(double ratio) {
        return new Target(Bound.AT_MOST, ratio);
    }

    static Target below(double ratio) {
        return new Target(Bound.BELOW, ratio);
    }

    static Target atLeast(double ratio) {
        return new Target(Bound.AT_LEAST, ratio);
    }

    boolean isMetBy(double measured) {
        return switch (bound) {
            case AT_MOST -> measured <= ratio;
            case BELOW -> measured < ratio;
            case AT_LEAST -> measured >= ratio;
        };
    }

    String describe() {
        String sign = switch (bound) {
            case AT_MOST -> "<= ";
            case BELOW -> "< ";
            case AT_LEAST -> ">= ";
        };
        return (isAim ? "aim " : "")
                + sign
                + BigDecimal.valueOf(ratio).stripTrailingZeros().toPlainString();
    }
}
