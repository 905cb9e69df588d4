/* tarry run: a model's values, from inputs in files. Nothing is saved until all the work, and the
 * trace, have succeeded. */
#ifndef TARRY_CLI_RUN_H
#define TARRY_CLI_RUN_H

#include "cli/command.h"

tarry_error *run_model(const arguments *given);

#endif
