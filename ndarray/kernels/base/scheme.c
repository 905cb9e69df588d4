/* The table of schemes. */
#include "ndarray/kernels/base/scheme.h"

const tarry__scheme_facts tarry__schemes[TARRY__SCHEME_COUNT] = {
    [TARRY_SCHEME_INT8] = {"int8", .span = 32},
    [TARRY_SCHEME_INT4] = {"int4", .span = 32, .is_narrow = true, .bias = 8},
    [TARRY_SCHEME_Q8_0] = {"q8_0", 32, 34, .span = 32},
    [TARRY_SCHEME_Q4_0] = {"q4_0", 32, 18, .span = 32, .is_narrow = true, .bias = 8},
    [TARRY_SCHEME_Q4_1] = {"q4_1", 32, 20, .span = 32, .has_offsets = true, .is_narrow = true},
    [TARRY_SCHEME_Q5_0] = {"q5_0", 32, 22, .span = 32},
    [TARRY_SCHEME_Q5_1] = {"q5_1", 32, 24, .span = 32, .has_offsets = true},
    [TARRY_SCHEME_Q2_K] = {"q2_k", 256, 84, .span = 16, .has_offsets = true, .is_narrow = true},
    [TARRY_SCHEME_Q3_K] = {"q3_k", 256, 110, .span = 16, .is_narrow = true, .bias = 4},
    [TARRY_SCHEME_Q4_K] = {"q4_k", 256, 144, .span = 32, .has_offsets = true, .is_narrow = true},
    [TARRY_SCHEME_Q5_K] = {"q5_k", 256, 176, .span = 32, .has_offsets = true},
    [TARRY_SCHEME_Q6_K] = {"q6_k", 256, 210, .span = 16},
    [TARRY_SCHEME_IQ4_NL] = {"iq4_nl", 32, 18, .span = 32},
    [TARRY_SCHEME_IQ4_XS] = {"iq4_xs", 256, 136, .span = 32},
    [TARRY_SCHEME_MXFP4] = {"mxfp4", 32, 17, .span = 32},
};

const char *tarry_scheme_name(tarry_scheme scheme) {
    return (size_t)scheme < TARRY__SCHEME_COUNT ? tarry__schemes[scheme].name : NULL;
}

int64_t tarry_scheme_group_size(tarry_scheme scheme, int64_t bytes) {
    if (!tarry_scheme_name(scheme) || bytes <= TARRY__SCALE_BYTES)
        return 0;
    const tarry__scheme_facts *facts = &tarry__schemes[scheme];
    if (facts->group_size)
        return bytes == facts->group_bytes ? facts->group_size : 0;
    if (bytes > tarry__group_bytes(scheme, TARRY__LARGEST_GROUP))
        return 0;
    const int64_t size = (bytes - TARRY__SCALE_BYTES) * (scheme == TARRY_SCHEME_INT4 ? 2 : 1);
    return size % facts->span == 0 ? size : 0;
}
