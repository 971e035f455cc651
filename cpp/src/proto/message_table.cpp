// Generated from spec/messages.json by `make generate`. Do not edit.
#include "proto/message_table.h"

namespace zonnx::detail {

constinit const MessageType kMessageTypes[] = {
    describe<AttributeProto>("AttributeProto", MessageTable::kAttributeProto),
    describe<ValueInfoProto>("ValueInfoProto", MessageTable::kValueInfoProto),
    describe<NodeProto>("NodeProto", MessageTable::kNodeProto),
    describe<IntIntListEntryProto>("IntIntListEntryProto", MessageTable::kIntIntListEntryProto),
    describe<NodeDeviceConfigurationProto>("NodeDeviceConfigurationProto",
                                           MessageTable::kNodeDeviceConfigurationProto),
    describe<ShardingSpecProto>("ShardingSpecProto", MessageTable::kShardingSpecProto),
    describe<ShardedDimProto>("ShardedDimProto", MessageTable::kShardedDimProto),
    describe<SimpleShardedDimProto>("SimpleShardedDimProto", MessageTable::kSimpleShardedDimProto),
    describe<TrainingInfoProto>("TrainingInfoProto", MessageTable::kTrainingInfoProto),
    describe<ModelProto>("ModelProto", MessageTable::kModelProto),
    describe<DeviceConfigurationProto>("DeviceConfigurationProto",
                                       MessageTable::kDeviceConfigurationProto),
    describe<StringStringEntryProto>("StringStringEntryProto",
                                     MessageTable::kStringStringEntryProto),
    describe<TensorAnnotation>("TensorAnnotation", MessageTable::kTensorAnnotation),
    describe<GraphProto>("GraphProto", MessageTable::kGraphProto),
    describe<TensorProto>("TensorProto", MessageTable::kTensorProto),
    describe<TensorProto_Segment>("TensorProto.Segment", MessageTable::kTensorProto_Segment),
    describe<SparseTensorProto>("SparseTensorProto", MessageTable::kSparseTensorProto),
    describe<TensorShapeProto>("TensorShapeProto", MessageTable::kTensorShapeProto),
    describe<TensorShapeProto_Dimension>("TensorShapeProto.Dimension",
                                         MessageTable::kTensorShapeProto_Dimension),
    describe<TypeProto>("TypeProto", MessageTable::kTypeProto),
    describe<TypeProto_Tensor>("TypeProto.Tensor", MessageTable::kTypeProto_Tensor),
    describe<TypeProto_Sequence>("TypeProto.Sequence", MessageTable::kTypeProto_Sequence),
    describe<TypeProto_Map>("TypeProto.Map", MessageTable::kTypeProto_Map),
    describe<TypeProto_Optional>("TypeProto.Optional", MessageTable::kTypeProto_Optional),
    describe<TypeProto_SparseTensor>("TypeProto.SparseTensor",
                                     MessageTable::kTypeProto_SparseTensor),
    describe<TypeProto_Opaque>("TypeProto.Opaque", MessageTable::kTypeProto_Opaque),
    describe<OperatorSetIdProto>("OperatorSetIdProto", MessageTable::kOperatorSetIdProto),
    describe<FunctionProto>("FunctionProto", MessageTable::kFunctionProto),
    describe<SequenceProto>("SequenceProto", MessageTable::kSequenceProto),
    describe<MapProto>("MapProto", MessageTable::kMapProto),
    describe<OptionalProto>("OptionalProto", MessageTable::kOptionalProto),
    describe<OperatorProto>("OperatorProto", MessageTable::kOperatorProto),
    describe<OperatorSetProto>("OperatorSetProto", MessageTable::kOperatorSetProto),
};

constinit const size_t kMessageTypeCount = std::size(kMessageTypes);

}  // namespace zonnx::detail
