#include "formats/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "formats/fence.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kGatherBytes = std::size_t{1} << 20U;
// Long transfers go in pieces, so that a slow disk is not taken for a stall.
constexpr std::size_t kPieceBytes = std::size_t{16} << 20U;
constexpr std::string_view kUnfinished = ".unfinished";

std::string reason(int code) {
  return std::generic_category().message(code);
}

[[noreturn]] void cannot_write(const fs::path& path, int code) {
  const char* remedy = "Check that the folder exists and that you may write to it.";
  if (code == ENOSPC || code == EDQUOT) remedy = "Free some space or write to another disk, then run again.";
  if (code == EFBIG)
    remedy = "Raise the file-size limit (ulimit -f) or write to another disk, then run again.";
  throw Error(path, "cannot be written: " + reason(code), remedy);
}

void write_at(const FileHandle& file, const fs::path& path, std::uint64_t offset,
              std::span<const std::byte> bytes) {
  // By default a write past the file-size limit kills the process, and nothing is cleaned up.
  [[maybe_unused]] static const auto previous = std::signal(SIGXFSZ, SIG_IGN);
  while (!bytes.empty()) {
    const ssize_t done =
        pwrite(file.get(), bytes.data(), std::min(bytes.size(), kPieceBytes), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) cannot_write(path, done == 0 ? ENOSPC : errno);
    offset += static_cast<std::uint64_t>(done);
    bytes = bytes.subspan(static_cast<std::size_t>(done));
    count_work();
  }
}

void read_at(const FileHandle& file, const fs::path& path, std::uint64_t offset, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done =
        pread(file.get(), bytes.data(), std::min(bytes.size(), kPieceBytes), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) throw Error(path, "cannot be read: " + reason(errno), "Check the disk or its mount.");
    if (done == 0) {
      throw InputError(path, "ends at byte " + std::to_string(offset) + ", sooner than expected",
                       "Copy the file again, and leave it unchanged while it is in use.");
    }
    offset += static_cast<std::uint64_t>(done);
    bytes = bytes.subspan(static_cast<std::size_t>(done));
    count_work();
  }
}

fs::path unfinished_name(const fs::path& path) {
  constexpr std::size_t kMaxKept = 200;  // names are limited to 255 bytes
  static std::atomic<std::uint64_t> count{0};
  return path.parent_path() /
         ("." + path.filename().string().substr(0, kMaxKept) + "." + std::to_string(getpid()) + "-" +
          std::to_string(count++) + std::string(kUnfinished));
}

}  // namespace

FileHandle::~FileHandle() {
  if (number_ >= 0) close(number_);
}

// O_NONBLOCK keeps a named pipe from hanging the open; it means nothing to a regular file.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  const int code = descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0 ? errno : 0;
  check_fence(path_, descriptor_.get());
  if (code != 0) {
    const std::string cause = "cannot be opened: " + reason(code);
    if (code == EMFILE || code == ENFILE)
      throw Error(path_, cause, "Raise the limit on open files (ulimit -n).");
    throw InputError(path_, cause, code == EACCES ? "Ask its owner for permission." : "Check the path.");
  }
  if (!S_ISREG(status.st_mode)) {
    throw InputError(path_, S_ISDIR(status.st_mode) ? "is a folder" : "is a pipe or a device",
                     "Give the path of a file.");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  read_at(descriptor_, path_, offset, bytes);
}

std::string InputFile::head(std::size_t count) const {
  std::string bytes(std::min<std::uint64_t>(count, size_), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)),
      temporary_(unfinished_name(path_)),
      descriptor_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666)) {
  if (descriptor_.get() < 0) cannot_write(path_, errno);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (pending_.size() + bytes.size() > kGatherBytes) flush();
  if (bytes.size() < kGatherBytes) {
    pending_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return;
  }
  append(bytes);
}

void OutputFile::append(std::span<const std::byte> bytes) {
  // Left to commit(), gigabytes could take so long to reach a slow disk that the wait would pass for a stall.
  constexpr std::uint64_t kSyncBytes = std::uint64_t{256} << 20U;
  while (!bytes.empty()) {
    const std::size_t count = std::min<std::uint64_t>(bytes.size(), kSyncBytes - flushed_ % kSyncBytes);
    write_at(descriptor_, path_, flushed_, bytes.first(count));
    // The disk can begin on these while the next are made. If it cannot, sync() does it all.
    if (count >= kGatherBytes / 2)
      sync_file_range(descriptor_.get(), static_cast<off_t>(flushed_), static_cast<off_t>(count),
                      SYNC_FILE_RANGE_WRITE);
    flushed_ += count;
    bytes = bytes.subspan(count);
    if (flushed_ % kSyncBytes == 0) sync();
  }
}

void OutputFile::sync() {
  // NFS may report a full disk only at fsync or close. EINVAL means a file system that cannot sync.
  if (fsync(descriptor_.get()) != 0 && errno != EINVAL) cannot_write(path_, errno);
}

void OutputFile::overwrite(std::uint64_t offset, std::span<const std::byte> bytes) {
  flush();
  require(offset + bytes.size() <= flushed_, "bytes that were written before");
  write_at(descriptor_, path_, offset, bytes);
}

void OutputFile::flush() {
  append(std::as_bytes(std::span(pending_)));
  pending_.clear();
}

void OutputFile::commit() {
  require(!temporary_.empty(), "one commit");
  flush();
  sync();
  if (close(descriptor_.release()) != 0 && errno != EINTR) cannot_write(path_, errno);
  if (rename(temporary_.c_str(), path_.c_str()) != 0) cannot_write(path_, errno);
  temporary_.clear();
  const FileHandle folder(open((path_.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() >= 0) fsync(folder.get());
  count_work();
}

void ScratchFile::append(std::span<const std::byte> bytes) {
  if (descriptor_.get() < 0) {
    std::error_code unusable;
    folder_ = fs::temp_directory_path(unusable);
    if (unusable) folder_ = "/tmp";
    std::string name = folder_ / "frazil-XXXXXX";
    descriptor_ = FileHandle(mkostemp(name.data(), O_CLOEXEC));
    if (descriptor_.get() < 0) cannot_write(folder_ / "(scratch file; TMPDIR moves it)", errno);
    unlink(name.c_str());
    folder_ /= "(scratch file; TMPDIR moves it)";
  }
  write_at(descriptor_, folder_, size_, bytes);
  size_ += bytes.size();
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  read_at(descriptor_, folder_, offset, bytes);
}

void check_fits_memory(const fs::path& path, std::uint64_t bytes) {
  if (bytes <= static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))) return;
  throw InputError(
      path,
      "needs " + std::to_string(bytes >> 30U) + " GB to load, which is more memory than this machine has",
      "Check that this is the file you meant; if so, make it smaller or use a larger machine.");
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

bool is_unfinished_file(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') && name.ends_with(kUnfinished);
}

}  // namespace frazil
