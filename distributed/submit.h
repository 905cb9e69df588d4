/* An exchange as a task of the engine. It runs in spite of marks and cancellation, since the other
 * ranks have to hear of those. */
#ifndef TARRY_DISTRIBUTED_SUBMIT_H
#define TARRY_DISTRIBUTED_SUBMIT_H

#include "distributed/server.h"

/* Pushes a copy of the exchange, which retains what it refers to. If `refusal` is not NULL, or the
 * push fails, the exchange still takes its turn, to tell the other ranks. The error is then
 * returned, with `function` in front. */
tarry_error *tarry__exchange_submit(tarry__server *server, const tarry__exchange *exchange,
                                    tarry_error *refusal, const char *function);

#endif
