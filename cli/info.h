/* tarry info: what an engine with the default options finds on this machine. */
#ifndef TARRY_CLI_INFO_H
#define TARRY_CLI_INFO_H

#include "cli/command.h"

tarry_error *run_info(const arguments *given);

#endif
