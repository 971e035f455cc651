// As much of a test framework as these tests need. Including it defines main().
#pragma once

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace testing {

inline std::vector<std::pair<const char*, void (*)()>> tests;

inline void expect(bool holds, const char* claim, int line) {
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": expected " + claim);
}

/// Whether `action` throws an Error whose message contains `words`.
template <class Error, class Action>
bool throws(std::string_view words, Action action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

}  // namespace testing

#define TEST(name)                                                                       \
  static void name();                                                                    \
  static const bool name##_is_listed = (testing::tests.emplace_back(#name, name), true); \
  static void name()

#define EXPECT(...) testing::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_THROWS(Error, words, ...) EXPECT(testing::throws<Error>(words, [&] { __VA_ARGS__; }))

int main() {
  int failures = 0;
  for (const auto& [name, test] : testing::tests) {
    try {
      test();
    } catch (const std::exception& error) {
      std::cerr << name << ": " << error.what() << '\n';
      ++failures;
    }
  }
  return failures > 0;
}
