/* Turning a model's bytes into structs, and saying what a file is that is no model. */
#include "graph/onnx/proto/unpack.h"

#include <stdlib.h>

#include "engine/base/bounds.h"
#include "ndarray/formats/detect.h"

static void *allocate(void *lacked_memory, size_t size) {
    void *block = malloc(size);
    if (!block)
        *(bool *)lacked_memory = true;
    return block;
}

static void release(void *lacked_memory, void *block) {
    (void)lacked_memory;
    free(block);
}

void tarry__onnx_free(ProtobufCMessage *message) {
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){allocate, release, NULL});
}

tarry_error *tarry__onnx_unpack_part(const ProtobufCMessageDescriptor *schema,
                                     ProtobufCBinaryData bytes, ProtobufCMessage **out) {
    bool lacked_memory = false;
    ProtobufCAllocator allocator = {allocate, release, &lacked_memory};
    if ((*out = protobuf_c_message_unpack(schema, &allocator, bytes.len, bytes.data)))
        return NULL;
    return lacked_memory ? tarry__no_memory()
                         : tarry__malformed("damaged: a field does not hold what ONNX says");
}

static tarry_error *unpack(const tarry__onnx_origin *origin, Onnx__ModelProto **out) {
    tarry__growable skeleton = {0};
    ProtobufCMessage *model = NULL;
    tarry_error *error = tarry__onnx_skeleton(origin, &skeleton);
    if (!error)
        error =
            tarry__onnx_unpack_part(&onnx__model_proto__descriptor,
                                    (ProtobufCBinaryData){skeleton.count, skeleton.items}, &model);
    free(skeleton.items);
    if (model && !((Onnx__ModelProto *)model)->graph) {
        tarry__onnx_free(model);
        return tarry__malformed("it has no graph, so it is truncated or not an ONNX model");
    }
    *out = (Onnx__ModelProto *)model;
    return error;
}

/* A model has no signature, so this is only asked of bytes that have failed to unpack. Writers put
 * the fields in order, and the first is the version of the format. */
static tarry_error *explain(const tarry__onnx_origin *origin, tarry_error *error) {
    char start[TARRY__START_SIZE + 1] = {0};
    const size_t size = TARRY__MIN(origin->size, TARRY__START_SIZE);
    tarry_error *better = tarry__onnx_origin_read(origin, 0, start, size);
    const char *format = tarry_format_name(tarry__detect_format(start, size));
    if (!better)
        better = tarry__refuse_lookalike(start, size);
    if (!better && format)
        better = tarry__malformed("the file is not an ONNX model; it starts like %s", format);
    if (!better && start[0] != (1 << 3 | PROTOBUF_C_WIRE_TYPE_VARINT))
        return tarry__error_wrap(error, "the file is not an ONNX model");
    if (better)
        tarry_error_release(error);
    return better ? better : error;
}

tarry_error *tarry__onnx_unpack(const tarry__onnx_origin *origin, Onnx__ModelProto **out) {
    if (origin->size == 0)
        return tarry__refuse_lookalike("", 0);
    tarry_error *error = unpack(origin, out);
    return tarry_error_code(error) == TARRY_ERR_FORMAT ? explain(origin, error) : error;
}
