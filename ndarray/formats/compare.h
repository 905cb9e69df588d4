/* Comparing two entries without loading them. */
#ifndef TARRY_FORMATS_COMPARE_H
#define TARRY_FORMATS_COMPARE_H

#include <tarry/file.h>

/* Tells whether entries of an open file are stored alike. Where their headers and checksums leave
 * that open, it reads the data if it may, and otherwise takes them for equal. */
tarry_error *tarry__file_entries_compare(const tarry_file_entry *first,
                                         const tarry_file_entry *second, bool may_read,
                                         bool *equal);

#endif
