/* Reads a fuzzer's input as a series of choices. Past its end all are 0, the valid choice. */
#ifndef VF_FUZZ_INPUT_H
#define VF_FUZZ_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input {
    const uint8_t *next;
    size_t left;
};

static inline uint64_t take(struct input *input, unsigned bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes && input->left; i++, input->left--)
        value |= (uint64_t)*input->next++ << 8 * i;
    return value;
}

static inline unsigned choose(struct input *input, unsigned count)
{
    return (unsigned)take(input, 1) % count;
}

/* Seldom, or no connection would live long enough to get anywhere. */
static inline bool is_rare(struct input *input)
{
    return choose(input, 32) == 13;
}

/* Mostly small, and otherwise at one of the wire's limits or anything up to 65535. */
static inline uint16_t take_length(struct input *input)
{
    static const uint16_t LIMITS[] = {40, 41, 488, 489, 4096, 32767, 32768, 32768, 32769, 40000};
    unsigned choice = choose(input, 16);
    if (choice < 11)
        return (uint16_t)(choice * 4);
    return choice < 15 ? LIMITS[choose(input, sizeof LIMITS / sizeof *LIMITS)]
                       : (uint16_t)take(input, 2);
}

#endif
