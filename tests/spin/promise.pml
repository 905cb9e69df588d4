/* An assertion that SPIN reports by name. The promise is a hidden byte. */
inline require(promise, condition) {
    atomic { promise = condition; assert(promise) }
}
