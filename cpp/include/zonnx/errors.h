// What zonnx throws. Failures of the operating system are std::filesystem::filesystem_error.
#pragma once

#include <stdexcept>

namespace zonnx {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The bytes are not the message that was asked for.
struct DecodeError : Error {
  using Error::Error;
};

/// The message could not be read back if it were written.
struct EncodeError : Error {
  using Error::Error;
};

/// A copy or a comparison met messages nested deeper than kMaxDepth.
struct DepthError : Error {
  using Error::Error;
};

/// The message breaks a rule of the ONNX standard.
struct ValidationError : Error {
  using Error::Error;
};

}  // namespace zonnx
