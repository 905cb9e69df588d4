/* The public calls that start and stop an explanation. */
#include <tarry/debug.h>

#include "ndarray/plan/window.h"

tarry_error *tarry_explain_start(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    tarry__explanation *explanation = tarry__explanation_create();
    if (!explanation)
        return tarry__no_memory();
    if (tarry__window_swap_explanation(engine, &explanation, &error))
        return NULL;
    tarry_error_release(tarry__explanation_end(explanation, NULL, NULL));
    return error ? error : tarry__invalid("%s: the engine is already explaining", __func__);
}

tarry_error *tarry_explain_stop(tarry_engine *engine, char **text, char **dot) {
    if (text)
        *text = NULL;
    if (dot)
        *dot = NULL;
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error)
        return error;
    tarry__explanation *explanation = NULL;
    if (tarry__window_swap_explanation(engine, &explanation, &error))
        return tarry__explanation_end(explanation, text, dot);
    return error ? error : tarry__invalid("%s: the engine is not explaining", __func__);
}
