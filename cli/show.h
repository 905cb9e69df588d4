/* tarry show: a file's entries and metadata, and the values of a lone array; or a model. */
#ifndef TARRY_CLI_SHOW_H
#define TARRY_CLI_SHOW_H

#include "cli/command.h"

tarry_error *run_show(const arguments *given);

#endif
