package io.verbflux.perf.internal.bench.compare;

import java.math.BigDecimal;

/** What the ratio of verbflux's figure to a peer's should be. */
record Target(Bound bound, double ratio) {
    enum Bound {
        AT_MOST,
        BELOW,
        AT_LEAST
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
        return sign + BigDecimal.valueOf(ratio).stripTrailingZeros().toPlainString();
    }
}
