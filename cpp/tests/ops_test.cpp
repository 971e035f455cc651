#include "zonnx/ops.h"

#include <algorithm>
#include <future>

#include "testing.h"

using namespace zonnx::ops;

TEST(finds_the_version_in_force) {
  EXPECT(find("Conv", 10)->since_version == 1);
  EXPECT(find("Conv", 11)->since_version == 11);
  EXPECT(find("Conv") == history("Conv").back());
  EXPECT(find("Scatter")->deprecated);
  EXPECT(!find("Gelu", 19) && !find("Scaler") && find("Scaler", 1, "ai.onnx.ml"));
}

TEST(counts_inputs_and_outputs) {
  const Count conv = find("Conv")->input_count();
  EXPECT(conv.min == 2 && conv.max == 3 && conv.contains(3) && !conv.contains(4));
  EXPECT(find("Concat")->input_count().max == kUnbounded);
  EXPECT(find("Loop")->input_count().min == 2);
  EXPECT(find("BatchNormalization", 15)->output_counts == std::vector{1, 3});
}

TEST(gives_attributes_and_constraints) {
  const Signature& norm = *find("LayerNormalization", 17);
  EXPECT(norm.allows_other_attributes && !norm.attribute("absent"));
  EXPECT(norm.attribute("epsilon")->default_value.f == 1e-5f);
  EXPECT(find("Cast")->attribute("to")->required);
  EXPECT(find("Not")->type_constraint("T")->allowed == std::vector<std::string>{"tensor(bool)"});
}

TEST(lists_in_order) {
  EXPECT(std::ranges::is_sorted(all_signatures(), {}, [](const Signature* each) {
    return std::tie(each->domain, each->name, each->since_version);
  }));
}

TEST(registers_and_deregisters) {
  EXPECT(!opset_range("test"));
  const Signature& later = register_signature({.name = "Op", .domain = "test", .since_version = 5});
  const Signature& earlier =
      register_signature({.name = "Op", .domain = "test", .since_version = 2});
  EXPECT(history("Op", "test") == std::vector{&earlier, &later});
  EXPECT(opset_range("test")->first == 2 && opset_range("test")->last == 5);
  EXPECT_THROWS(SchemaError, "test.Op-5 is already registered", register_signature(later));

  deregister_signature("Op", 5, "test");
  EXPECT(find("Op", 9, "test") == &earlier && later.name == "Op");
  EXPECT_THROWS(SchemaError, "test.Op-3 is not registered", deregister_signature("Op", 3, "test"));
}

TEST(refuses_a_malformed_signature) {
  const Signature variadic{.name = "Bad", .inputs = {{"xs", "T", Arity::kVariadic}, {"y", "T"}}};
  EXPECT_THROWS(SchemaError, "'xs' is not the last", register_signature(variadic));
  const Signature repeated{.name = "Bad", .attributes = {{"a"}, {"a"}}};
  EXPECT_THROWS(SchemaError, "'a' is listed twice", register_signature(repeated));
  EXPECT(!find("Bad"));
}

TEST(serves_many_threads) {
  std::vector<std::future<void>> threads;
  for (int first = 0; first < 400; first += 100) {
    threads.push_back(std::async(std::launch::async, [first] {
      for (int version = first; version < first + 100; ++version) {
        register_signature({.name = "Op", .domain = "threads", .since_version = version});
        EXPECT(find("Op", version, "threads")->since_version == version);
      }
    }));
  }
  for (auto& thread : threads) thread.get();
  EXPECT(history("Op", "threads").size() == 400);
}
