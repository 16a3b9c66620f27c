#include "embedded/base/numbers.h"

enum { FIRST_SPAN = 4096 };

uint32_t emb_number_take(struct numbers *numbers)
{
    if (numbers->used >= MAX_NUMBERS / 2)
        return 0;
    if (numbers->used >= numbers->span / 2)
        numbers->span = numbers->span ? 2 * numbers->span : FIRST_SPAN;
    do {
        if (++numbers->cursor == numbers->span)
            numbers->cursor = 1;
    } while (emb_number_find(numbers, numbers->cursor));
    numbers->used++;
    return numbers->cursor;
}

void emb_number_release(struct numbers *numbers, uint32_t number)
{
    emb_number_set(numbers, number, NULL);
    numbers->used--;
}
