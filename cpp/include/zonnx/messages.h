// Generated from spec/messages.json by `make generate`. Do not edit.
//
// The messages of the ONNX standard, as structs with value semantics. See fields.h for the members.
#pragma once

#include "zonnx/fields.h"

namespace zonnx {

struct AttributeProto;
struct ValueInfoProto;
struct NodeProto;
struct IntIntListEntryProto;
struct NodeDeviceConfigurationProto;
struct ShardingSpecProto;
struct ShardedDimProto;
struct SimpleShardedDimProto;
struct TrainingInfoProto;
struct ModelProto;
struct DeviceConfigurationProto;
struct StringStringEntryProto;
struct TensorAnnotation;
struct GraphProto;
struct TensorProto;
struct TensorProto_Segment;
struct SparseTensorProto;
struct TensorShapeProto;
struct TensorShapeProto_Dimension;
struct TypeProto;
struct TypeProto_Tensor;
struct TypeProto_Sequence;
struct TypeProto_Map;
struct TypeProto_Optional;
struct TypeProto_SparseTensor;
struct TypeProto_Opaque;
struct OperatorSetIdProto;
struct FunctionProto;
struct SequenceProto;
struct MapProto;
struct OptionalProto;
struct OperatorProto;
struct OperatorSetProto;

enum Version : int32_t {
  _START_VERSION = 0,
  IR_VERSION_2017_10_10 = 1,
  IR_VERSION_2017_10_30 = 2,
  IR_VERSION_2017_11_3 = 3,
  IR_VERSION_2019_1_22 = 4,
  IR_VERSION_2019_3_18 = 5,
  IR_VERSION_2019_9_19 = 6,
  IR_VERSION_2020_5_8 = 7,
  IR_VERSION_2021_7_30 = 8,
  IR_VERSION_2023_5_5 = 9,
  IR_VERSION_2024_3_25 = 10,
  IR_VERSION_2025_05_12 = 11,
  IR_VERSION_2025_08_26 = 12,
  IR_VERSION_2025_11_06 = 13,
  IR_VERSION = 14,
};

enum OperatorStatus : int32_t {
  EXPERIMENTAL = 0,
  STABLE = 1,
};

struct AttributeProto : Message {
  static constexpr uint16_t kTypeIndex = 0;
  AttributeProto() noexcept : Message(kTypeIndex) {}

  enum AttributeType : int32_t {
    UNDEFINED = 0,
    FLOAT = 1,
    INT = 2,
    STRING = 3,
    TENSOR = 4,
    GRAPH = 5,
    SPARSE_TENSOR = 11,
    TYPE_PROTO = 13,
    FLOATS = 6,
    INTS = 7,
    STRINGS = 8,
    TENSORS = 9,
    GRAPHS = 10,
    SPARSE_TENSORS = 12,
    TYPE_PROTOS = 14,
  };

  String name;
  String ref_attr_name;
  String doc_string;
  Scalar<int32_t> type;
  Scalar<float> f;
  Scalar<int64_t> i;
  String s;
  Child<TensorProto> t;
  Child<GraphProto> g;
  Child<SparseTensorProto> sparse_tensor;
  Child<TypeProto> tp;
  Numbers<float> floats;
  Numbers<int64_t> ints;
  Strings strings;
  Messages<TensorProto> tensors;
  Messages<GraphProto> graphs;
  Messages<SparseTensorProto> sparse_tensors;
  Messages<TypeProto> type_protos;
};

struct ValueInfoProto : Message {
  static constexpr uint16_t kTypeIndex = 1;
  ValueInfoProto() noexcept : Message(kTypeIndex) {}

  String name;
  Child<TypeProto> type;
  String doc_string;
  Messages<StringStringEntryProto> metadata_props;
};

struct NodeProto : Message {
  static constexpr uint16_t kTypeIndex = 2;
  NodeProto() noexcept : Message(kTypeIndex) {}

  Strings input;
  Strings output;
  String name;
  String op_type;
  String domain;
  String overload;
  Messages<AttributeProto> attribute;
  String doc_string;
  Messages<StringStringEntryProto> metadata_props;
  Messages<NodeDeviceConfigurationProto> device_configurations;
};

struct IntIntListEntryProto : Message {
  static constexpr uint16_t kTypeIndex = 3;
  IntIntListEntryProto() noexcept : Message(kTypeIndex) {}

  Scalar<int64_t> key;
  Numbers<int64_t> value;
};

struct NodeDeviceConfigurationProto : Message {
  static constexpr uint16_t kTypeIndex = 4;
  NodeDeviceConfigurationProto() noexcept : Message(kTypeIndex) {}

  String configuration_id;
  Messages<ShardingSpecProto> sharding_spec;
  Scalar<int32_t> pipeline_stage;
};

struct ShardingSpecProto : Message {
  static constexpr uint16_t kTypeIndex = 5;
  ShardingSpecProto() noexcept : Message(kTypeIndex) {}

  String tensor_name;
  Numbers<int64_t> device;
  Messages<IntIntListEntryProto> index_to_device_group_map;
  Messages<ShardedDimProto> sharded_dim;
};

struct ShardedDimProto : Message {
  static constexpr uint16_t kTypeIndex = 6;
  ShardedDimProto() noexcept : Message(kTypeIndex) {}

  Scalar<int64_t> axis;
  Messages<SimpleShardedDimProto> simple_sharding;
};

struct SimpleShardedDimProto : Message {
  static constexpr uint16_t kTypeIndex = 7;
  SimpleShardedDimProto() noexcept : Message(kTypeIndex) {}

  Scalar<int64_t> num_shards;

  /// At most one of these is set: select_x() clears the others and gives x to write.
  const Scalar<int64_t>& dim_value() const { return dim_value_; }
  Scalar<int64_t>& select_dim_value() {
    dim_param_.reset();
    return dim_value_;
  }
  const String& dim_param() const { return dim_param_; }
  String& select_dim_param() {
    dim_value_.reset();
    return dim_param_;
  }

 private:
  friend struct detail::MessageTable;
  Scalar<int64_t> dim_value_;
  String dim_param_;
};

struct TrainingInfoProto : Message {
  static constexpr uint16_t kTypeIndex = 8;
  TrainingInfoProto() noexcept : Message(kTypeIndex) {}

  Child<GraphProto> initialization;
  Child<GraphProto> algorithm;
  Messages<StringStringEntryProto> initialization_binding;
  Messages<StringStringEntryProto> update_binding;
};

struct ModelProto : Message {
  static constexpr uint16_t kTypeIndex = 9;
  ModelProto() noexcept : Message(kTypeIndex) {}

  Scalar<int64_t> ir_version;
  Messages<OperatorSetIdProto> opset_import;
  String producer_name;
  String producer_version;
  String domain;
  Scalar<int64_t> model_version;
  String doc_string;
  Child<GraphProto> graph;
  Messages<StringStringEntryProto> metadata_props;
  Messages<TrainingInfoProto> training_info;
  Messages<FunctionProto> functions;
  Messages<DeviceConfigurationProto> configuration;
};

struct DeviceConfigurationProto : Message {
  static constexpr uint16_t kTypeIndex = 10;
  DeviceConfigurationProto() noexcept : Message(kTypeIndex) {}

  String name;
  Scalar<int32_t> num_devices;
  Strings device;
};

struct StringStringEntryProto : Message {
  static constexpr uint16_t kTypeIndex = 11;
  StringStringEntryProto() noexcept : Message(kTypeIndex) {}

  String key;
  String value;
};

struct TensorAnnotation : Message {
  static constexpr uint16_t kTypeIndex = 12;
  TensorAnnotation() noexcept : Message(kTypeIndex) {}

  String tensor_name;
  Messages<StringStringEntryProto> quant_parameter_tensor_names;
};

struct GraphProto : Message {
  static constexpr uint16_t kTypeIndex = 13;
  GraphProto() noexcept : Message(kTypeIndex) {}

  Messages<NodeProto> node;
  String name;
  Messages<TensorProto> initializer;
  Messages<SparseTensorProto> sparse_initializer;
  String doc_string;
  Messages<ValueInfoProto> input;
  Messages<ValueInfoProto> output;
  Messages<ValueInfoProto> value_info;
  Messages<TensorAnnotation> quantization_annotation;
  Messages<StringStringEntryProto> metadata_props;
};

struct TensorProto : Message {
  static constexpr uint16_t kTypeIndex = 14;
  TensorProto() noexcept : Message(kTypeIndex) {}

  using Segment = TensorProto_Segment;

  enum DataType : int32_t {
    UNDEFINED = 0,
    FLOAT = 1,
    UINT8 = 2,
    INT8 = 3,
    UINT16 = 4,
    INT16 = 5,
    INT32 = 6,
    INT64 = 7,
    STRING = 8,
    BOOL = 9,
    FLOAT16 = 10,
    DOUBLE = 11,
    UINT32 = 12,
    UINT64 = 13,
    COMPLEX64 = 14,
    COMPLEX128 = 15,
    BFLOAT16 = 16,
    FLOAT8E4M3FN = 17,
    FLOAT8E4M3FNUZ = 18,
    FLOAT8E5M2 = 19,
    FLOAT8E5M2FNUZ = 20,
    UINT4 = 21,
    INT4 = 22,
    FLOAT4E2M1 = 23,
    FLOAT8E8M0 = 24,
    UINT2 = 25,
    INT2 = 26,
    FLOAT6E2M3 = 27,
    FLOAT6E3M2 = 28,
  };

  enum DataLocation : int32_t {
    DEFAULT = 0,
    EXTERNAL = 1,
  };

  Numbers<int64_t> dims;
  Scalar<int32_t> data_type;
  Child<TensorProto_Segment> segment;
  Numbers<float> float_data;
  Numbers<int32_t> int32_data;
  Strings string_data;
  Numbers<int64_t> int64_data;
  String name;
  String doc_string;
  String raw_data;
  Messages<StringStringEntryProto> external_data;
  Scalar<int32_t> data_location;
  Numbers<double> double_data;
  Numbers<uint64_t> uint64_data;
  Messages<StringStringEntryProto> metadata_props;
};

struct TensorProto_Segment : Message {
  static constexpr uint16_t kTypeIndex = 15;
  TensorProto_Segment() noexcept : Message(kTypeIndex) {}

  Scalar<int64_t> begin;
  Scalar<int64_t> end;
};

struct SparseTensorProto : Message {
  static constexpr uint16_t kTypeIndex = 16;
  SparseTensorProto() noexcept : Message(kTypeIndex) {}

  Child<TensorProto> values;
  Child<TensorProto> indices;
  Numbers<int64_t> dims;
};

struct TensorShapeProto : Message {
  static constexpr uint16_t kTypeIndex = 17;
  TensorShapeProto() noexcept : Message(kTypeIndex) {}

  using Dimension = TensorShapeProto_Dimension;

  Messages<TensorShapeProto_Dimension> dim;
};

struct TensorShapeProto_Dimension : Message {
  static constexpr uint16_t kTypeIndex = 18;
  TensorShapeProto_Dimension() noexcept : Message(kTypeIndex) {}

  String denotation;

  /// At most one of these is set: select_x() clears the others and gives x to write.
  const Scalar<int64_t>& dim_value() const { return dim_value_; }
  Scalar<int64_t>& select_dim_value() {
    dim_param_.reset();
    return dim_value_;
  }
  const String& dim_param() const { return dim_param_; }
  String& select_dim_param() {
    dim_value_.reset();
    return dim_param_;
  }

 private:
  friend struct detail::MessageTable;
  Scalar<int64_t> dim_value_;
  String dim_param_;
};

struct TypeProto : Message {
  static constexpr uint16_t kTypeIndex = 19;
  TypeProto() noexcept : Message(kTypeIndex) {}

  using Tensor = TypeProto_Tensor;
  using Sequence = TypeProto_Sequence;
  using Map = TypeProto_Map;
  using Optional = TypeProto_Optional;
  using SparseTensor = TypeProto_SparseTensor;
  using Opaque = TypeProto_Opaque;

  String denotation;

  /// At most one of these is set: select_x() clears the others and gives x to write.
  const Child<TypeProto_Tensor>& tensor_type() const { return tensor_type_; }
  Child<TypeProto_Tensor>& select_tensor_type() {
    sequence_type_.reset();
    map_type_.reset();
    optional_type_.reset();
    sparse_tensor_type_.reset();
    opaque_type_.reset();
    return tensor_type_;
  }
  const Child<TypeProto_Sequence>& sequence_type() const { return sequence_type_; }
  Child<TypeProto_Sequence>& select_sequence_type() {
    tensor_type_.reset();
    map_type_.reset();
    optional_type_.reset();
    sparse_tensor_type_.reset();
    opaque_type_.reset();
    return sequence_type_;
  }
  const Child<TypeProto_Map>& map_type() const { return map_type_; }
  Child<TypeProto_Map>& select_map_type() {
    tensor_type_.reset();
    sequence_type_.reset();
    optional_type_.reset();
    sparse_tensor_type_.reset();
    opaque_type_.reset();
    return map_type_;
  }
  const Child<TypeProto_Optional>& optional_type() const { return optional_type_; }
  Child<TypeProto_Optional>& select_optional_type() {
    tensor_type_.reset();
    sequence_type_.reset();
    map_type_.reset();
    sparse_tensor_type_.reset();
    opaque_type_.reset();
    return optional_type_;
  }
  const Child<TypeProto_SparseTensor>& sparse_tensor_type() const { return sparse_tensor_type_; }
  Child<TypeProto_SparseTensor>& select_sparse_tensor_type() {
    tensor_type_.reset();
    sequence_type_.reset();
    map_type_.reset();
    optional_type_.reset();
    opaque_type_.reset();
    return sparse_tensor_type_;
  }
  const Child<TypeProto_Opaque>& opaque_type() const { return opaque_type_; }
  Child<TypeProto_Opaque>& select_opaque_type() {
    tensor_type_.reset();
    sequence_type_.reset();
    map_type_.reset();
    optional_type_.reset();
    sparse_tensor_type_.reset();
    return opaque_type_;
  }

 private:
  friend struct detail::MessageTable;
  Child<TypeProto_Tensor> tensor_type_;
  Child<TypeProto_Sequence> sequence_type_;
  Child<TypeProto_Map> map_type_;
  Child<TypeProto_Optional> optional_type_;
  Child<TypeProto_SparseTensor> sparse_tensor_type_;
  Child<TypeProto_Opaque> opaque_type_;
};

struct TypeProto_Tensor : Message {
  static constexpr uint16_t kTypeIndex = 20;
  TypeProto_Tensor() noexcept : Message(kTypeIndex) {}

  Scalar<int32_t> elem_type;
  Child<TensorShapeProto> shape;
};

struct TypeProto_Sequence : Message {
  static constexpr uint16_t kTypeIndex = 21;
  TypeProto_Sequence() noexcept : Message(kTypeIndex) {}

  Child<TypeProto> elem_type;
};

struct TypeProto_Map : Message {
  static constexpr uint16_t kTypeIndex = 22;
  TypeProto_Map() noexcept : Message(kTypeIndex) {}

  Scalar<int32_t> key_type;
  Child<TypeProto> value_type;
};

struct TypeProto_Optional : Message {
  static constexpr uint16_t kTypeIndex = 23;
  TypeProto_Optional() noexcept : Message(kTypeIndex) {}

  Child<TypeProto> elem_type;
};

struct TypeProto_SparseTensor : Message {
  static constexpr uint16_t kTypeIndex = 24;
  TypeProto_SparseTensor() noexcept : Message(kTypeIndex) {}

  Scalar<int32_t> elem_type;
  Child<TensorShapeProto> shape;
};

struct TypeProto_Opaque : Message {
  static constexpr uint16_t kTypeIndex = 25;
  TypeProto_Opaque() noexcept : Message(kTypeIndex) {}

  String domain;
  String name;
};

struct OperatorSetIdProto : Message {
  static constexpr uint16_t kTypeIndex = 26;
  OperatorSetIdProto() noexcept : Message(kTypeIndex) {}

  String domain;
  Scalar<int64_t> version;
};

struct FunctionProto : Message {
  static constexpr uint16_t kTypeIndex = 27;
  FunctionProto() noexcept : Message(kTypeIndex) {}

  String name;
  Strings input;
  Strings output;
  Strings attribute;
  Messages<AttributeProto> attribute_proto;
  Messages<NodeProto> node;
  String doc_string;
  Messages<OperatorSetIdProto> opset_import;
  String domain;
  String overload;
  Messages<ValueInfoProto> value_info;
  Messages<StringStringEntryProto> metadata_props;
};

struct SequenceProto : Message {
  static constexpr uint16_t kTypeIndex = 28;
  SequenceProto() noexcept : Message(kTypeIndex) {}

  enum DataType : int32_t {
    UNDEFINED = 0,
    TENSOR = 1,
    SPARSE_TENSOR = 2,
    SEQUENCE = 3,
    MAP = 4,
    OPTIONAL = 5,
  };

  String name;
  Scalar<int32_t> elem_type;
  Messages<TensorProto> tensor_values;
  Messages<SparseTensorProto> sparse_tensor_values;
  Messages<SequenceProto> sequence_values;
  Messages<MapProto> map_values;
  Messages<OptionalProto> optional_values;
};

struct MapProto : Message {
  static constexpr uint16_t kTypeIndex = 29;
  MapProto() noexcept : Message(kTypeIndex) {}

  String name;
  Scalar<int32_t> key_type;
  Numbers<int64_t> keys;
  Strings string_keys;
  Child<SequenceProto> values;
};

struct OptionalProto : Message {
  static constexpr uint16_t kTypeIndex = 30;
  OptionalProto() noexcept : Message(kTypeIndex) {}

  enum DataType : int32_t {
    UNDEFINED = 0,
    TENSOR = 1,
    SPARSE_TENSOR = 2,
    SEQUENCE = 3,
    MAP = 4,
    OPTIONAL = 5,
  };

  String name;
  Scalar<int32_t> elem_type;
  Child<TensorProto> tensor_value;
  Child<SparseTensorProto> sparse_tensor_value;
  Child<SequenceProto> sequence_value;
  Child<MapProto> map_value;
  Child<OptionalProto> optional_value;
};

struct OperatorProto : Message {
  static constexpr uint16_t kTypeIndex = 31;
  OperatorProto() noexcept : Message(kTypeIndex) {}

  String op_type;
  Scalar<int64_t> since_version;
  Scalar<int32_t> status;
  String doc_string;
};

struct OperatorSetProto : Message {
  static constexpr uint16_t kTypeIndex = 32;
  OperatorSetProto() noexcept : Message(kTypeIndex) {}

  String magic;
  Scalar<int64_t> ir_version;
  String ir_version_prerelease;
  String ir_build_metadata;
  String domain;
  Scalar<int64_t> opset_version;
  String doc_string;
  Messages<OperatorProto> operator_;
  Messages<FunctionProto> functions;
};

}  // namespace zonnx
