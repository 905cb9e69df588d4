/* Which characters of a name may be shown as they are, in a terminal or in a drawing. */
#ifndef TARRY_GRAPH_TEXT_PRINTABLE_H
#define TARRY_GRAPH_TEXT_PRINTABLE_H

#include "engine/base/text.h"

/* The length of the character that starts here, or 0 if this byte has to be written as a number: it
 * starts a control character, or is not UTF-8. */
static inline size_t tarry__printable_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    size_t length = tarry__character_length(at);
    bool is_control = at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
    bool is_barred_in_xml = length == 3 && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
    return is_control || is_barred_in_xml ? 0 : length;
}

#endif
