// Writes valid.onnx and misspelt.onnx into the current folder, for trying the examples on.
#include "sample_model.h"
#include "zonnx/io.h"

int main() {
  zonnx::ModelProto model = sample_model();
  zonnx::save_model(model, "valid.onnx", {.layout = zonnx::Layout::kExternalData});
  model.graph.edit().node[0].op_type = "Addd";
  zonnx::save_model(model, "misspelt.onnx");
}
