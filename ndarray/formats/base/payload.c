/* The points at which a save may be cancelled. */
#include "ndarray/formats/base/payload.h"

tarry_error *tarry__check_save_goes_on(const tarry_task *task) {
    if (tarry_task_is_cancelled(task))
        return tarry__errorf(TARRY_ERR_CANCELLED, "the save was cancelled");
    return NULL;
}

tarry_error *tarry__finish_file(tarry__draft *draft, const tarry_task *task) {
    tarry_error *error = tarry__draft_sync(draft);
    if (!error)
        error = tarry__check_save_goes_on(task);
    return error ? error : tarry__draft_commit(draft);
}
