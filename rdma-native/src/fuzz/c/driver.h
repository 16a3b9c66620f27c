/*
 * Runs the embedded device without its thread and on a clock that only the input moves, so that an
 * input does the same each time.
 */
#ifndef VF_FUZZ_DRIVER_H
#define VF_FUZZ_DRIVER_H

#include "input.h"
#include "support/requests.h"

/* Each target defines this. What it makes with the test support is released after it. */
void fuzz(struct input *input);

/* Lets the time pass, and then does one round of the device thread's loop. */
void driver_step(unsigned elapsed_ms);

/* Closes the descriptor when the input ends. */
int driver_own(int fd);

#endif
