/* What happens at exit. An engine finishes its saves, the tasks of one function that a binding
 * names, and whatever those wait for. Together they are the needed tasks (queue/census.h). Others
 * that have not started never do (run/exit_gate.h), and running ones are waited for. */
#ifndef TARRY_ENGINE_EXIT_H
#define TARRY_ENGINE_EXIT_H

/* The exit handler. */
void tarry__exit_stop_engines(void);

/* For an exit handler that runs before ours, and tears down something that saves may need. The
 * engines stay open. */
void tarry__exit_finish_saves(void);

#endif
