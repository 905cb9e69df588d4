/* tarry ops: the op table, for people or as JSON. */
#ifndef TARRY_CLI_OPS_H
#define TARRY_CLI_OPS_H

#include "cli/command.h"

tarry_error *run_ops(const arguments *given);

#endif
