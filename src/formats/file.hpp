// Files as bytes. Every read and write counts as completed work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace frazil {

/// An open file descriptor.
class FileHandle {
 public:
  explicit FileHandle(int number = -1) : number_(number) {}
  FileHandle(const FileHandle&) = delete;
  FileHandle& operator=(const FileHandle&) = delete;
  FileHandle(FileHandle&& other) noexcept : number_(other.release()) {}
  FileHandle& operator=(FileHandle&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileHandle();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// A regular file, read at any offset by any number of threads. It is never mapped: a mapped file that
/// shrinks, or whose server goes away, kills the process instead of giving an error.
class InputFile {
 public:
  /// Throws InputError if it is missing, unreadable, no regular file or beyond the fence.
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  /// Fills all of `bytes`, or throws.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// The first `count` bytes, or fewer if the file is shorter.
  std::string head(std::size_t count) const;

 private:
  std::filesystem::path path_;
  FileHandle descriptor_;
  std::uint64_t size_ = 0;
};

/// A file that appears whole or not at all. It is written under a hidden name in the same folder, and removed
/// unless commit() is reached. A full disk or a file-size limit throws an Error that names it.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  /// Appends; small writes are gathered.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Replaces bytes that were written before.
  void overwrite(std::uint64_t offset, std::span<const std::byte> bytes);
  /// Forces the bytes to disk and gives the file its name.
  void commit();

 private:
  void append(std::span<const std::byte> bytes);
  void flush();
  void sync();

  std::filesystem::path path_, temporary_;
  FileHandle descriptor_;
  std::string pending_;
  std::uint64_t flushed_ = 0;
};

/// Space in TMPDIR, or else /tmp, that has no name and so cannot outlive the process.
class ScratchFile {
 public:
  std::uint64_t size() const { return size_; }
  /// One thread at a time.
  void append(std::span<const std::byte> bytes);
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::filesystem::path folder_;
  FileHandle descriptor_;
  std::uint64_t size_ = 0;
};

/// Throws InputError if loading `path` would take more bytes than this machine has.
void check_fits_memory(const std::filesystem::path& path, std::uint64_t bytes);

/// Writes a whole file through OutputFile.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Whether this is the hidden name of an OutputFile, which only a killed process leaves behind.
bool is_unfinished_file(const std::filesystem::path& path);

}  // namespace frazil
