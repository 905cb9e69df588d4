/* DLPack, both ways. The Python tests prove the structs' layout against other libraries. */
#include <pthread.h>
#include <string.h>

#include "ndarray/formats/dlpack/tensor.h"
#include "tests/support/arrays.h"
#include "tests/support/complex_parts.h"
#include "tests/support/scratch.h"

typedef struct DLManagedTensorVersioned versioned;

static atomic_int deletions;
static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;

static void count_deletion(versioned *tensor) {
    (void)tensor;
    pthread_mutex_lock(&interpreter);
    deletions++;
    pthread_mutex_unlock(&interpreter);
}

static versioned foreign(float *data, int32_t ndim, int64_t *shape, int64_t *strides) {
    tarry__dl_tensor tensor = {data, TARRY__DL_CPU, 0,       ndim, TARRY__DL_FLOAT, 32,
                               1,    shape,         strides, 0};
    return (versioned){.major = 1, .minor = 1, .deleter = count_deletion, .tensor = tensor};
}

static tarry_array *import(versioned *tensor) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_array_from_dlpack(engine, tensor, &array));
    return array;
}

static versioned *export_of(tarry_array *array) {
    versioned *tensor = NULL;
    ASSERT_OK(tarry_array_to_dlpack(array, TARRY_FOREVER, &tensor));
    return tensor;
}

ARRAY_TEST(an_export_outlives_its_source_and_frees_it_once) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    versioned *tensor = export_of(EVERY(tarry_op_add(scope, x, x), -2));
    ASSERT_OK(tarry_scope_reset(scope));
    const float *data = tensor->tensor.data;
    ASSERT(tensor->major == 1 && tensor->flags == 0 && tensor->tensor.ndim == 1 &&
           tensor->tensor.shape[0] == 2);
    ASSERT(data[0] == 6 && data[tensor->tensor.strides[0]] == 2);
    ASSERT_EQ(settled_stats().live_bytes, 4 * sizeof(float));
    tensor->deleter(tensor);
}

ARRAY_TEST(an_export_allocates_detaches_and_holds_no_place) {
    tarry_array *x = ZEROS(TARRY_F32, 2);
    tarry_op_add_into(scope, x, x, SCALAR(TARRY_F32, 1));
    tarry_array *earlier_clone = tarry_op_clone(scope, x);
    versioned *tensor = export_of(x);
    float *data = tensor->tensor.data;
    data[0] = 5;
    tarry_op_add_into(scope, x, x, x);
    ASSERT_OK(tarry_array_wait_to_read(x, TARRY_FOREVER));
    ASSERT(data[0] == 10 && data[1] == 2);
    ASSERT_ARRAY(earlier_clone, "(2,)", 1, 1);
    tensor->deleter(tensor);

    tensor = export_of(ZEROS(TARRY_F32, 2));
    ((float *)tensor->tensor.data)[1] += 1; /* which shared zero pages would not allow */
    tensor->deleter(tensor);
}

ARRAY_TEST(pinned_memory_never_moves_and_its_clone_is_a_copy) {
    tarry_array *x = COUNTING(TARRY_F32, 2);
    versioned *tensor = export_of(x);
    float *data = tensor->tensor.data;
    tarry_array *clone = tarry_op_clone(scope, x);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    ASSERT_OK(tarry_array_write(x, (float[]){7, 8}, 2 * sizeof(float)));
    test_gate_open(&gate);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 2 * sizeof(float));
    ASSERT(data[0] == 7 && data[1] == 8);
    ASSERT_ARRAY(clone, "(2,)", 0, 1);

    tensor->deleter(tensor);
    tarry_op_clone(scope, x);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 2 * sizeof(float));
}

ARRAY_TEST(an_export_reports_a_mark_or_a_timeout) {
    tarry_array *x = ZEROS(TARRY_F32, 2);
    versioned *tensor = NULL;
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {READS(tarry_array_var(x))});
    ASSERT_ERROR(tarry_array_to_dlpack(x, 0, &tensor), TARRY_ERR_TIMEOUT, "gate");
    test_gate_open(&gate);
    mark_as_broken(x);
    ASSERT_ERROR(tarry_array_to_dlpack(x, TARRY_FOREVER, &tensor), TARRY_ERR_TASK, "broken");
    ASSERT(!tensor);
}

ARRAY_TEST(exported_memory_comes_back_as_the_same_chunk) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tarry_array *direct = import(export_of(x));
    ASSERT(tarry_array_var(direct) == tarry_array_var(x));

    versioned *ours = export_of(x);
    versioned wrapped = foreign((float *)ours->tensor.data + 2, 1, (int64_t[]){2}, NULL);
    tarry_array *indirect = import(&wrapped);
    ours->deleter(ours);
    ASSERT_EQ(deletions, 1);
    mark_as_broken(x);
    ASSERT_ERROR(tarry_array_wait_to_read(indirect, 0), TARRY_ERR_TASK, "broken");
    ASSERT_OK(tarry_array_write(direct, (float[]){5, 6, 7, 8}, 4 * sizeof(float)));
    ASSERT_ARRAY(indirect, "(2,)", 7, 8);
    tarry_array_release(direct);
    tarry_array_release(indirect);
}

ARRAY_TEST(an_import_honours_strides_and_the_byte_offset_and_shares_memory) {
    float data[] = {0, 1, 2, 3, 4, 5, 6};
    versioned tensor = foreign(data, 2, (int64_t[]){2, 2}, (int64_t[]){-1, 3});
    tensor.tensor.byte_offset = 2 * sizeof(float);
    tarry_array *x = import(&tensor);
    ASSERT_ARRAY(x, "(2, 2)", 2, 5, 1, 4);
    ASSERT_OK(tarry_array_copy(x, SCALAR(TARRY_F32, 9)));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT(memcmp(data, (float[]){0, 9, 9, 3, 9, 9, 6}, sizeof data) == 0); /* NOLINT: exact bits */
    ASSERT_EQ(deletions, 0);
    tarry_array_release(x);
    ASSERT_EQ(deletions, 1);
}

ARRAY_TEST(read_only_and_self_overlapping_tensors_cannot_be_written) {
    float data[] = {1, 2, 3};
    versioned tensors[] = {foreign(data, 1, (int64_t[]){3}, NULL),
                           foreign(data, 2, (int64_t[]){2, 2}, (int64_t[]){1, 1})};
    tensors[0].flags = TARRY__DL_READ_ONLY;
    for (int i = 0; i < 2; i++) {
        tarry_array *x = import(&tensors[i]);
        ASSERT_ERROR(tarry_array_copy(x, x), TARRY_ERR_INVALID, "read-only");
        versioned *again = export_of(x);
        ASSERT(again->flags == TARRY__DL_READ_ONLY && again->tensor.data == data);
        again->deleter(again);
        struct DLManagedTensor *legacy = NULL;
        ASSERT_ERROR(tarry_array_to_dlpack_legacy(x, 0, &legacy), TARRY_ERR_UNSUPPORTED,
                     "cannot be written");
        tarry_array_release(x);
    }
    ASSERT_EQ(deletions, 2);
}

ARRAY_TEST(every_dtype_and_empty_shapes_pass_through_the_legacy_struct_to_another_engine) {
    tarry_engine *other = ENGINE(.workers = 1);
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_C128; dtype++) {
        for (int64_t length = 0; length <= 2; length += 2) {
            struct DLManagedTensor *tensor = NULL;
            tarry_array *back = NULL;
            ASSERT_OK(
                tarry_array_to_dlpack_legacy(ZEROS(dtype, 3, length), TARRY_FOREVER, &tensor));
            ASSERT_OK(tarry_array_from_dlpack_legacy(other, tensor, &back));
            ASSERT(tarry_array_dtype(back) == dtype && tarry_array_size(back) == 3 * length);
            tarry_array_release(back);
        }
    }
    test_engine_finish(other);
}

static versioned complex_pair_at(double *data) {
    static int64_t length = 2;
    versioned tensor = foreign((float *)data, 1, &length, NULL);
    tensor.tensor.code = TARRY__DL_COMPLEX;
    tensor.tensor.bits = 128;
    return tensor;
}

ARRAY_TEST(complex128_is_shared_where_only_its_parts_are_aligned) {
    _Alignas(16) double data[] = {0, 1, 2, 3, 4};
    static versioned tensor; /* its deleter may come late */
    tensor = complex_pair_at(data + 1);
    tarry_array *z = import(&tensor);
    tarry_op_copy_into(scope, z, EVERY(z, -1));
    ASSERT_OK(tarry_array_wait_to_write(z, TARRY_FOREVER));
    ASSERT(data[1] == 3 && data[2] == 4 && data[3] == 1 && data[4] == 2);
    tarry_array_release(z);
}

ARRAY_TEST(an_export_that_comes_back_between_elements_is_never_a_second_chunk) {
    versioned *own = export_of(COUNTING(TARRY_F64, 5));
    versioned tensor = complex_pair_at((double *)own->tensor.data + 1);
    tarry_array *z = NULL;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &tensor, &z), TARRY_ERR_UNSUPPORTED,
                 "not aligned");
    ASSERT_OK(tarry_array_from_dlpack_with(engine, &tensor, TARRY_DLPACK_COPY_UNALIGNED, &z));
    ((double *)own->tensor.data)[1] = 9;
    ASSERT_ARRAY(as_parts(z), "(4,)", 1, 2, 3, 4);
    tarry_array_release(z);
    own->deleter(own);
}

ARRAY_TEST(a_tensor_that_is_refused_stays_the_callers) {
    float data[2] = {0};
    tarry_array *x = NULL;
    const versioned good = foreign(data, 1, (int64_t[]){2}, NULL);
    versioned bad = good;
    bad.major = 2;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_UNSUPPORTED, "DLPack 2.1");
    bad = good, bad.tensor.device_type = 7;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_UNSUPPORTED, "device type 7");
    bad = good, bad.tensor.code = 3;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_UNSUPPORTED, "type code 3");
    bad = good, bad.tensor.byte_offset = 1;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_UNSUPPORTED, "not aligned");
    bad = good, bad.tensor.strides = (int64_t[]){INT64_MAX};
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_LIMIT, "overflow");
    bad = good, bad.tensor.data = NULL;
    ASSERT_ERROR(tarry_array_from_dlpack(engine, &bad, &x), TARRY_ERR_INVALID, "NULL");
    ASSERT(!x && deletions == 0);
}

TEST_LOOP(a_deleter_that_needs_the_waiters_lock_does_not_deadlock, 2) {
    engine = ENGINE(.workers = 1, .flags = _i ? TARRY_ENGINE_HOST_QUEUE : 0);
    scope = tarry_scope_open(engine);
    float data[] = {1, 2};
    versioned tensor = foreign(data, 1, (int64_t[]){2}, NULL);
    tarry_array *x = import(&tensor);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    tarry_array *y = tarry_op_negative(scope, tarry_op_add(scope, x, x));
    tarry_array_release(x);

    pthread_mutex_lock(&interpreter);
    test_gate_open(&gate);
    ASSERT_ARRAY(y, "(2,)", -2, -4);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    pthread_mutex_unlock(&interpreter);
    ASSERT_OK(tarry_scope_close(scope));
    if (_i)
        ASSERT_OK(tarry_engine_drain(engine));
    test_engine_finish(engine);
    ASSERT_EQ(deletions, 1);
}

static tarry_array *import_with(versioned *tensor, uint32_t flags) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_array_from_dlpack_with(engine, tensor, flags, &array));
    return array;
}

static test_gate *_Atomic closed_gate;

static void open_gate(void *unused) {
    (void)unused;
    test_gate *gate = atomic_exchange(&closed_gate, NULL);
    if (gate)
        test_gate_open(gate);
}

/* Holds the array until a call blocks. */
static void hold_until_blocked(test_gate *gate, tarry_array *array) {
    PUSH_DEFERRED_GATE(gate, engine, .deps = {WRITES(tarry_array_var(array))});
    test_gate_await(gate);
    closed_gate = gate;
}

ARRAY_TEST(a_call_has_finished_with_synchronous_memory_when_it_returns) {
    ASSERT_OK(tarry_engine_set_blocking_hook(engine, open_gate, NULL));
    float data[] = {1, 2};
    versioned tensor = foreign(data, 1, (int64_t[]){2}, NULL);
    tarry_array *x = import_with(&tensor, TARRY_DLPACK_SYNCHRONOUS);
    tarry_array *other = COUNTING(TARRY_F32, 2);
    test_gate gates[5];

    hold_until_blocked(&gates[0], other);
    tarry_array *sum = tarry_op_add(scope, EVERY(x, -1), other);
    ASSERT(!closed_gate);
    hold_until_blocked(&gates[1], other);
    tarry_op_add_into(scope, x, other, other);
    ASSERT(!closed_gate && data[0] == 0 && data[1] == 2);
    hold_until_blocked(&gates[2], x);
    tarry_array *clone = tarry_op_clone(scope, x);
    ASSERT(!closed_gate);
    hold_until_blocked(&gates[3], x);
    ASSERT_OK(tarry_array_write(x, (float[]){7, 8}, sizeof data));
    ASSERT(!closed_gate && data[0] == 7 && data[1] == 8);
    hold_until_blocked(&gates[4], x);
    test_enter_scratch_folder();
    tarry_var *saved = NULL;
    ASSERT_OK(tarry_file_save(engine, "shared.npy", NULL, &x, 1, NULL, &saved));
    ASSERT(!closed_gate);
    tarry_var_release(saved);

    ASSERT_ARRAY(sum, "(2,)", 2, 2);
    ASSERT_ARRAY(clone, "(2,)", 0, 2);
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_array_release(x);
}

ARRAY_TEST(memory_is_synchronous_until_its_last_such_export_ends) {
    tarry_array *x = COUNTING(TARRY_F32, 2);
    versioned *tensors[3] = {export_of(x)};
    ASSERT(!tarry_array_is_synchronous(x));
    for (int i = 1; i < 3; i++)
        ASSERT_OK(
            tarry_array_to_dlpack_with(x, TARRY_DLPACK_SYNCHRONOUS, TARRY_FOREVER, &tensors[i]));
    for (int i = 1; i < 3; i++) {
        ASSERT(tarry_array_is_synchronous(EVERY(x, 2)));
        tarry_dlpack_release(tensors[i]);
    }
    ASSERT(!tarry_array_is_synchronous(x));
    tarry_array_release(import_with(tensors[0], TARRY_DLPACK_SYNCHRONOUS));
    ASSERT(tarry_array_is_synchronous(x));
}

ARRAY_TEST(an_export_that_fails_leaves_the_memory_asynchronous) {
    tarry_array *x = COUNTING(TARRY_F32, 2);
    test_gate gate;
    versioned *tensor = NULL;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    ASSERT_ERROR(tarry_array_to_dlpack_with(x, TARRY_DLPACK_SYNCHRONOUS, 0, &tensor),
                 TARRY_ERR_TIMEOUT, "timed out");
    ASSERT_ERROR(tarry_array_to_dlpack_with(x, TARRY_DLPACK_COPY_UNALIGNED, 0, &tensor),
                 TARRY_ERR_INVALID, "flags");
    ASSERT(!tarry_array_is_synchronous(x));
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
}

ARRAY_TEST(copies_are_flagged_and_unaligned_data_is_copied_on_request) {
    tarry_array *x = COUNTING(TARRY_F32, 2);
    versioned *copy = NULL;
    ASSERT_OK(tarry_array_to_dlpack_with(x, TARRY_DLPACK_COPY, TARRY_FOREVER, &copy));
    ASSERT_EQ(copy->flags, TARRY__DL_IS_COPIED);
    ((float *)copy->tensor.data)[0] = 9;
    ASSERT_ARRAY(x, "(2,)", 0, 1);
    tarry_dlpack_release(copy);

    float room[3];
    memcpy((char *)room + 1, (float[]){3, 4}, 2 * sizeof(float));
    versioned tensor = foreign(room, 1, (int64_t[]){2}, (int64_t[]){-1});
    tensor.tensor.byte_offset = 1 + sizeof(float);
    deletions = 0;
    tarry_array *y = import_with(&tensor, TARRY_DLPACK_SYNCHRONOUS | TARRY_DLPACK_COPY_UNALIGNED);
    ASSERT(deletions == 1 && !tarry_array_is_synchronous(y));
    ASSERT_ARRAY(y, "(2,)", 4, 3);
    tarry_array_release(y);
}
