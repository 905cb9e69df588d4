/* Reading the headers of a file of any format. */
#ifndef TARRY_FORMATS_HEADERS_H
#define TARRY_FORMATS_HEADERS_H

#include "ndarray/formats/base/contents.h"

/* Opens a file, tells its format and reads its headers. Free the contents after a failure too. */
tarry_error *tarry__read_headers(tarry__contents *contents, const char *path);

#endif
