/* The time that each node of a model takes. */
#ifndef TARRY_CLI_PROFILE_H
#define TARRY_CLI_PROFILE_H

#include "cli/command.h"

/* Prints it from the trace of one run. */
tarry_error *print_profile(const char *trace_path);

#endif
