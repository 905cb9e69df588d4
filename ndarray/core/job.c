#include "ndarray/core/job.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/core/execute.h"

static const int64_t *keep_list(int64_t **room, const int64_t *list, size_t count) {
    int64_t *kept = *room;
    for (size_t i = 0; i < count; i++)
        kept[i] = list[i];
    *room += count;
    return kept;
}

tarry__job *tarry__job_keep(const tarry__job *borrowed, size_t attr_count) {
    size_t count = borrowed->call.input_count + borrowed->output_count;
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++)
        numbers += 2 * borrowed->views[i].ndim;
    for (size_t i = 0; i < attr_count; i++)
        numbers += borrowed->call.attrs[i].count;
    tarry__job *kept =
        malloc(sizeof *kept + count * (sizeof(tarry__view) + sizeof(tarry__job_operand)) +
               attr_count * sizeof(tarry_value) + numbers * sizeof(int64_t));
    if (!kept)
        return NULL;

    *kept = *borrowed;
    kept->call.inputs = kept->views = (tarry__view *)(kept + 1);
    kept->operands =
        memcpy(kept->views + count, borrowed->operands, count * sizeof(tarry__job_operand));
    tarry_value *attrs = (tarry_value *)(kept->operands + count);
    kept->call.attrs = attrs;
    int64_t *room = (int64_t *)(attrs + attr_count);
    for (size_t i = 0; i < count; i++) {
        tarry__view *view = &kept->views[i];
        *view = borrowed->views[i];
        view->shape = keep_list(&room, view->shape, view->ndim);
        view->strides = keep_list(&room, view->strides, view->ndim);
    }
    for (size_t i = 0; i < attr_count; i++) {
        attrs[i] = borrowed->call.attrs[i];
        attrs[i].list = keep_list(&room, attrs[i].list, attrs[i].count);
    }
    return kept;
}

static void locate(tarry__job *job) {
    for (size_t i = 0; i < job->call.input_count + job->output_count; i++) {
        if (job->operands[i].chunk)
            job->views[i].data =
                tarry__chunk_data(job->operands[i].chunk) + job->operands[i].offset;
    }
}

tarry_error *tarry__job_run(tarry__job *job, const tarry__team *team) {
    locate(job);
    job->call.team = team;
    return tarry__execute(&job->call, job->views, job->output_count, job->result_dtype);
}
