// The data files that the models in one folder name.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>

namespace zonnx::detail {

/// Every save that creates a data file looks at its neighbours, and a program may fill a folder
/// with models. So some folders are remembered, and a file is read again only if it has changed.
class Neighbours {
 public:
  /// The data files that a file names: none if it is no model.
  using Reader = std::function<std::set<std::filesystem::path>(const std::filesystem::path&)>;

  Neighbours(const std::filesystem::path& folder, const Reader& read);
  Neighbours(const Neighbours&) = delete;
  ~Neighbours();

  /// A model other than `except` that names the file.
  std::optional<std::filesystem::path> one_that_names(const std::filesystem::path& file,
                                                      const std::filesystem::path& except) const;

  struct Folder;

 private:
  std::unique_ptr<Folder> folder_;
};

}  // namespace zonnx::detail
