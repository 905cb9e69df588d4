/* Filling in cards, and judging them. */
#include "distributed/card.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* FNV-1a, with a number added so that zeros count from the start. */
void tarry__card_mix(tarry__card *card, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        card->hash = (card->hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3) + 1;
}

void tarry__card_mix_number(tarry__card *card, int64_t number) {
    tarry__card_mix(card, &number, sizeof number);
}

void tarry__card_mix_type(tarry__card *card, const tarry_array *array) {
    tarry__card_mix_number(card, tarry_array_dtype(array));
    tarry__card_mix_number(card, (int64_t)tarry_array_ndim(array));
    tarry__card_mix(card, tarry_array_shape(array), tarry_array_ndim(array) * sizeof(int64_t));
}

void tarry__card_say(tarry__card *card, const char *format, ...) {
    const size_t length = strlen(card->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(card->text + length, sizeof card->text - length, format, arguments);
    va_end(arguments);
}

void tarry__card_say_type(tarry__card *card, tarry_dtype dtype, const tarry_array *array) {
    const size_t ndim = tarry_array_ndim(array);
    tarry__card_say(card, "%s (", tarry_dtype_name(dtype));
    for (size_t axis = 0; axis < ndim; axis++)
        tarry__card_say(card, "%s%" PRId64, axis > 0 ? ", " : "", tarry_array_shape(array)[axis]);
    tarry__card_say(card, "%s)", ndim == 1 ? "," : "");
}

void tarry__card_fail(tarry__card *card, const tarry_error *error) {
    card->code = (uint16_t)tarry_error_code(error);
    card->text[0] = '\0';
    tarry__card_say(card, "%s", tarry_error_message(error));
}

tarry_error *tarry__cards_judge(const tarry__card *cards, size_t count, bool *has_left) {
    const tarry__card *left = NULL, *failed = NULL, *odd = NULL;
    for (size_t i = count; i-- > 0;) {
        left = cards[i].leaves ? &cards[i] : left;
        failed = cards[i].code != TARRY_OK ? &cards[i] : failed;
        odd = cards[i].hash != cards->hash ? &cards[i] : odd;
    }
    *has_left = left;
    if (left)
        return tarry__comm_error(TARRY_ERR_CLOSED, "rank %d has left the communicator", left->rank);
    if (failed)
        return tarry__comm_error(failed->code, "rank %d failed: %s", failed->rank, failed->text);
    if (odd && strcmp(odd->text, cards->text) == 0)
        return tarry__comm_error(TARRY_ERR_INVALID,
                                 "ranks %d and %d have %s, but with other names, shapes or dtypes",
                                 cards->rank, odd->rank, odd->text);
    return odd ? tarry__comm_error(TARRY_ERR_INVALID, "rank %d has %s, but rank %d has %s",
                                   cards->rank, cards->text, odd->rank, odd->text)
               : NULL;
}
