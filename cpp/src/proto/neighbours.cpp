#include "proto/neighbours.h"

#include <array>
#include <atomic>
#include <map>
#include <unordered_map>

#include "proto/data_census.h"
#include "proto/data_names.h"
#include "proto/os.h"

namespace zonnx::detail {

namespace fs = std::filesystem;

struct Neighbours::Folder {
  using Name = fs::path::string_type;

  struct File {
    std::optional<os::FileVersion> version;
    std::set<fs::path> data_files;
    size_t last_listing;
  };

  fs::path path;
  size_t listings = 0;
  std::unordered_map<Name, File> files;
  std::set<std::pair<fs::path, Name>> users;  // data files, each with a model that names it

  void set_data_files(const Name& name, File& file, std::set<fs::path> data_files) {
    for (const fs::path& data : file.data_files) users.erase({data, name});
    file.data_files = std::move(data_files);
    for (const fs::path& data : file.data_files) users.emplace(data, name);
  }
};

namespace {

// When so many files of one extension name no data, the rest are taken for a data set.
constexpr size_t kMostMisses = 200;

// Whoever takes a folder from its slot owns it. A lock could be left held in a forked process.
std::atomic<Neighbours::Folder*>& slot_for(const fs::path& path) {
  static std::array<std::atomic<Neighbours::Folder*>, 127> slots;
  return slots[fs::hash_value(path) % slots.size()];
}

}  // namespace

Neighbours::Neighbours(const fs::path& path, const Reader& read)
    : folder_(slot_for(path).exchange(nullptr)) {
  if (!folder_ || folder_->path != path) folder_ = std::make_unique<Folder>(Folder{path});
  Folder& folder = *folder_;
  const size_t listing = ++folder.listings;
  std::map<std::string, size_t> misses_by_extension;
  std::error_code ignored;
  for (fs::directory_iterator entry(path, ignored), end; entry != end; entry.increment(ignored)) {
    const fs::path& file = entry->path();
    size_t& misses = misses_by_extension[extension_of(file)];
    if (misses >= kMostMisses && !may_be_a_model(file)) continue;
    const std::optional<os::FileVersion> version = os::file_version(file);
    if (!version) continue;
    Folder::File& known = folder.files[file.native()];
    if (known.version != version) {
      folder.set_data_files(file.native(), known, read(file));
      known.version = version;
    }
    known.last_listing = listing;
    misses += known.data_files.empty();
  }
  for (auto file = folder.files.begin(); file != folder.files.end();) {
    const bool is_gone = file->second.last_listing != listing;
    if (is_gone) folder.set_data_files(file->first, file->second, {});
    file = is_gone ? folder.files.erase(file) : std::next(file);
  }
}

Neighbours::~Neighbours() {
  auto& slot = slot_for(folder_->path);
  delete slot.exchange(folder_.release());
}

std::optional<fs::path> Neighbours::one_that_names(const fs::path& file,
                                                   const fs::path& except) const {
  for (auto user = folder_->users.lower_bound({file, {}});
       user != folder_->users.end() && user->first == file; ++user) {
    if (os::file_id(user->second) != os::file_id(except)) return user->second;
  }
  return std::nullopt;
}

}  // namespace zonnx::detail
