// Times the loading of a model, and says what is in it.
#include <zonnx/io.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

constexpr const char* kUsage =
    "usage: load_time MODEL [RUNS] [THREADS] [nocopy]\n"
    "  RUNS     how many times to load the model (5)\n"
    "  THREADS  the most threads that read; 0 chooses by the processors at hand (0)\n"
    "  nocopy   map the weights instead of reading them\n";

struct Arguments {
  unsigned runs = 5;
  zonnx::LoadOptions options;
};

bool parse_number(std::string_view text, unsigned& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

std::optional<Arguments> parse(std::vector<std::string_view> words) {
  Arguments arguments;
  arguments.options.map = !words.empty() && words.back() == "nocopy";
  if (arguments.options.map) words.pop_back();
  const bool valid = words.size() <= 2 &&
                     (words.size() < 1 || parse_number(words[0], arguments.runs)) &&
                     (words.size() < 2 || parse_number(words[1], arguments.options.threads));
  return valid && arguments.runs > 0 ? std::optional(arguments) : std::nullopt;
}

// A model's text must not steer the terminal, so anything but printable ASCII appears as \xNN.
std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte <= '~') {
      shown += static_cast<char>(byte);
    } else {
      shown += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return shown;
}

void report(const zonnx::ModelProto& model, const std::vector<double>& times) {
  const zonnx::GraphProto& graph = *model.graph;
  std::cout << std::fixed << std::setprecision(3)
            << "average:      " << std::reduce(times.begin(), times.end()) / times.size() << " ms\n"
            << "minimum:      " << std::ranges::min(times) << " ms\n"
            << "maximum:      " << std::ranges::max(times) << " ms\n"
            << "IR version:   " << model.ir_version << '\n'
            << "producer:     " << printable(model.producer_name) << '\n'
            << "graph:        " << printable(graph.name) << '\n'
            << "nodes:        " << graph.node.size() << '\n'
            << "inputs:       " << graph.input.size() << '\n'
            << "outputs:      " << graph.output.size() << '\n'
            << "initializers: " << graph.initializer.size() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const auto arguments = argc < 2 ? std::nullopt : parse({argv + 2, argv + argc});
  if (!arguments) {
    std::cerr << kUsage;
    return 2;
  }
  std::vector<double> times;
  while (times.size() < arguments->runs) {
    const auto start = std::chrono::steady_clock::now();
    const zonnx::ModelProto model = zonnx::load_model(argv[1], arguments->options);
    const auto elapsed = std::chrono::steady_clock::now() - start;
    times.push_back(std::chrono::duration<double, std::milli>(elapsed).count());
    if (times.size() == arguments->runs) report(model, times);
  }
} catch (const std::exception& error) {
  std::cerr << "load_time: " << error.what() << '\n';
  return 1;
}
