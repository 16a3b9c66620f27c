/** The fair merge of many connections' lanes into one subscriber. */
@NullMarked
package io.verbflux.core.internal.inbox;

import org.jspecify.annotations.NullMarked;
