#include "proto/os.h"

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#include "proto/data_names.h"

#ifdef __GLIBCXX__
#error "libstdc++ sees no links on Windows, so a model could read files outside its folder"
#endif

namespace zonnx::os {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// As on POSIX, others may rename or delete a file that is open here.
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
// Much larger reads and writes fail on network drives.
constexpr size_t kLargestTransfer = 16 << 20;

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

class Handle {
 public:
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(const Handle&) = delete;
  ~Handle() {
    const DWORD error = GetLastError();
    if (handle_) CloseHandle(handle_);
    SetLastError(error);
  }
  operator HANDLE() const { return handle_; }

 private:
  HANDLE handle_;
};

// As Windows understands it, so that "NUL" in any folder is the device.
std::wstring full_name(const fs::path& path) {
  std::wstring name(GetFullPathNameW(path.c_str(), 0, nullptr, nullptr), L'\0');
  name.resize(GetFullPathNameW(path.c_str(), name.size(), name.data(), nullptr));
  return name;
}

HANDLE open_existing(const fs::path& path, DWORD access, DWORD flags = 0) {
  return CreateFileW(unlimited(path).c_str(), access, kShareAll, nullptr, OPEN_EXISTING, flags,
                     nullptr);
}

// The view keeps a handle, since a file that has been set aside is deleted with the last of those.
struct View {
  HANDLE file;
  void operator()(const char* bytes) const {
    UnmapViewOfFile(bytes);
    CloseHandle(file);
  }
};

// Unlocking pages that are not locked takes them out of the working set.
void release_mapped(std::span<const Buffer> pieces) {
  for (const Buffer& piece : pieces) {
    if (std::get_deleter<View>(piece.owner())) {
      VirtualUnlock(const_cast<char*>(piece.data()), piece.size());
    }
  }
}

// Empty if the file system has none.
std::vector<char> access_list_of(const fs::path& path) {
  DWORD size = 0;
  const fs::path name = unlimited(path);
  GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> descriptor(size);
  if (!GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, descriptor.data(), size, &size)) {
    return {};
  }
  return descriptor;
}

bool is_plain_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(fs::symlink_status(unlimited(path), absent));
}

bool is_writable(const fs::path& path) {
  const DWORD attributes = GetFileAttributesW(unlimited(path).c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_READONLY) return false;
  return Handle(open_existing(path, FILE_WRITE_DATA)) || GetLastError() != ERROR_ACCESS_DENIED;
}

// NTFS can replace an open file in one step, if it is asked to behave as POSIX does.
bool rename_as_posix(const fs::path& source, const fs::path& target) {
  constexpr auto kRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceAsPosix = 3;
  const Handle file(open_existing(source, DELETE, FILE_FLAG_OPEN_REPARSE_POINT));
  const std::wstring name = full_name(target);
  std::vector<FILE_RENAME_INFO> room(2 + name.size() * sizeof(wchar_t) / sizeof(FILE_RENAME_INFO));
  FILE_RENAME_INFO* request = room.data();
  std::memcpy(request, &kReplaceAsPosix, sizeof kReplaceAsPosix);  // not all headers name `Flags`
  request->FileNameLength = name.size() * sizeof(wchar_t);
  name.copy(request->FileName, name.size());
  return file &&
         SetFileInformationByHandle(file, kRenameInfoEx, request, std::span(room).size_bytes());
}

bool rename_file(const fs::path& source, const fs::path& target, DWORD flags = 0) {
  return MoveFileExW(unlimited(source).c_str(), unlimited(target).c_str(),
                     flags | MOVEFILE_WRITE_THROUGH);
}

void delete_when_unused(const fs::path& path) {
  const Handle last(
      open_existing(path, DELETE, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT));
}

// A mapped file may refuse to be replaced, but it can be renamed.
bool set_aside_and_rename(const fs::path& source, const fs::path& target) {
  const fs::path aside = detail::temporary_name_beside(target);
  if (!rename_file(target, aside)) return false;
  if (rename_file(source, target)) {
    delete_when_unused(aside);
    return true;
  }
  const DWORD error = GetLastError();
  if (!rename_file(aside, target) && is_plain_file(target)) delete_when_unused(aside);
  SetLastError(error);
  return false;
}

bool is_busy(DWORD error) {
  return error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION ||
         error == ERROR_USER_MAPPED_FILE;
}

unsigned processors_allowed_by_job(unsigned all) {
  constexpr DWORD kHardCap =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  constexpr DWORD kWholeMachine = 10'000;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION limit{};
  QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &limit, sizeof limit,
                            nullptr);
  if ((limit.ControlFlags & kHardCap) != kHardCap) return all;
  return (all * limit.CpuRate + kWholeMachine - 1) / kWholeMachine;
}

}  // namespace

// Large pages need a privilege that few accounts have.
void* allocate_pages(size_t size) {
  const size_t whole = (size + kHugePageSize - 1) / kHugePageSize * kHugePageSize;
  void* pages = VirtualAlloc(nullptr, whole, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!pages) throw std::bad_alloc();
  return pages;
}

void free_pages(void* pages, size_t) noexcept { VirtualFree(pages, 0, MEM_RELEASE); }

void discard_pages(void* pages, size_t size) noexcept { VirtualFree(pages, size, MEM_DECOMMIT); }

unsigned processor_count() {
  const unsigned all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  DWORD_PTR allowed = 0, present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  const unsigned usable = allowed == present ? all : std::popcount(allowed);
  return std::max(std::min(usable, processors_allowed_by_job(all)), 1u);
}

fs::path path_of(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(), wide.data(), wide.size()));
  return wide;
}

std::string text_of(const fs::path& path) {
  const std::wstring& wide = path.native();
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), wide.size(), text.data(), text.size(),
                                  nullptr, nullptr));
  return text;
}

// Other names keep the limit: Python could not tell that such a file exists, nor a runtime read it.
fs::path unlimited(const fs::path& path) {
  if (!detail::is_temporary_name(path)) return path;
  const std::wstring name = full_name(path);
  if (name.size() < MAX_PATH || name.starts_with(LR"(\\?\)") || name.starts_with(LR"(\\.\)")) {
    return path;
  }
  return name.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + name.substr(1) : LR"(\\?\)" + name;
}

fs::path folded(const fs::path& path) {
  std::wstring name = path.native();
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, path.c_str(), name.size(), name.data(),
                name.size(), nullptr, nullptr, 0);
  return name;
}

fs::path stored_name(const fs::path& path) {
  const fs::path name = path.filename();
  if (name == "." || name == ".." || name.native().find_first_of(L"*?<>\"") != std::wstring::npos) {
    return name;
  }
  WIN32_FIND_DATAW found;
  const HANDLE search = FindFirstFileW(path.c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return name;
  FindClose(search);
  return found.cFileName;
}

// Where the system cannot give a file's final name, one with no link or junction in it is final.
fs::path canonical(const fs::path& path, std::error_code& error) {
  const fs::path real = fs::canonical(path, error);
  if (!error) return real;
  const fs::path whole = full_name(path);
  fs::path spelled = folded(whole.root_path());
  for (const fs::path& part : whole.relative_path()) {
    if (part.empty()) continue;
    spelled /= stored_name(spelled / part);
    const DWORD attributes = GetFileAttributesW(spelled.c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES || attributes & FILE_ATTRIBUTE_REPARSE_POINT)
      return {};
  }
  error.clear();
  return spelled;
}

fs::path weakly_canonical(const fs::path& path, std::error_code& error) {
  const fs::path whole = full_name(path);
  fs::path existing = whole;
  while (existing.has_relative_path() && !fs::exists(existing, error))
    existing = existing.parent_path();
  const fs::path real = os::canonical(existing, error);
  return error || existing == whole ? real : real / whole.lexically_relative(existing);
}

// Asking a named pipe for its status would use up its connection, so the name has to tell.
bool names_a_stream(const fs::path& path) {
  const std::wstring name = path.generic_wstring();
  if (name == L"/dev/stdout" || name == L"/dev/stdin") return true;
  const std::wstring whole = folded(full_name(path)).native();
  return whole.starts_with(LR"(\\.\PIPE\)") ||
         (whole.starts_with(LR"(\\.\)") && whole.find(L'\\', 4) == whole.npos);
}

static int64_t nanoseconds_since_1970(int64_t ticks) {
  constexpr int64_t kTicksBefore1970 = 116'444'736'000'000'000;
  return std::clamp<int64_t>(ticks - kTicksBefore1970, 0, INT64_MAX / 100) * 100;
}

std::optional<int64_t> time_of_change(const fs::path& path) {
  const Handle file(open_existing(path, FILE_READ_ATTRIBUTES, FILE_FLAG_BACKUP_SEMANTICS));
  FILE_BASIC_INFO about;
  if (!file || !GetFileInformationByHandleEx(file, FileBasicInfo, &about, sizeof about))
    return std::nullopt;
  return nanoseconds_since_1970(std::max(about.CreationTime.QuadPart, about.ChangeTime.QuadPart));
}

std::optional<FileId> file_id(const fs::path& path) {
  const Handle file(open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS));
  BY_HANDLE_FILE_INFORMATION about;
  if (!file || !GetFileInformationByHandle(file, &about)) return std::nullopt;
  return FileId{about.dwVolumeSerialNumber,
                uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow,
                nanoseconds_since_1970(std::bit_cast<int64_t>(about.ftCreationTime))};
}

std::optional<FileVersion> file_version(const fs::path& path) {
  const Handle file(open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS));
  BY_HANDLE_FILE_INFORMATION about;
  if (!file || !GetFileInformationByHandle(file, &about)) return std::nullopt;
  return FileVersion{uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow,
                     uint64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow,
                     std::bit_cast<int64_t>(about.ftLastWriteTime)};
}

bool same_bytes(const Buffer& first, const Buffer& second) {
  if (first.size() != second.size()) return false;
  for (size_t done = 0; done < first.size(); done += kLargestTransfer) {
    const Buffer parts[] = {first.slice(first.view().substr(done, kLargestTransfer)),
                            second.slice(second.view().substr(done, kLargestTransfer))};
    const bool same = parts[0].view() == parts[1].view();
    release_mapped(parts);
    if (!same) return false;
  }
  return true;
}

void replace(const fs::path& source, const fs::path& target) {
  // Virus scanners and indexers hold new files for a moment.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (!rename_file(source, target, MOVEFILE_REPLACE_EXISTING)) {
    std::error_code error = last_error();
    if (is_busy(error.value()) && is_plain_file(target) && is_writable(target)) {
      if (rename_as_posix(source, target) || set_aside_and_rename(source, target)) return;
      error = last_error();
    } else if (!is_busy(error.value())) {
      throw fs::filesystem_error("cannot replace the file", target, error);
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw fs::filesystem_error("cannot replace the file", target, error);
    }
    std::this_thread::sleep_for(20ms);
  }
}

void remove(const fs::path& path) noexcept {
  // The name is freed first, since a file that is in use may keep it for as long as it is.
  const fs::path aside = detail::temporary_name_beside(path);
  if (is_writable(path) && rename_file(path, aside)) {
    delete_when_unused(aside);
  } else {
    DeleteFileW(unlimited(path).c_str());
  }
}

File::File(Descriptor descriptor, const fs::path& name) : descriptor_(descriptor) {
  const std::error_code error = last_error();
  path_ = name;
  if (descriptor_ != INVALID_HANDLE_VALUE) return;
  std::error_code absent;
  throw fs::filesystem_error(
      "cannot use the file", name,
      fs::is_directory(name, absent) ? std::make_error_code(std::errc::is_a_directory) : error);
}

File::~File() {
  if (descriptor_ != kClosed) CloseHandle(descriptor_);
}

void File::fail() const {
  const std::error_code error = last_error();
  throw fs::filesystem_error("cannot use the file", path_, error);
}

File File::open_to_read(const fs::path& path) { return {open_existing(path, GENERIC_READ), path}; }

File File::open_to_write(const fs::path& path) {
  const HANDLE existing =
      CreateFileW(path.c_str(), GENERIC_WRITE, kShareAll, nullptr,
                  names_a_stream(path) ? OPEN_EXISTING : OPEN_ALWAYS, 0, nullptr);
  File file(existing, path);
  if (file.is_regular() && !SetEndOfFile(file.descriptor_)) file.fail();
  return file;
}

File File::create_replacement(const fs::path& path, const fs::path& target,
                              const fs::path& precedent, fs::perms) {
  const bool replaces = is_plain_file(target);
  if (replaces && !is_writable(target)) {
    throw fs::filesystem_error("cannot use the file", target,
                               std::make_error_code(std::errc::permission_denied));
  }
  std::vector<char> list;
  if (replaces || is_plain_file(precedent)) list = access_list_of(replaces ? target : precedent);
  SECURITY_ATTRIBUTES access{sizeof access, list.empty() ? nullptr : list.data(), FALSE};
  return {CreateFileW(unlimited(path).c_str(), GENERIC_WRITE, kShareAll, &access, CREATE_NEW, 0,
                      nullptr),
          target};
}

bool File::is_regular() const { return GetFileType(descriptor_) == FILE_TYPE_DISK; }

uint64_t File::size() const {
  LARGE_INTEGER size;
  if (!GetFileSizeEx(descriptor_, &size)) fail();
  return size.QuadPart;
}

void File::read_at(uint64_t offset, char* out, size_t size) const {
  for (size_t done = 0; done < size;) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset + done);
    place.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
    DWORD count;
    if (!ReadFile(descriptor_, out + done, std::min(size - done, kLargestTransfer), &count, &place))
      fail();
    if (count == 0) {  // the file has shrunk since it was measured
      SetLastError(ERROR_HANDLE_EOF);
      fail();
    }
    done += count;
  }
}

size_t File::read_some(char* out, size_t size) {
  DWORD count = 0;
  const bool done = ReadFile(descriptor_, out, std::min(size, kLargestTransfer), &count, nullptr);
  if (!done && GetLastError() != ERROR_BROKEN_PIPE) fail();
  return count;
}

Buffer File::map(size_t size) const {
  if (size == 0) return Buffer::copy_of({});
  const Handle section(CreateFileMappingW(descriptor_, nullptr, PAGE_READONLY, 0, 0, nullptr));
  if (!section) fail();
  HANDLE kept;
  const HANDLE self = GetCurrentProcess();
  if (!DuplicateHandle(self, descriptor_, self, &kept, 0, FALSE, DUPLICATE_SAME_ACCESS)) fail();
  const void* start = MapViewOfFile(section, FILE_MAP_READ, 0, 0, size);
  if (!start) {
    const Handle unused(kept);
    fail();
  }
  return {{static_cast<const char*>(start), View{kept}}, size};
}

void File::write(std::span<const Buffer> pieces) {
  for (const Buffer& piece : pieces) {
    for (std::string_view rest = piece.view(); !rest.empty();) {
      DWORD count;
      if (!WriteFile(descriptor_, rest.data(), std::min(rest.size(), kLargestTransfer), &count,
                     nullptr)) {
        fail();
      }
      rest.remove_prefix(count);
    }
  }
  release_mapped(pieces);
}

void File::sync() {
  if (!FlushFileBuffers(descriptor_) && GetLastError() != ERROR_INVALID_FUNCTION) fail();
}

void File::close() {
  if (!CloseHandle(std::exchange(descriptor_, kClosed))) fail();
}

// A folder cannot be locked, so this is a mutex that is named after it, and holds on one machine.
FolderLock::FolderLock(const fs::path& folder) : descriptor_(kClosed) {
  const std::optional<FileId> id = file_id(folder);
  if (!id) return;
  const std::wstring name =
      L"Global\\zonnx-" + std::to_wstring(id->device) + L"-" + std::to_wstring(id->number);
  descriptor_ = CreateMutexW(nullptr, FALSE, name.c_str());
  if (descriptor_) WaitForSingleObject(descriptor_, kLongestWait / 1ms);
}

FolderLock::~FolderLock() {
  if (descriptor_ == kClosed) return;
  ReleaseMutex(descriptor_);
  CloseHandle(descriptor_);
}

// Renames are written through, and NTFS keeps them in order.
void sync_folder(const fs::path&) noexcept {}

}  // namespace zonnx::os

#ifdef _LIBCPP_VERSION
// libc++ words this error in the code page, and throws std::length_error instead if a path has a
// letter from outside that. With both of the class's outlined members here, its own are not linked.
std::filesystem::filesystem_error::~filesystem_error() {}

void std::filesystem::filesystem_error::__create_what(int paths) {
  std::string& text = __storage_->__what_;
  text = std::string("filesystem error: ") + system_error::what();
  if (paths > 0) text += " [" + zonnx::os::text_of(path1()) + "]";
  if (paths > 1) text += " [" + zonnx::os::text_of(path2()) + "]";
}
#endif
