/* Recoding a file that has a tree's outline, which has to change with its entries. */
#ifndef TARRY_CLI_RECODE_TREE_H
#define TARRY_CLI_RECODE_TREE_H

#include "cli/recode.h"

tarry_error *recode_tree(recoder *coder, const arguments *given, const tarry_save_options *options);

#endif
