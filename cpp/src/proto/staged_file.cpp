#include "proto/staged_file.h"

#include "proto/data_names.h"
#include "proto/links.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// Bounds the wait for a report or an interrupt, and how much of a mapped source is resident.
constexpr size_t kBatchSize = 8 << 20;

}  // namespace

uint64_t size_of(const Pieces& pieces) {
  uint64_t size = 0;
  for (const Buffer& piece : pieces) size += piece.size();
  return size;
}

void MeteredWriter::write(const Pieces& pieces,
                          const std::function<void(std::span<const Buffer>)>& sink) {
  Pieces batch;
  size_t batch_size = 0;
  const auto flush = [&] {
    sink(batch);
    batch.clear();
    done_ += std::exchange(batch_size, 0);
    if (progress_) progress_(done_, total_);
  };
  for (const Buffer& piece : pieces) {
    for (std::string_view rest = piece.view(); !rest.empty();) {
      const std::string_view part = rest.substr(0, kBatchSize - batch_size);
      batch.push_back(piece.slice(part));
      rest.remove_prefix(part.size());
      batch_size += part.size();
      if (batch_size == kBatchSize) flush();
    }
  }
  if (batch_size) flush();
}

void MeteredWriter::write(const Pieces& pieces, os::File& file) {
  write(pieces, [&](std::span<const Buffer> batch) { file.write(batch); });
}

StagedFile::StagedFile(fs::path target)
    : target_(std::move(target)), path_(temporary_name_beside(target_)) {}

StagedFile::~StagedFile() {
  if (!kept_) os::remove(path_);
}

void StagedFile::write(const Pieces& pieces, MeteredWriter& writer, bool durable) {
  os::File file = os::File::create_replacement(path_, target_, precedent_, withheld_);
  writer.write(pieces, file);
  if (durable) file.sync();
  file.close();
}

void StagedFile::publish() {
  os::replace(path_, target_);
  kept_ = true;
}

void StagedFile::publish_twin() {
  StagedFile twin(target_);
  std::error_code no_links;
  fs::create_hard_link(path_, twin.path_, no_links);
  if (no_links) {
    const Progress silent;
    MeteredWriter writer(silent, 0);
    twin.take_access_from(path_);
    const os::File source = os::File::open_to_read(path_);
    twin.write({source.map(source.size())}, writer, true);
  }
  twin.publish();
}

Destination::Destination(const fs::path& path) : file(path) {
  is_stream = in_place = os::names_a_stream(path);
  if (is_stream) return;
  const fs::file_status status = fs::status(path);  // throws if links form a loop
  if (fs::is_directory(status)) {
    throw fs::filesystem_error("cannot save", path,
                               std::make_error_code(std::errc::is_a_directory));
  }
  const fs::path real = follow_links(path);
  std::error_code absent;
  // A link in /dev/fd may stand for a file that has no name.
  const bool is_nameless = real != path && !fs::equivalent(path, real, absent);
  is_stream = fs::exists(status) && (!fs::is_regular_file(status) || is_nameless);
  if (!is_stream) file = real;
  // An empty file has nothing to lose, and is most often a temporary one that its maker holds open
  // and will read.
  in_place =
      is_stream || (fs::exists(status) && fs::is_empty(file, absent) && !fs::is_symlink(file));
  occupied = fs::exists(status) && !in_place;
}

void Destination::write_in_place(const Pieces& pieces, MeteredWriter& writer) const {
  os::File opened = os::File::open_to_write(file);
  try {
    writer.write(pieces, opened);
    opened.close();
  } catch (...) {
    std::error_code not_a_file;
    if (!os::names_a_stream(file)) fs::resize_file(file, 0, not_a_file);
    throw;
  }
}

void write_file(const fs::path& path, const Pieces& pieces, const Progress& progress,
                fs::perms withheld) {
  const Destination destination(path);
  MeteredWriter writer(progress, size_of(pieces));
  if (destination.in_place) return destination.write_in_place(pieces, writer);
  StagedFile staged(destination.file);
  staged.withhold(withheld);
  staged.write(pieces, writer, destination.occupied);
  staged.publish();
}

}  // namespace zonnx::detail
