/* Turns loans into allocations, and a refusal into the op's error. */
#include "ndarray/core/lender.h"

#include "engine/base/error.h"

static bool lend(tarry__lender *lender, tarry__loan *loan) {
    tarry__storage_lender *self = (tarry__storage_lender *)lender;
    tarry__allocation made = {0};
    tarry_error *error = tarry__storage_allocate(self->storage, loan->size, false, &made);
    if (error)
        tarry_error_release(atomic_exchange(&self->refusal, error));
    *loan = (tarry__loan){made.data, made.size, made.node};
    return !error;
}

static void take_back(tarry__lender *lender, const tarry__loan *loan) {
    tarry__storage_free(((tarry__storage_lender *)lender)->storage,
                        &(tarry__allocation){loan->start, loan->size, loan->place});
}

void tarry__lender_open(tarry__storage_lender *self, tarry__storage *storage) {
    *self = (tarry__storage_lender){{lend, .take_back = take_back}, .storage = storage};
}

tarry_error *tarry__lender_close(tarry__storage_lender *self, tarry_error *error) {
    tarry_error *refusal = atomic_load_explicit(&self->refusal, memory_order_acquire);
    if (!refusal)
        return error;
    const bool explains = error && tarry_error_code(error) == TARRY_ERR_NO_MEMORY;
    tarry_error_release(explains ? error : refusal);
    return explains ? tarry__error_wrap(refusal, "its scratch") : error;
}
