#include "sample_model.h"
#include "testing.h"
#include "zonnx/checker.h"
#include "zonnx/io.h"
#include "zonnx/ops.h"

using namespace zonnx;

TEST(accepts_a_valid_model) { EXPECT(find_problems(sample_model()).empty()); }

TEST(reports_every_problem) {
  ModelProto model = sample_model();
  NodeProto& node = model.graph.edit().node[0];
  node.op_type = "Addd";
  node.input[0] = "absent";
  const Problems problems = find_problems(model);
  EXPECT(problems.size() == 2 && problems[0].node_index == 0 && problems[1].node_index == 0);
  EXPECT_THROWS(ValidationError, "'Add'", check_model(model));
  EXPECT_THROWS(ValidationError, "'absent'", check_model(model));
}

TEST(checks_the_data_files_of_a_path) {
  const std::filesystem::path path = "checked.onnx";
  save_model(sample_model(), path, {.layout = Layout::kExternalData});
  EXPECT(find_problems(path).empty());
  std::filesystem::remove("checked.onnx.data");
  EXPECT_THROWS(ValidationError, "checked.onnx.data", check_model(path));
}

TEST(sees_a_registered_signature) {
  ModelProto model = sample_model();
  OperatorSetIdProto& opset = model.opset_import.add();
  opset.domain = model.graph.edit().node[0].domain = "test";
  opset.version = 1;
  EXPECT(find_problems(model, {.custom_domains = true}).size() == 1);
  ops::register_signature({
      .name = "Add",
      .domain = "test",
      .inputs = {{"A", "tensor(uint8)"}, {"B", "tensor(uint8)"}},
      .outputs = {{"C", "tensor(uint8)"}},
  });
  EXPECT(find_problems(model, {.custom_domains = true}).empty());
}
