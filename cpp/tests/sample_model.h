#pragma once

#include "zonnx/messages.h"

inline constexpr int64_t kSampleLength = 2048;

inline void describe_vector(zonnx::ValueInfoProto& value, const char* name) {
  value.name = name;
  auto& tensor = value.type.edit().select_tensor_type().edit();
  tensor.elem_type = zonnx::TensorProto::UINT8;
  tensor.shape.edit().dim.add().select_dim_value() = kSampleLength;
}

/// y = x + w, where w is large enough to be shared and to go into a data file.
inline zonnx::ModelProto sample_model() {
  zonnx::ModelProto model;
  model.ir_version = 10;
  model.producer_name = "tests";
  model.opset_import.add().version = 21;

  zonnx::GraphProto& graph = model.graph.edit();
  graph.name = "sample";
  describe_vector(graph.input.add(), "x");
  describe_vector(graph.output.add(), "y");

  zonnx::TensorProto& weight = graph.initializer.add();
  weight.name = "w";
  weight.data_type = zonnx::TensorProto::UINT8;
  weight.dims.push_back(kSampleLength);
  weight.raw_data = zonnx::Buffer::copy_of(std::string(kSampleLength, 'w'));

  zonnx::NodeProto& node = graph.node.add();
  node.op_type = "Add";
  node.input.push_back("x");
  node.input.push_back("w");
  node.output.push_back("y");
  return model;
}
