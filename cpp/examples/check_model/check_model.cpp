// Prints everything that is wrong with a model, and exits with 1 if anything is.
#include <zonnx/checker.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: check_model MODEL\n";
    return 2;
  }
  const zonnx::Problems problems = zonnx::find_problems(std::filesystem::path(argv[1]));
  for (const zonnx::Problem& problem : problems) std::cout << problem.to_string() << '\n';
  return problems.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "check_model: " << error.what() << '\n';
  return 1;
}
