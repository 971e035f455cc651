// Finds the tensors of a model.
#include "zonnx/external_data.h"

namespace zonnx {
namespace {

template <class M>
const M* as(const Message& message) {
  return &message.type_info() == &type_of<M>() ? static_cast<const M*>(&message) : nullptr;
}

template <class Tensor>
class Collector {
 public:
  explicit Collector(const Message& root) {
    if (const auto* model = as<ModelProto>(root)) add(*model);
    if (const auto* graph = as<GraphProto>(root)) add(*graph, 0);
    if (const auto* function = as<FunctionProto>(root)) {
      add(function->node, 0);
      add_defaults(*function);
    }
    if (const auto* training = as<TrainingInfoProto>(root)) add(*training);
    if (const auto* node = as<NodeProto>(root)) add(*node, 0);
    if (const auto* attribute = as<AttributeProto>(root)) add(*attribute, 0);
    if (const auto* sparse = as<SparseTensorProto>(root)) add(*sparse);
    if (const auto* tensor = as<TensorProto>(root)) add(*tensor, TensorRole::kOther);
  }

  std::vector<TensorUse<Tensor>> uses;

 private:
  void add(const ModelProto& model) {
    add(*model.graph, 0);
    for (const FunctionProto& function : model.functions) add(function.node, 0);
    in_main_part_ = false;
    for (const FunctionProto& function : model.functions) add_defaults(function);
    for (const TrainingInfoProto& training : model.training_info) add(training);
  }

  void add_defaults(const FunctionProto& function) {
    for (const AttributeProto& attribute : function.attribute_proto) add(attribute, 0);
  }

  void add(const TrainingInfoProto& training) {
    add(*training.initialization, 0);
    add(*training.algorithm, 0);
  }

  void add(const GraphProto& graph, int depth) {
    if (depth > kMaxDepth) throw DepthError("subgraphs are nested deeper than the limit");
    for (const TensorProto& tensor : graph.initializer) add(tensor, TensorRole::kInitializer);
    for (const SparseTensorProto& sparse : graph.sparse_initializer) add(sparse);
    add(graph.node, depth);
  }

  void add(const Messages<NodeProto>& nodes, int depth) {
    for (const NodeProto& node : nodes) add(node, depth);
  }

  void add(const NodeProto& node, int depth) {
    for (const AttributeProto& attribute : node.attribute) add(attribute, depth);
  }

  void add(const AttributeProto& attribute, int depth) {
    if (attribute.t.has_value()) add(*attribute.t, TensorRole::kAttribute);
    for (const TensorProto& tensor : attribute.tensors) add(tensor, TensorRole::kAttribute);
    if (attribute.sparse_tensor.has_value()) add(*attribute.sparse_tensor);
    for (const SparseTensorProto& sparse : attribute.sparse_tensors) add(sparse);
    if (attribute.g.has_value()) add(*attribute.g, depth + 1);
    for (const GraphProto& graph : attribute.graphs) add(graph, depth + 1);
  }

  void add(const SparseTensorProto& sparse) {
    if (sparse.values.has_value()) add(*sparse.values, TensorRole::kOther);
    if (sparse.indices.has_value()) add(*sparse.indices, TensorRole::kOther);
  }

  // Tensor is not const only when the model is not.
  void add(const TensorProto& tensor, TensorRole role) {
    uses.push_back({const_cast<Tensor*>(&tensor), in_main_part_ ? role : TensorRole::kOther});
  }

  bool in_main_part_ = true;
};

}  // namespace

std::vector<TensorUse<const TensorProto>> tensors_of(const ModelProto& model) {
  return Collector<const TensorProto>(model).uses;
}

std::vector<TensorUse<TensorProto>> tensors_of(ModelProto& model) {
  return Collector<TensorProto>(model).uses;
}

std::vector<TensorProto*> external_tensors_of(Message& message) {
  std::vector<TensorProto*> tensors;
  for (const auto& use : Collector<TensorProto>(message).uses) {
    if (is_external(*use.tensor)) tensors.push_back(use.tensor);
  }
  return tensors;
}

}  // namespace zonnx
