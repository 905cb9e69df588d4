/* Seeing what an engine is doing. */
#ifndef TARRY_DEBUG_H
#define TARRY_DEBUG_H

#include <tarry/engine.h>

/* Starts a trace in Chrome's JSON format, which Perfetto opens. Fails with TARRY_ERR_IO if the file
 * cannot be opened for writing, and with TARRY_ERR_INVALID if the engine is already tracing. */
TARRY_API tarry_error *tarry_trace_start(tarry_engine *engine, const char *path);

/* Ends the trace and writes its file, blocking for that but not for queued work. It works on a
 * closed engine too. A trace that is never stopped is written when its engine is freed, or at exit.
 */
TARRY_API tarry_error *tarry_trace_stop(tarry_engine *engine);

/* Starts an account of how the ops of all threads are planned: what is fused, what is stored, and
 * why each pipeline ends. Fails with TARRY_ERR_INVALID if the engine is already explaining. */
TARRY_API tarry_error *tarry_explain_start(tarry_engine *engine);

/* Ends the account, without waiting for any work. It gives it as text and as a graph in DOT; either
 * pointer may be NULL. Release each with tarry_text_release. */
TARRY_API tarry_error *tarry_explain_stop(tarry_engine *engine, char **text, char **dot);

/* Lists the oldest 1,000 pending tasks and mappings, a line each, with what each is waiting for.
 * Release the text with tarry_text_release. */
TARRY_API tarry_error *tarry_engine_dump(tarry_engine *engine, char **out);

/* The kernels that this process uses. The text is static. */
typedef struct {
    size_t size;
    const char *instruction_set;                 /* "baseline", "avx2" or "avx512" */
    const char *float32_matmul, *float64_matmul; /* whose products these are: "Tarry" */
} tarry_kernels_info;

/* Fills the struct, whose `size` the caller sets. */
TARRY_API tarry_error *tarry_kernels_describe(tarry_kernels_info *info);

#endif
