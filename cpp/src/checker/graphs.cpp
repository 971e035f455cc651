// Every value is defined once, before it is used.
#include "checker/rules.h"

namespace zonnx::checker {
namespace {

// A graph, a node and an attribute for each level: anything deeper could not be saved.
constexpr int kDeepestSubgraph = kMaxDepth / 3;

constexpr const char* kOnce = ", which breaks single static assignment (SSA) form";

std::string producer_in(const Scope& scope, size_t index) {
  return Place().at(scope.nodes[index], index).describe();
}

void report_undefined(const String& input, const Scope& scope, const Place& place, Run& run) {
  for (const Scope* level = &scope; level; level = level->outer) {
    if (const std::optional<size_t> index = level->producer(input)) {
      run.report.add(place, "input-not-defined",
                     {"input ", input, " is used before ", producer_in(*level, *index),
                      " produces it: nodes must be topologically sorted, with no cycle"});
      return;
    }
  }
  const std::string_view meant = run.speller.nearest(input, [&](auto offer) {
    for (const Scope* level = &scope; level; level = level->outer) level->names.for_each(offer);
  });
  run.report.add(place, "input-not-defined",
                 {"input ", input, " is not an input, an initializer or the output of any node"},
                 meant);
}

void report_redefined(const String& output, const Scope& scope, const Place& place, Run& run) {
  std::string owner = "an input, an initializer or this very node";
  if (scope.outer && scope.outer->sees(output)) {
    owner = "an enclosing graph";
  } else if (const size_t first = *scope.producer(output); first < place.index) {
    owner = producer_in(scope, first);
  }
  run.report.add(place, "not-ssa", {"output ", output, " is already defined by ", owner, kOnce});
}

// Those of a subgraph need only a name: their types follow from the node that holds it.
void check_port(const ValueInfoProto& value, const Place& place, const Surroundings& around) {
  if (around.depth == 0) return check_interface(value, place, around.run);
  if (value.name.empty()) around.run.report.add(place, "required-field-empty", {"it has no name"});
  check_element_types(*value.type, place, around.run);
}

void check_inputs(const GraphProto& graph, Scope& scope, const Place& place,
                  const Surroundings& around) {
  for (size_t i = 0; i < graph.input.size(); ++i) {
    const ValueInfoProto& input = graph.input[i];
    const Place here = place.at("input", input.name, i);
    check_port(input, here, around);
    if (!input.name.empty() && !scope.names.insert(input.name)) {
      around.run.report.add(here, "not-ssa", {"another input has the same name", kOnce});
    }
  }
}

void check_initializers(const GraphProto& graph, Scope& scope, const Place& place, Run& run) {
  NameSet names(graph.initializer.size() + graph.sparse_initializer.size());
  const auto define = [&](const String& name, const Place& here, bool must_be_input) {
    if (name.empty()) {
      const char* code = name.has_value() ? "required-field-empty" : "required-field-missing";
      run.report.add(here, code, {"it has no name"});
    } else if (!names.insert(name)) {
      run.report.add(here, "not-ssa", {"the initializer name is not unique", kOnce});
    } else if (scope.names.insert(name) && must_be_input) {
      run.report.add(here, "initializer-not-input",
                     {"it is not in the graph's inputs, as it must be before IR version 4"});
    }
  };
  for (size_t i = 0; i < graph.initializer.size(); ++i) {
    const TensorProto& tensor = graph.initializer[i];
    const Place here = place.at("initializer", tensor.name, i);
    define(tensor.name, here, run.ir_version < IR_VERSION_2019_1_22);
    check_tensor(tensor, here, run);
  }
  for (size_t i = 0; i < graph.sparse_initializer.size(); ++i) {
    const SparseTensorProto& sparse = graph.sparse_initializer[i];
    const Place here = place.at("sparse initializer", sparse.values->name, i);
    define(sparse.values->name, here, false);
    check_sparse_tensor(sparse, here, run);
  }
}

void check_outputs(const GraphProto& graph, const Scope& scope, const Place& place,
                   const Surroundings& around) {
  Run& run = around.run;
  for (size_t i = 0; i < graph.output.size(); ++i) {
    const ValueInfoProto& output = graph.output[i];
    const Place here = place.at("output", output.name, i);
    check_port(output, here, around);
    if (output.name.empty() || scope.names.contains(output.name)) continue;
    if (scope.sees(output.name)) {
      run.report.add(here, "graph-output-not-produced",
                     {"it belongs to an enclosing graph: pass it through an Identity node"});
    } else {
      run.report.add(
          here, "graph-output-not-produced", {"it is not an output of any node in the graph"},
          run.speller.nearest(output.name, [&](auto offer) { scope.names.for_each(offer); }));
    }
  }
}

}  // namespace

void check_nodes(Scope& scope, const Place& place, Surroundings around) {
  around.scope = &scope;
  for (size_t i = 0; i < scope.nodes.size(); ++i) {
    const NodeProto& node = scope.nodes[i];
    const Place here = place.at(node, i);
    for (const String& input : node.input) {
      if (!input.empty() && !scope.sees(input)) report_undefined(input, scope, here, around.run);
    }
    check_node(node, here, around);
    for (const String& output : node.output) {
      if (output.empty()) continue;
      if (!scope.names.insert(output) || (scope.outer && scope.outer->sees(output))) {
        report_redefined(output, scope, here, around.run);
      }
    }
  }
}

void check_graph(const GraphProto& graph, const Place& place, const Surroundings& around) {
  Run& run = around.run;
  if (around.depth > kDeepestSubgraph) {
    run.report.add(place, "nested-too-deeply",
                   {"subgraphs are nested more than ", kDeepestSubgraph, " deep"});
    return;
  }
  if (graph.name.empty()) run.report.add(place, "required-field-empty", {"the graph has no name"});
  Scope scope(around.scope, graph.node,
              graph.input.size() + graph.initializer.size() + graph.sparse_initializer.size());
  check_inputs(graph, scope, place, around);
  check_initializers(graph, scope, place, run);
  check_nodes(scope, place, around);
  check_outputs(graph, scope, place, around);
  for (const ValueInfoProto& value : graph.value_info) {
    check_element_types(*value.type, place.at("value_info", value.name), run);
  }
}

}  // namespace zonnx::checker
