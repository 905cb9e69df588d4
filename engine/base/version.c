/* The version, which configure.ac sets. */
#include <tarry/base.h>

const char *tarry_version(void) {
    return PACKAGE_VERSION;
}
