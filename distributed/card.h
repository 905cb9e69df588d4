/* Cards: what each rank tells the others of its call before any result is stored. All see the same
 * cards, and so come to the same verdict. */
#ifndef TARRY_DISTRIBUTED_CARD_H
#define TARRY_DISTRIBUTED_CARD_H

#include "distributed/errors.h"

/* It is sent as bytes. */
typedef struct {
    uint64_t hash; /* of all that the ranks must agree on */
    int32_t rank;
    uint16_t code;   /* a tarry_code; unless it is TARRY_OK, `text` is the rank's failure */
    uint16_t leaves; /* not 0 on a rank's last card */
    char text[368];  /* the call, for messages; a long one is cut short */
} tarry__card;

/* Adds to the hash. */
void tarry__card_mix(tarry__card *card, const void *bytes, size_t size);
void tarry__card_mix_number(tarry__card *card, int64_t number);
void tarry__card_mix_type(tarry__card *card, const tarry_array *array);

/* Adds to the text. */
__attribute__((format(printf, 2, 3))) void tarry__card_say(tarry__card *card, const char *format,
                                                           ...);

/* Adds the dtype, and the array's shape, to the text. */
void tarry__card_say_type(tarry__card *card, tarry_dtype dtype, const tarry_array *array);

void tarry__card_fail(tarry__card *card, const tarry_error *error);

/* NULL if the data may move. `has_left` tells whether that is because some rank has left. */
tarry_error *tarry__cards_judge(const tarry__card *cards, size_t count, bool *has_left);

#endif
