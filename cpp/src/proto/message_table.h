// Generated from spec/messages.json by `make generate`. Do not edit.
#pragma once

#include <cstddef>

#include "proto/describe.h"
#include "zonnx/messages.h"

namespace zonnx::detail {

inline constexpr int32_t kOperatorStatusNumbers[] = {0, 1};
inline constexpr std::string_view kOperatorStatusLabels[] = {"EXPERIMENTAL", "STABLE"};
inline constexpr EnumType kOperatorStatus{"OperatorStatus", kOperatorStatusNumbers,
                                          kOperatorStatusLabels};

inline constexpr int32_t kAttributeProto_AttributeTypeNumbers[] = {0, 1, 2, 3, 4,  5,  11, 13,
                                                                   6, 7, 8, 9, 10, 12, 14};
inline constexpr std::string_view kAttributeProto_AttributeTypeLabels[] = {
    "UNDEFINED", "FLOAT",         "INT",        "STRING",         "TENSOR",
    "GRAPH",     "SPARSE_TENSOR", "TYPE_PROTO", "FLOATS",         "INTS",
    "STRINGS",   "TENSORS",       "GRAPHS",     "SPARSE_TENSORS", "TYPE_PROTOS"};
inline constexpr EnumType kAttributeProto_AttributeType{"AttributeProto.AttributeType",
                                                        kAttributeProto_AttributeTypeNumbers,
                                                        kAttributeProto_AttributeTypeLabels};

inline constexpr int32_t kTensorProto_DataLocationNumbers[] = {0, 1};
inline constexpr std::string_view kTensorProto_DataLocationLabels[] = {"DEFAULT", "EXTERNAL"};
inline constexpr EnumType kTensorProto_DataLocation{
    "TensorProto.DataLocation", kTensorProto_DataLocationNumbers, kTensorProto_DataLocationLabels};

#define ZONNX_MEMBER(Struct, name) member<decltype(Struct::name)>(offsetof(Struct, name))

struct MessageTable {
  using enum FieldType;
  using enum Label;

  static constexpr Field kAttributeProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(AttributeProto, name)},
      {"f", 2, kFloat, kOptional, ZONNX_MEMBER(AttributeProto, f)},
      {"i", 3, kInt64, kOptional, ZONNX_MEMBER(AttributeProto, i)},
      {"s", 4, kBytes, kOptional, ZONNX_MEMBER(AttributeProto, s)},
      {"t", 5, kMessage, kOptional, ZONNX_MEMBER(AttributeProto, t)},
      {"g", 6, kMessage, kOptional, ZONNX_MEMBER(AttributeProto, g)},
      {"floats", 7, kFloat, kRepeated, ZONNX_MEMBER(AttributeProto, floats)},
      {"ints", 8, kInt64, kRepeated, ZONNX_MEMBER(AttributeProto, ints)},
      {"strings", 9, kBytes, kRepeated, ZONNX_MEMBER(AttributeProto, strings)},
      {"tensors", 10, kMessage, kRepeated, ZONNX_MEMBER(AttributeProto, tensors)},
      {"graphs", 11, kMessage, kRepeated, ZONNX_MEMBER(AttributeProto, graphs)},
      {"doc_string", 13, kString, kOptional, ZONNX_MEMBER(AttributeProto, doc_string)},
      {"tp", 14, kMessage, kOptional, ZONNX_MEMBER(AttributeProto, tp)},
      {"type_protos", 15, kMessage, kRepeated, ZONNX_MEMBER(AttributeProto, type_protos)},
      {"type", 20, kEnum, kOptional, ZONNX_MEMBER(AttributeProto, type), "",
       &kAttributeProto_AttributeType},
      {"ref_attr_name", 21, kString, kOptional, ZONNX_MEMBER(AttributeProto, ref_attr_name)},
      {"sparse_tensor", 22, kMessage, kOptional, ZONNX_MEMBER(AttributeProto, sparse_tensor)},
      {"sparse_tensors", 23, kMessage, kRepeated, ZONNX_MEMBER(AttributeProto, sparse_tensors)},
  };
  static constexpr Field kValueInfoProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(ValueInfoProto, name)},
      {"type", 2, kMessage, kOptional, ZONNX_MEMBER(ValueInfoProto, type)},
      {"doc_string", 3, kString, kOptional, ZONNX_MEMBER(ValueInfoProto, doc_string)},
      {"metadata_props", 4, kMessage, kRepeated, ZONNX_MEMBER(ValueInfoProto, metadata_props)},
  };
  static constexpr Field kNodeProto[] = {
      {"input", 1, kString, kRepeated, ZONNX_MEMBER(NodeProto, input)},
      {"output", 2, kString, kRepeated, ZONNX_MEMBER(NodeProto, output)},
      {"name", 3, kString, kOptional, ZONNX_MEMBER(NodeProto, name)},
      {"op_type", 4, kString, kOptional, ZONNX_MEMBER(NodeProto, op_type)},
      {"attribute", 5, kMessage, kRepeated, ZONNX_MEMBER(NodeProto, attribute)},
      {"doc_string", 6, kString, kOptional, ZONNX_MEMBER(NodeProto, doc_string)},
      {"domain", 7, kString, kOptional, ZONNX_MEMBER(NodeProto, domain)},
      {"overload", 8, kString, kOptional, ZONNX_MEMBER(NodeProto, overload)},
      {"metadata_props", 9, kMessage, kRepeated, ZONNX_MEMBER(NodeProto, metadata_props)},
      {"device_configurations", 10, kMessage, kRepeated,
       ZONNX_MEMBER(NodeProto, device_configurations)},
  };
  static constexpr Field kIntIntListEntryProto[] = {
      {"key", 1, kInt64, kOptional, ZONNX_MEMBER(IntIntListEntryProto, key)},
      {"value", 2, kInt64, kRepeated, ZONNX_MEMBER(IntIntListEntryProto, value)},
  };
  static constexpr Field kNodeDeviceConfigurationProto[] = {
      {"configuration_id", 1, kString, kOptional,
       ZONNX_MEMBER(NodeDeviceConfigurationProto, configuration_id)},
      {"sharding_spec", 2, kMessage, kRepeated,
       ZONNX_MEMBER(NodeDeviceConfigurationProto, sharding_spec)},
      {"pipeline_stage", 3, kInt32, kOptional,
       ZONNX_MEMBER(NodeDeviceConfigurationProto, pipeline_stage)},
  };
  static constexpr Field kShardingSpecProto[] = {
      {"tensor_name", 1, kString, kOptional, ZONNX_MEMBER(ShardingSpecProto, tensor_name)},
      {"device", 2, kInt64, kRepeated, ZONNX_MEMBER(ShardingSpecProto, device)},
      {"index_to_device_group_map", 3, kMessage, kRepeated,
       ZONNX_MEMBER(ShardingSpecProto, index_to_device_group_map)},
      {"sharded_dim", 4, kMessage, kRepeated, ZONNX_MEMBER(ShardingSpecProto, sharded_dim)},
  };
  static constexpr Field kShardedDimProto[] = {
      {"axis", 1, kInt64, kOptional, ZONNX_MEMBER(ShardedDimProto, axis)},
      {"simple_sharding", 2, kMessage, kRepeated, ZONNX_MEMBER(ShardedDimProto, simple_sharding)},
  };
  static constexpr Field kSimpleShardedDimProto[] = {
      {"dim_value", 1, kInt64, kOptional, ZONNX_MEMBER(SimpleShardedDimProto, dim_value_), "dim"},
      {"dim_param", 2, kString, kOptional, ZONNX_MEMBER(SimpleShardedDimProto, dim_param_), "dim"},
      {"num_shards", 3, kInt64, kOptional, ZONNX_MEMBER(SimpleShardedDimProto, num_shards)},
  };
  static constexpr Field kTrainingInfoProto[] = {
      {"initialization", 1, kMessage, kOptional, ZONNX_MEMBER(TrainingInfoProto, initialization)},
      {"algorithm", 2, kMessage, kOptional, ZONNX_MEMBER(TrainingInfoProto, algorithm)},
      {"initialization_binding", 3, kMessage, kRepeated,
       ZONNX_MEMBER(TrainingInfoProto, initialization_binding)},
      {"update_binding", 4, kMessage, kRepeated, ZONNX_MEMBER(TrainingInfoProto, update_binding)},
  };
  static constexpr Field kModelProto[] = {
      {"ir_version", 1, kInt64, kOptional, ZONNX_MEMBER(ModelProto, ir_version)},
      {"producer_name", 2, kString, kOptional, ZONNX_MEMBER(ModelProto, producer_name)},
      {"producer_version", 3, kString, kOptional, ZONNX_MEMBER(ModelProto, producer_version)},
      {"domain", 4, kString, kOptional, ZONNX_MEMBER(ModelProto, domain)},
      {"model_version", 5, kInt64, kOptional, ZONNX_MEMBER(ModelProto, model_version)},
      {"doc_string", 6, kString, kOptional, ZONNX_MEMBER(ModelProto, doc_string)},
      {"graph", 7, kMessage, kOptional, ZONNX_MEMBER(ModelProto, graph)},
      {"opset_import", 8, kMessage, kRepeated, ZONNX_MEMBER(ModelProto, opset_import)},
      {"metadata_props", 14, kMessage, kRepeated, ZONNX_MEMBER(ModelProto, metadata_props)},
      {"training_info", 20, kMessage, kRepeated, ZONNX_MEMBER(ModelProto, training_info)},
      {"functions", 25, kMessage, kRepeated, ZONNX_MEMBER(ModelProto, functions)},
      {"configuration", 26, kMessage, kRepeated, ZONNX_MEMBER(ModelProto, configuration)},
  };
  static constexpr Field kDeviceConfigurationProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(DeviceConfigurationProto, name)},
      {"num_devices", 2, kInt32, kOptional, ZONNX_MEMBER(DeviceConfigurationProto, num_devices)},
      {"device", 3, kString, kRepeated, ZONNX_MEMBER(DeviceConfigurationProto, device)},
  };
  static constexpr Field kStringStringEntryProto[] = {
      {"key", 1, kString, kOptional, ZONNX_MEMBER(StringStringEntryProto, key)},
      {"value", 2, kString, kOptional, ZONNX_MEMBER(StringStringEntryProto, value)},
  };
  static constexpr Field kTensorAnnotation[] = {
      {"tensor_name", 1, kString, kOptional, ZONNX_MEMBER(TensorAnnotation, tensor_name)},
      {"quant_parameter_tensor_names", 2, kMessage, kRepeated,
       ZONNX_MEMBER(TensorAnnotation, quant_parameter_tensor_names)},
  };
  static constexpr Field kGraphProto[] = {
      {"node", 1, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, node)},
      {"name", 2, kString, kOptional, ZONNX_MEMBER(GraphProto, name)},
      {"initializer", 5, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, initializer)},
      {"doc_string", 10, kString, kOptional, ZONNX_MEMBER(GraphProto, doc_string)},
      {"input", 11, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, input)},
      {"output", 12, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, output)},
      {"value_info", 13, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, value_info)},
      {"quantization_annotation", 14, kMessage, kRepeated,
       ZONNX_MEMBER(GraphProto, quantization_annotation)},
      {"sparse_initializer", 15, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, sparse_initializer)},
      {"metadata_props", 16, kMessage, kRepeated, ZONNX_MEMBER(GraphProto, metadata_props)},
  };
  static constexpr Field kTensorProto[] = {
      {"dims", 1, kInt64, kRepeated, ZONNX_MEMBER(TensorProto, dims)},
      {"data_type", 2, kInt32, kOptional, ZONNX_MEMBER(TensorProto, data_type)},
      {"segment", 3, kMessage, kOptional, ZONNX_MEMBER(TensorProto, segment)},
      {"float_data", 4, kFloat, kPacked, ZONNX_MEMBER(TensorProto, float_data)},
      {"int32_data", 5, kInt32, kPacked, ZONNX_MEMBER(TensorProto, int32_data)},
      {"string_data", 6, kBytes, kRepeated, ZONNX_MEMBER(TensorProto, string_data)},
      {"int64_data", 7, kInt64, kPacked, ZONNX_MEMBER(TensorProto, int64_data)},
      {"name", 8, kString, kOptional, ZONNX_MEMBER(TensorProto, name)},
      {"raw_data", 9, kBytes, kOptional, ZONNX_MEMBER(TensorProto, raw_data)},
      {"double_data", 10, kDouble, kPacked, ZONNX_MEMBER(TensorProto, double_data)},
      {"uint64_data", 11, kUInt64, kPacked, ZONNX_MEMBER(TensorProto, uint64_data)},
      {"doc_string", 12, kString, kOptional, ZONNX_MEMBER(TensorProto, doc_string)},
      {"external_data", 13, kMessage, kRepeated, ZONNX_MEMBER(TensorProto, external_data)},
      {"data_location", 14, kEnum, kOptional, ZONNX_MEMBER(TensorProto, data_location), "",
       &kTensorProto_DataLocation},
      {"metadata_props", 16, kMessage, kRepeated, ZONNX_MEMBER(TensorProto, metadata_props)},
  };
  static constexpr Field kTensorProto_Segment[] = {
      {"begin", 1, kInt64, kOptional, ZONNX_MEMBER(TensorProto_Segment, begin)},
      {"end", 2, kInt64, kOptional, ZONNX_MEMBER(TensorProto_Segment, end)},
  };
  static constexpr Field kSparseTensorProto[] = {
      {"values", 1, kMessage, kOptional, ZONNX_MEMBER(SparseTensorProto, values)},
      {"indices", 2, kMessage, kOptional, ZONNX_MEMBER(SparseTensorProto, indices)},
      {"dims", 3, kInt64, kRepeated, ZONNX_MEMBER(SparseTensorProto, dims)},
  };
  static constexpr Field kTensorShapeProto[] = {
      {"dim", 1, kMessage, kRepeated, ZONNX_MEMBER(TensorShapeProto, dim)},
  };
  static constexpr Field kTensorShapeProto_Dimension[] = {
      {"dim_value", 1, kInt64, kOptional, ZONNX_MEMBER(TensorShapeProto_Dimension, dim_value_),
       "value"},
      {"dim_param", 2, kString, kOptional, ZONNX_MEMBER(TensorShapeProto_Dimension, dim_param_),
       "value"},
      {"denotation", 3, kString, kOptional, ZONNX_MEMBER(TensorShapeProto_Dimension, denotation)},
  };
  static constexpr Field kTypeProto[] = {
      {"tensor_type", 1, kMessage, kOptional, ZONNX_MEMBER(TypeProto, tensor_type_), "value"},
      {"sequence_type", 4, kMessage, kOptional, ZONNX_MEMBER(TypeProto, sequence_type_), "value"},
      {"map_type", 5, kMessage, kOptional, ZONNX_MEMBER(TypeProto, map_type_), "value"},
      {"denotation", 6, kString, kOptional, ZONNX_MEMBER(TypeProto, denotation)},
      {"opaque_type", 7, kMessage, kOptional, ZONNX_MEMBER(TypeProto, opaque_type_), "value"},
      {"sparse_tensor_type", 8, kMessage, kOptional, ZONNX_MEMBER(TypeProto, sparse_tensor_type_),
       "value"},
      {"optional_type", 9, kMessage, kOptional, ZONNX_MEMBER(TypeProto, optional_type_), "value"},
  };
  static constexpr Field kTypeProto_Tensor[] = {
      {"elem_type", 1, kInt32, kOptional, ZONNX_MEMBER(TypeProto_Tensor, elem_type)},
      {"shape", 2, kMessage, kOptional, ZONNX_MEMBER(TypeProto_Tensor, shape)},
  };
  static constexpr Field kTypeProto_Sequence[] = {
      {"elem_type", 1, kMessage, kOptional, ZONNX_MEMBER(TypeProto_Sequence, elem_type)},
  };
  static constexpr Field kTypeProto_Map[] = {
      {"key_type", 1, kInt32, kOptional, ZONNX_MEMBER(TypeProto_Map, key_type)},
      {"value_type", 2, kMessage, kOptional, ZONNX_MEMBER(TypeProto_Map, value_type)},
  };
  static constexpr Field kTypeProto_Optional[] = {
      {"elem_type", 1, kMessage, kOptional, ZONNX_MEMBER(TypeProto_Optional, elem_type)},
  };
  static constexpr Field kTypeProto_SparseTensor[] = {
      {"elem_type", 1, kInt32, kOptional, ZONNX_MEMBER(TypeProto_SparseTensor, elem_type)},
      {"shape", 2, kMessage, kOptional, ZONNX_MEMBER(TypeProto_SparseTensor, shape)},
  };
  static constexpr Field kTypeProto_Opaque[] = {
      {"domain", 1, kString, kOptional, ZONNX_MEMBER(TypeProto_Opaque, domain)},
      {"name", 2, kString, kOptional, ZONNX_MEMBER(TypeProto_Opaque, name)},
  };
  static constexpr Field kOperatorSetIdProto[] = {
      {"domain", 1, kString, kOptional, ZONNX_MEMBER(OperatorSetIdProto, domain)},
      {"version", 2, kInt64, kOptional, ZONNX_MEMBER(OperatorSetIdProto, version)},
  };
  static constexpr Field kFunctionProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(FunctionProto, name)},
      {"input", 4, kString, kRepeated, ZONNX_MEMBER(FunctionProto, input)},
      {"output", 5, kString, kRepeated, ZONNX_MEMBER(FunctionProto, output)},
      {"attribute", 6, kString, kRepeated, ZONNX_MEMBER(FunctionProto, attribute)},
      {"node", 7, kMessage, kRepeated, ZONNX_MEMBER(FunctionProto, node)},
      {"doc_string", 8, kString, kOptional, ZONNX_MEMBER(FunctionProto, doc_string)},
      {"opset_import", 9, kMessage, kRepeated, ZONNX_MEMBER(FunctionProto, opset_import)},
      {"domain", 10, kString, kOptional, ZONNX_MEMBER(FunctionProto, domain)},
      {"attribute_proto", 11, kMessage, kRepeated, ZONNX_MEMBER(FunctionProto, attribute_proto)},
      {"value_info", 12, kMessage, kRepeated, ZONNX_MEMBER(FunctionProto, value_info)},
      {"overload", 13, kString, kOptional, ZONNX_MEMBER(FunctionProto, overload)},
      {"metadata_props", 14, kMessage, kRepeated, ZONNX_MEMBER(FunctionProto, metadata_props)},
  };
  static constexpr Field kSequenceProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(SequenceProto, name)},
      {"elem_type", 2, kInt32, kOptional, ZONNX_MEMBER(SequenceProto, elem_type)},
      {"tensor_values", 3, kMessage, kRepeated, ZONNX_MEMBER(SequenceProto, tensor_values)},
      {"sparse_tensor_values", 4, kMessage, kRepeated,
       ZONNX_MEMBER(SequenceProto, sparse_tensor_values)},
      {"sequence_values", 5, kMessage, kRepeated, ZONNX_MEMBER(SequenceProto, sequence_values)},
      {"map_values", 6, kMessage, kRepeated, ZONNX_MEMBER(SequenceProto, map_values)},
      {"optional_values", 7, kMessage, kRepeated, ZONNX_MEMBER(SequenceProto, optional_values)},
  };
  static constexpr Field kMapProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(MapProto, name)},
      {"key_type", 2, kInt32, kOptional, ZONNX_MEMBER(MapProto, key_type)},
      {"keys", 3, kInt64, kRepeated, ZONNX_MEMBER(MapProto, keys)},
      {"string_keys", 4, kBytes, kRepeated, ZONNX_MEMBER(MapProto, string_keys)},
      {"values", 5, kMessage, kOptional, ZONNX_MEMBER(MapProto, values)},
  };
  static constexpr Field kOptionalProto[] = {
      {"name", 1, kString, kOptional, ZONNX_MEMBER(OptionalProto, name)},
      {"elem_type", 2, kInt32, kOptional, ZONNX_MEMBER(OptionalProto, elem_type)},
      {"tensor_value", 3, kMessage, kOptional, ZONNX_MEMBER(OptionalProto, tensor_value)},
      {"sparse_tensor_value", 4, kMessage, kOptional,
       ZONNX_MEMBER(OptionalProto, sparse_tensor_value)},
      {"sequence_value", 5, kMessage, kOptional, ZONNX_MEMBER(OptionalProto, sequence_value)},
      {"map_value", 6, kMessage, kOptional, ZONNX_MEMBER(OptionalProto, map_value)},
      {"optional_value", 7, kMessage, kOptional, ZONNX_MEMBER(OptionalProto, optional_value)},
  };
  static constexpr Field kOperatorProto[] = {
      {"op_type", 1, kString, kOptional, ZONNX_MEMBER(OperatorProto, op_type)},
      {"since_version", 2, kInt64, kOptional, ZONNX_MEMBER(OperatorProto, since_version)},
      {"status", 3, kEnum, kOptional, ZONNX_MEMBER(OperatorProto, status), "", &kOperatorStatus},
      {"doc_string", 10, kString, kOptional, ZONNX_MEMBER(OperatorProto, doc_string)},
  };
  static constexpr Field kOperatorSetProto[] = {
      {"magic", 1, kString, kOptional, ZONNX_MEMBER(OperatorSetProto, magic)},
      {"ir_version", 2, kInt64, kOptional, ZONNX_MEMBER(OperatorSetProto, ir_version)},
      {"ir_version_prerelease", 3, kString, kOptional,
       ZONNX_MEMBER(OperatorSetProto, ir_version_prerelease)},
      {"domain", 4, kString, kOptional, ZONNX_MEMBER(OperatorSetProto, domain)},
      {"opset_version", 5, kInt64, kOptional, ZONNX_MEMBER(OperatorSetProto, opset_version)},
      {"doc_string", 6, kString, kOptional, ZONNX_MEMBER(OperatorSetProto, doc_string)},
      {"ir_build_metadata", 7, kString, kOptional,
       ZONNX_MEMBER(OperatorSetProto, ir_build_metadata)},
      {"operator", 8, kMessage, kRepeated, ZONNX_MEMBER(OperatorSetProto, operator_)},
      {"functions", 9, kMessage, kRepeated, ZONNX_MEMBER(OperatorSetProto, functions)},
  };
};

#undef ZONNX_MEMBER

inline constexpr std::span<const Field> kFieldsByType[] = {
    MessageTable::kAttributeProto,
    MessageTable::kValueInfoProto,
    MessageTable::kNodeProto,
    MessageTable::kIntIntListEntryProto,
    MessageTable::kNodeDeviceConfigurationProto,
    MessageTable::kShardingSpecProto,
    MessageTable::kShardedDimProto,
    MessageTable::kSimpleShardedDimProto,
    MessageTable::kTrainingInfoProto,
    MessageTable::kModelProto,
    MessageTable::kDeviceConfigurationProto,
    MessageTable::kStringStringEntryProto,
    MessageTable::kTensorAnnotation,
    MessageTable::kGraphProto,
    MessageTable::kTensorProto,
    MessageTable::kTensorProto_Segment,
    MessageTable::kSparseTensorProto,
    MessageTable::kTensorShapeProto,
    MessageTable::kTensorShapeProto_Dimension,
    MessageTable::kTypeProto,
    MessageTable::kTypeProto_Tensor,
    MessageTable::kTypeProto_Sequence,
    MessageTable::kTypeProto_Map,
    MessageTable::kTypeProto_Optional,
    MessageTable::kTypeProto_SparseTensor,
    MessageTable::kTypeProto_Opaque,
    MessageTable::kOperatorSetIdProto,
    MessageTable::kFunctionProto,
    MessageTable::kSequenceProto,
    MessageTable::kMapProto,
    MessageTable::kOptionalProto,
    MessageTable::kOperatorProto,
    MessageTable::kOperatorSetProto,
};

}  // namespace zonnx::detail
