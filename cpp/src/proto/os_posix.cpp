#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif
#ifdef __APPLE__
#include <sys/acl.h>
#include <sys/attr.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "proto/cpu_quota.h"
#include "proto/data_names.h"
#include "proto/os.h"

namespace zonnx::os {
namespace {

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

struct LiveMaps {
  struct Entry {
    size_t size;
    uint64_t device;
    uint64_t number;
  };
  std::mutex mutex;
  std::map<const char*, Entry> by_start;
};

// Never destroyed, since a map may outlive static objects.
LiveMaps& live_maps() {
  static LiveMaps* const maps = [] {
    const auto unlock = [] { live_maps().mutex.unlock(); };
    pthread_atfork([] { live_maps().mutex.lock(); }, unlock, unlock);
    return new LiveMaps;
  }();
  return *maps;
}

struct Mapping {
  uintptr_t start;
  size_t size;
  void operator()(const char* bytes) const {
    {
      const std::lock_guard lock(live_maps().mutex);
      live_maps().by_start.erase(bytes);
    }
    munmap(const_cast<char*>(bytes), size);
  }
};

// Gives advice on the pieces that lie in file maps, widened to whole units. Neighbours share a
// call.
void advise_mapped(std::span<const Buffer> pieces, size_t unit, int advice) {
  uintptr_t first = 0;
  uintptr_t last = 0;
  const auto flush = [&] {
    if (first != last) madvise(reinterpret_cast<void*>(first), last - first, advice);
  };
  for (const Buffer& piece : pieces) {
    const Mapping* mapping = std::get_deleter<Mapping>(piece.owner());
    if (!mapping) continue;
    const auto address = reinterpret_cast<uintptr_t>(piece.data());
    const uintptr_t start = std::max(address / unit * unit, mapping->start);
    const uintptr_t end =
        std::min(round_up(address + piece.size(), unit), mapping->start + mapping->size);
    if (start < first || start > last) {
      flush();
      first = last = start;
    }
    last = std::max(last, end);
  }
  flush();
}

int open_file(const std::filesystem::path& path, int flags, int mode) {
  return uninterrupted([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); });
}

bool copy_access_lists([[maybe_unused]] const std::filesystem::path& source,
                       [[maybe_unused]] int descriptor) {
#if defined(__linux__)
  for (const char* name : {"system.posix_acl_access", "system.nfs4_acl"}) {
    std::string list(std::max<ssize_t>(getxattr(source.c_str(), name, nullptr, 0), 0), '\0');
    if (list.empty()) {
      fremovexattr(descriptor, name);  // one that the folder has handed down
    } else if (getxattr(source.c_str(), name, list.data(), list.size()) < 0 ||
               fsetxattr(descriptor, name, list.data(), list.size(), 0) != 0) {
      return false;
    }
  }
#elif defined(__APPLE__)
  // An empty list takes the place of one that the folder has handed down.
  const acl_t own = acl_get_file(source.c_str(), ACL_TYPE_EXTENDED);
  const std::unique_ptr<_acl, int (*)(void*)> list(own ? own : acl_init(0), acl_free);
  if (acl_set_fd_np(descriptor, list.get(), ACL_TYPE_EXTENDED) != 0 && own) return false;
#endif
  return true;
}

// On macOS fsync leaves the data in the drive's cache, and not every file system can do more.
int flush_to_disk(int descriptor) {
#ifdef F_FULLFSYNC
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return 0;
#endif
  return fsync(descriptor);
}

}  // namespace

void* allocate_pages(size_t size) {
  const size_t reserved = round_up(size, kHugePageSize) + kHugePageSize;
  void* memory =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  char* start = static_cast<char*>(memory);
  const auto address = reinterpret_cast<uintptr_t>(start);
  char* pages = start + (round_up(address, kHugePageSize) - address);
  char* end = pages + round_up(size, kHugePageSize);
  if (pages != start) munmap(start, pages - start);
  munmap(end, start + reserved - end);
#ifdef MADV_HUGEPAGE
  madvise(pages, size, MADV_HUGEPAGE);
#endif
  return pages;
}

void free_pages(void* pages, size_t size) noexcept { munmap(pages, round_up(size, kHugePageSize)); }

void discard_pages(void* pages, size_t size) noexcept {
#ifdef __linux__
  madvise(pages, size, MADV_DONTNEED);
#else  // where that advice frees nothing
  mmap(pages, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
#endif
}

unsigned processor_count() {
#ifdef __linux__
  // Read once, with no lock for a fork() to leave held.
  static constinit std::atomic<unsigned> quota = 0;
  if (!quota) quota = cpu_quota().value_or(UINT_MAX);
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const unsigned usable = is_known ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return std::clamp(usable, 1u, quota.load());
#else
  return std::max(std::thread::hardware_concurrency(), 1u);
#endif
}

std::filesystem::path path_of(std::string_view text) { return text; }

std::string text_of(const std::filesystem::path& path) { return path.native(); }

std::filesystem::path unlimited(const std::filesystem::path& path) { return path; }

#ifdef __APPLE__
std::filesystem::path folded(const std::filesystem::path& path) {
  return detail::lower_case(path.native());
}

std::filesystem::path stored_name(const std::filesystem::path& path) {
  attrlist wanted{.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_NAME};
  struct {
    uint32_t size;
    attrreference_t name;
    char room[3 * NAME_MAX + 1];
  } found;
  if (getattrlist(path.c_str(), &wanted, &found, sizeof found, FSOPT_NOFOLLOW) != 0) {
    return path.filename();
  }
  // For a file with several hard links, the system may give the name of any.
  const char* name = reinterpret_cast<char*>(&found.name) + found.name.attr_dataoffset;
  return folded(name) == folded(path.filename()) ? name : path.filename();
}
#else
std::filesystem::path folded(const std::filesystem::path& path) { return path; }

std::filesystem::path stored_name(const std::filesystem::path& path) { return path.filename(); }
#endif

std::filesystem::path canonical(const std::filesystem::path& path, std::error_code& error) {
  return std::filesystem::canonical(path, error);
}

std::filesystem::path weakly_canonical(const std::filesystem::path& path, std::error_code& error) {
  return std::filesystem::weakly_canonical(path, error);
}

bool names_a_stream(const std::filesystem::path&) { return false; }

void replace(const std::filesystem::path& source, const std::filesystem::path& target) {
  std::error_code error;
  std::filesystem::rename(source, target, error);
  if (error) throw std::filesystem::filesystem_error("cannot replace the file", target, error);
}

void remove(const std::filesystem::path& path) noexcept { unlink(path.c_str()); }

std::optional<FileId> file_id(const std::filesystem::path& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  FileId id{static_cast<uint64_t>(status.st_dev), status.st_ino, 0};
#if defined(__APPLE__)
  id.created = status.st_birthtimespec.tv_sec * 1'000'000'000 + status.st_birthtimespec.tv_nsec;
#elif defined(STATX_BTIME)
  struct statx more;
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &more) == 0 && more.stx_mask & STATX_BTIME) {
    id.created = more.stx_btime.tv_sec * 1'000'000'000 + more.stx_btime.tv_nsec;
  }
#endif
  return id;
}

std::optional<FileVersion> file_version(const std::filesystem::path& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
#if defined(__APPLE__)
  const timespec written = status.st_ctimespec;
#else
  const timespec written = status.st_ctim;
#endif
  return FileVersion{status.st_ino, static_cast<uint64_t>(status.st_size),
                     int64_t{written.tv_sec} * 1'000'000'000 + written.tv_nsec};
}

std::optional<int64_t> time_of_change(const std::filesystem::path& path) {
  const auto version = file_version(path);
  return version ? std::optional(version->written) : std::nullopt;
}

bool same_bytes(const Buffer& first, const Buffer& second) {
  if (first.size() != second.size()) return false;
  constexpr size_t kStep = 4 * kHugePageSize;
  for (size_t done = 0; done < first.size(); done += kStep) {
    const Buffer parts[] = {first.slice(first.view().substr(done, kStep)),
                            second.slice(second.view().substr(done, kStep))};
    const bool same = parts[0].view() == parts[1].view();
    advise_mapped(parts, kHugePageSize, MADV_DONTNEED);
    if (!same) return false;
  }
  return true;
}

File::File(int descriptor, const std::filesystem::path& name) : descriptor_(descriptor) {
  const int error = errno;
  path_ = name;
  errno = error;
  if (descriptor_ < 0) fail();
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::fail() const {
  const std::error_code code(errno, std::generic_category());
  throw std::filesystem::filesystem_error("cannot use the file", path_, code);
}

File File::open_to_read(const std::filesystem::path& path) {
  return {open_file(path, O_RDONLY, 0), path};
}

File File::open_to_write(const std::filesystem::path& path) {
  return {open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666), path};
}

File File::create_replacement(const std::filesystem::path& path,
                              const std::filesystem::path& target,
                              const std::filesystem::path& precedent,
                              std::filesystem::perms withheld) {
  struct stat old;
  const auto is_file = [&](const std::filesystem::path& name) {
    return lstat(name.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  };
  const bool replaces = is_file(target);
  const bool inherits = replaces || is_file(precedent);
  File file(open_file(path, O_WRONLY | O_CREAT | O_EXCL, inherits ? 0600 : 0666), target);
  if (!inherits) return file;
  if (replaces && faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) != 0) file.fail();
  if (!copy_access_lists(replaces ? target : precedent, file.descriptor_)) file.fail();
  // Only root can give a file away, and some file systems have neither owners nor modes.
  [[maybe_unused]] const bool owned = fchown(file.descriptor_, old.st_uid, old.st_gid) == 0 ||
                                      fchown(file.descriptor_, -1, old.st_gid) == 0;
  fchmod(file.descriptor_,
         (old.st_mode & 0777 & ~static_cast<mode_t>(withheld)) | (replaces ? 0 : S_IWUSR));
  return file;
}

bool File::is_regular() const {
  struct stat status;
  if (fstat(descriptor_, &status) != 0) fail();
  return S_ISREG(status.st_mode);
}

uint64_t File::size() const {
  struct stat status;
  if (fstat(descriptor_, &status) != 0) fail();
  return status.st_size;
}

void File::read_at(uint64_t offset, char* out, size_t size) const {
  for (size_t done = 0; done < size;) {
    const size_t wanted = std::min<size_t>(size - done, INT_MAX);
    const ssize_t count =
        uninterrupted([&] { return pread(descriptor_, out + done, wanted, offset + done); });
    if (count == 0) errno = ENODATA;  // the file has shrunk since it was measured
    if (count <= 0) fail();
    done += count;
  }
}

size_t File::read_some(char* out, size_t size) {
  const ssize_t count = uninterrupted([&] { return read(descriptor_, out, size); });
  if (count < 0) fail();
  return count;
}

Buffer File::map(size_t size) const {
  if (size == 0) return Buffer::copy_of({});
  struct stat status;
  if (fstat(descriptor_, &status) != 0) fail();
  // FUSE file systems that bypass the page cache refuse MAP_SHARED.
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (start == MAP_FAILED) fail();
  const auto* bytes = static_cast<const char*>(start);
  Buffer mapped{{bytes, Mapping{reinterpret_cast<uintptr_t>(start), size}}, size};
  const std::lock_guard lock(live_maps().mutex);
  live_maps().by_start[bytes] = {size, static_cast<uint64_t>(status.st_dev), status.st_ino};
  return mapped;
}

bool is_mapped(uint64_t device, uint64_t number) {
  const std::lock_guard lock(live_maps().mutex);
  return std::ranges::any_of(live_maps().by_start, [&](const auto& map) {
    return map.second.device == device && map.second.number == number;
  });
}

void move_maps(uint64_t device, uint64_t number, Descriptor copy) {
  const std::lock_guard lock(live_maps().mutex);
  auto& maps = live_maps().by_start;
  for (auto next = maps.begin(); next != maps.end();) {
    const auto map = next++;
    if (map->second.device != device || map->second.number != number) continue;
    void* start = const_cast<char*>(map->first);
    if (mmap(start, map->second.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, copy, 0) == MAP_FAILED) {
      throw std::filesystem::filesystem_error("cannot map the copy of a file",
                                              std::error_code(errno, std::generic_category()));
    }
    maps.erase(map);
  }
}

void File::write(std::span<const Buffer> pieces) {
  std::vector<iovec> parts;
  for (const Buffer& piece : pieces) {
    if (piece.size()) parts.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
#ifdef __linux__
  constexpr int kPopulateRead =
      22;  // MADV_POPULATE_READ, which the headers of a wheel's glibc lack
  advise_mapped(pieces, sysconf(_SC_PAGESIZE), kPopulateRead);
#endif
  for (std::span<iovec> rest = parts; !rest.empty();) {
    const int count = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
    const ssize_t written = uninterrupted([&] { return writev(descriptor_, rest.data(), count); });
    if (written < 0) fail();
    for (size_t left = written; left;) {
      iovec& part = rest.front();
      const size_t taken = std::min(left, part.iov_len);
      part = {static_cast<char*>(part.iov_base) + taken, part.iov_len - taken};
      left -= taken;
      if (part.iov_len == 0) rest = rest.subspan(1);
    }
  }
  // Touching one page may have mapped the whole huge page around it.
  advise_mapped(pieces, kHugePageSize, MADV_DONTNEED);
}

void File::sync() {
  if (flush_to_disk(descriptor_) != 0 && errno != EINVAL && errno != ENOTSUP) fail();
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail();
}

FolderLock::FolderLock(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

FolderLock::~FolderLock() {
  if (descriptor_ < 0) return;
  flock(descriptor_, LOCK_UN);  // a forked child may hold the descriptor too
  close(descriptor_);
}

void sync_folder(const std::filesystem::path& folder) noexcept {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  flush_to_disk(descriptor);
  close(descriptor);
}

}  // namespace zonnx::os
