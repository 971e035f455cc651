// Writing files so that nobody sees them half written.
#pragma once

#include <filesystem>
#include <vector>

#include "proto/os.h"
#include "zonnx/io.h"

namespace zonnx::detail {

/// The contents of a file, in consecutive parts.
using Pieces = std::vector<Buffer>;

uint64_t size_of(const Pieces& pieces);

/// Writes the files of one save, and reports its progress.
class MeteredWriter {
 public:
  MeteredWriter(const Progress& progress, uint64_t total) : progress_(progress), total_(total) {}

  /// Hands `pieces` to `sink` a few megabytes at a time.
  void write(const Pieces& pieces, const std::function<void(std::span<const Buffer>)>& sink);
  void write(const Pieces& pieces, os::File& file);

 private:
  const Progress& progress_;
  uint64_t total_;
  uint64_t done_ = 0;
};

/// A file under a temporary name beside its target. It is removed unless it was published or kept.
class StagedFile {
 public:
  /// Only chooses the name.
  explicit StagedFile(std::filesystem::path target);
  StagedFile(const StagedFile&) = delete;
  ~StagedFile();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& target() const { return target_; }

  /// Whose owner, mode and access list it gets, if there is no file at its target.
  void take_access_from(std::filesystem::path precedent) { precedent_ = std::move(precedent); }
  /// Bits of that mode which it does not get.
  void withhold(std::filesystem::perms bits) { withheld_ = bits; }
  /// With `durable`, the bytes are on the disk when it returns.
  void write(const Pieces& pieces, MeteredWriter& writer, bool durable);
  /// Renames the file to its target.
  void publish();
  /// Puts the file at its target and leaves it under its temporary name too.
  void publish_twin();
  /// Whether the file stays when this object goes.
  void keep(bool kept) { kept_ = kept; }

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  std::filesystem::path precedent_;
  std::filesystem::perms withheld_ = std::filesystem::perms::none;
  bool kept_ = false;
};

/// Where a save to some path goes.
struct Destination {
  explicit Destination(const std::filesystem::path& path);

  /// The path with its links followed; for a pipe or a device, the path as given.
  std::filesystem::path file;
  /// Whether it is a pipe or a device, beside which no data file can lie.
  bool is_stream = false;
  /// Whether to open `file` instead of replacing it.
  bool in_place = false;
  /// Whether there are old contents to protect.
  bool occupied = false;

  void write_in_place(const Pieces& pieces, MeteredWriter& writer) const;
};

/// Writes one file, all or nothing.
void write_file(const std::filesystem::path& path, const Pieces& pieces, const Progress& progress,
                std::filesystem::perms withheld = std::filesystem::perms::none);

}  // namespace zonnx::detail
