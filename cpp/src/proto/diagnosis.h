// Words for errors about files.
#pragma once

#include <string>
#include <string_view>

#include "zonnx/buffer.h"
#include "zonnx/message.h"

namespace zonnx::detail {

/// How much of a file's start the functions below look at.
inline constexpr size_t kHeadSize = 256;

/// `text` in quotes, with control characters escaped and any great length cut.
std::string in_quotes(std::string_view text);

bool is_lfs_pointer(std::string_view head);

/// Throws a DecodeError that names the file, and says what it is if `head` shows that.
[[noreturn]] void throw_unreadable(std::string_view file_name, std::string_view head,
                                   const MessageType& expected, std::string_view cause);

/// Decodes all the bytes of a file, sharing them. Throws as above.
void decode_file(Message& message, const Buffer& bytes, std::string_view file_name);

}  // namespace zonnx::detail
