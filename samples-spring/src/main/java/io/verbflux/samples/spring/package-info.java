/** A Spring RSocket controller and its client, over RDMA. */
@NullMarked
package io.verbflux.samples.spring;

import org.jspecify.annotations.NullMarked;
