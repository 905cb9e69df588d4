/* The task that fills a batch, and the call that pushes it. */
#include "batch.h"

#include <tarry/ops.h>

#include "check.h"

typedef struct {
    batch to;
    const samples *from;
    tarry_array *order;
    int64_t first;
} batch_request;

batch new_batch(tarry_scope *scope, int64_t size) {
    return (batch){tarry_op_zeros(scope, (int64_t[]){size, PIXELS}, 2, TARRY_F32),
                   tarry_op_zeros(scope, (int64_t[]){size, CLASSES}, 2, TARRY_F32)};
}

/* Runs on a worker, once the arrays that it named are its to use. */
static tarry_error *fill_batch(tarry_task *task, void *data) {
    const batch_request *request = data;
    void *order = NULL, *images = NULL, *targets = NULL;
    tarry_error *error = tarry_task_data(task, request->order, &order);
    if (!error)
        error = tarry_task_data(task, request->to.images, &images);
    if (!error)
        error = tarry_task_data(task, request->to.targets, &targets);
    if (error)
        return error;

    for (int64_t row = 0; row < tarry_array_shape(request->to.images)[0]; row++) {
        int64_t sample = ((const int64_t *)order)[request->first + row];
        const uint8_t *restrict pixels = request->from->images + sample * PIXELS;
        float *restrict image = (float *)images + row * PIXELS;
        float *target = (float *)targets + row * CLASSES;
        for (int i = 0; i < PIXELS; i++)
            image[i] = (float)(pixels[i] - 73) * (1 / 90.0F); /* to a mean of 0, a deviation of 1 */
        for (int label = 0; label < CLASSES; label++)
            target[label] = label == request->from->labels[sample];
    }
    return NULL;
}

static void release_request(void *data) {
    batch_request *request = data;
    tarry_array_release(request->to.images);
    tarry_array_release(request->to.targets);
    tarry_array_release(request->order);
    free(request);
}

/* The task uses the arrays' handles, so it keeps references of its own. */
void queue_batch(batch to, const samples *from, tarry_array *order, int64_t first) {
    batch_request *request = malloc(sizeof *request);
    if (!request) {
        perror("error");
        exit(EXIT_FAILURE);
    }
    *request = (batch_request){{tarry_array_retain(to.images), tarry_array_retain(to.targets)},
                               from,
                               tarry_array_retain(order),
                               first};

    tarry_dep deps[] = {{tarry_array_var(order), TARRY_READ},
                        {tarry_array_var(to.images), TARRY_OVERWRITE},
                        {tarry_array_var(to.targets), TARRY_OVERWRITE}};
    tarry_push_options options = {
        .size = sizeof options, .name = "fill_batch", .destroy = release_request};
    check(tarry_push(tarry_array_engine(order), fill_batch, request, deps, 3, &options));
}
