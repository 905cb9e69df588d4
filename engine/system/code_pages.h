/* Pages of machine code. They are never writable and executable at once. */
#ifndef TARRY_ENGINE_SYSTEM_CODE_PAGES_H
#define TARRY_ENGINE_SYSTEM_CODE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Gives new pages with a copy of the bytes, which can be read and run, or NULL. */
const void *tarry__code_pages_create(const void *bytes, size_t size);

/* No thread may be running them. */
void tarry__code_pages_destroy(const void *pages, size_t size);

/* Whether the host's policy has refused such pages. It is not asked again. */
bool tarry__code_pages_are_forbidden(void);

#endif
