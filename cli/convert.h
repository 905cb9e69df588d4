/* tarry convert: a file's arrays and metadata in another format. The input is mapped where it can
 * be. A save replaces its file in one step, so the output may be the input.
 *
 * A saved tree's outline goes along as metadata, even from a .npz file that has it as an entry. */
#ifndef TARRY_CLI_CONVERT_H
#define TARRY_CLI_CONVERT_H

#include "cli/command.h"

tarry_error *run_convert(const arguments *given);

#endif
