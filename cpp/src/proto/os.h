// Every call into the operating system that the standard library does not make for us. They are
// in os_posix.cpp and os_windows.cpp.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "zonnx/buffer.h"

namespace zonnx::os {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
using Descriptor = void*;
inline constexpr Descriptor kClosed = nullptr;
#else
inline constexpr bool kIsWindows = false;
using Descriptor = int;
inline constexpr Descriptor kClosed = -1;
#endif

inline constexpr size_t kHugePageSize = size_t{2} << 20;

/// Fresh memory, in huge pages where the system has them: filling ordinary pages spends most of its
/// time in page faults. Throws std::bad_alloc.
void* allocate_pages(size_t size);
void free_pages(void* pages, size_t size) noexcept;
/// Gives back the memory behind some of the pages, whose addresses stay reserved.
void discard_pages(void* pages, size_t size) noexcept;

/// The processors that this process may keep busy, by its affinity and its container's quota.
unsigned processor_count();

/// Between paths and the UTF-8 of locations and error messages. The standard library's own
/// conversions to and from std::string use a code page on Windows, and must not be used.
std::filesystem::path path_of(std::string_view text);
std::string text_of(const std::filesystem::path& path);

/// A temporary name can pass Windows' MAX_PATH where the output's does not. This spells it so that
/// any library can open it.
std::filesystem::path unlimited(const std::filesystem::path& path);

/// Equal for two paths that differ in letter case alone, where the system as a rule ignores that.
std::filesystem::path folded(const std::filesystem::path& path);

/// The path's last part as its folder spells it, if the file exists and the system takes several
/// spellings. A link is not followed.
std::filesystem::path stored_name(const std::filesystem::path& path);

/// As std::filesystem::canonical() and weakly_canonical(), which fail on some of Windows' drives.
std::filesystem::path canonical(const std::filesystem::path& path, std::error_code& error);
std::filesystem::path weakly_canonical(const std::filesystem::path& path, std::error_code& error);

/// Whether it is a pipe or a device that std::filesystem::status() would not tell from a file.
bool names_a_stream(const std::filesystem::path& path);

/// Renames `source` over `target`, even while that is open or mapped.
void replace(const std::filesystem::path& source, const std::filesystem::path& target);
/// Removes a file if it can, even while that is open or mapped.
void remove(const std::filesystem::path& path) noexcept;

/// Tells a file from all others, a later one of the same name included.
struct FileId {
  uint64_t device;
  uint64_t number;
  /// In nanoseconds, or 0 where the system does not say. A deleted file's number is used again.
  int64_t created;

  bool operator==(const FileId&) const = default;
};

/// Of the file that the path leads to, if there is one.
std::optional<FileId> file_id(const std::filesystem::path& path);

/// It changes when a file is written or replaced.
struct FileVersion {
  uint64_t number;
  uint64_t size;
  int64_t written;

  bool operator==(const FileVersion&) const = default;
};

/// Of the file that the path leads to, if there is one.
std::optional<FileVersion> file_version(const std::filesystem::path& path);

/// When the file was made or last changed in any way, in nanoseconds since 1970. Unlike the time of
/// writing, a copy does not inherit it.
std::optional<int64_t> time_of_change(const std::filesystem::path& path);

/// Parts that come from File::map() do not stay resident for having been compared.
bool same_bytes(const Buffer& first, const Buffer& second);

/// An open file. Failures are std::filesystem::filesystem_error, and name path().
class File {
 public:
  static File open_to_read(const std::filesystem::path& path);
  /// Empties or creates the file.
  static File open_to_write(const std::filesystem::path& path);
  /// Creates `path`, which is to become `target`. It gets the owner, mode and access list of the
  /// file at `target` or else at `precedent`, less the `withheld` bits of a mode. Errors name
  /// `target`, and it is one if that may not be written.
  static File create_replacement(const std::filesystem::path& path,
                                 const std::filesystem::path& target,
                                 const std::filesystem::path& precedent,
                                 std::filesystem::perms withheld);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, kClosed)), path_(std::move(other.path_)) {}
  ~File();

  const std::filesystem::path& path() const { return path_; }
  bool is_regular() const;
  uint64_t size() const;

  /// Reads exactly `size` bytes. Several threads may call it at once.
  void read_at(uint64_t offset, char* out, size_t size) const;
  /// Reads up to `size` bytes from a pipe, and none only at its end.
  size_t read_some(char* out, size_t size);
  /// The first `size` bytes, mapped. They outlive the File.
  Buffer map(size_t size) const;

  /// Pieces that come from map() do not stay resident for having been written.
  void write(std::span<const Buffer> pieces);
  void sync();
  /// Some file systems report a failed write only here.
  void close();

 private:
  /// Throws the system's last error if opening gave no descriptor.
  File(Descriptor descriptor, const std::filesystem::path& name);
  [[noreturn]] void fail() const;

  Descriptor descriptor_;
  std::filesystem::path path_;
};

#ifndef _WIN32  // Windows lets nobody empty a mapped file.
/// Whether a map that File::map() made of the file with this device and number is still in use.
bool is_mapped(uint64_t device, uint64_t number);
/// Makes those maps show `copy`, which has the same bytes, at the same addresses.
void move_maps(uint64_t device, uint64_t number, Descriptor copy);
#endif

/// Keeps other holders of the same folder's lock waiting, in any process. It gives up after some
/// seconds, or where there are no locks, since a program may hold this one for its own reasons.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  ~FolderLock();

 private:
  static constexpr std::chrono::seconds kLongestWait{10};

  Descriptor descriptor_;
};

/// Makes earlier renames in the folder durable, where the file system can.
void sync_folder(const std::filesystem::path& folder) noexcept;

}  // namespace zonnx::os
