// The names that zonnx gives to data files.
#pragma once

#include <string>
#include <string_view>

namespace zonnx::detail {

/// Of ASCII letters only.
std::string lower_case(std::string text);

/// `text` itself if it is a harmless file name on every system, and otherwise one made from it.
std::string portable_name(std::string_view text);

/// "m.onnx.data" and 2 give "m.onnx-00002.data".
std::string numbered_name(std::string_view location, size_t number);

/// Whether numbered_name() makes `name` from `location`.
bool is_numbered_name(std::string_view name, std::string_view location);

}  // namespace zonnx::detail
