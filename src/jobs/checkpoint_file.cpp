#include "jobs/checkpoint_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "formats/file.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

using Signature = std::array<char, 8>;
using Checksum = std::uint32_t;

constexpr Signature kSignature{'F', 'R', 'A', 'Z', 'I', 'L', 'C', 'P'};
constexpr std::uint32_t kVersion = 5;
constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;

Checksum extend(Checksum checksum, std::span<const std::byte> bytes) {
  if (bytes.empty()) return checksum;  // zlib takes a null pointer as a request to start again.
  return static_cast<Checksum>(crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

[[noreturn]] void refuse(const fs::path& file, const std::string& cause,
                         const std::string& other_remedy = "") {
  throw InputError(file, cause,
                   other_remedy + "To start from the beginning, delete this file and run again.");
}

class Writer : public Archive {
 public:
  explicit Writer(const fs::path& path) : file_(path) {}

  void transfer_bytes(std::span<std::byte> bytes) override {
    const auto piece = [&](std::size_t i) {
      return bytes.subspan(i * kPieceBytes, std::min(kPieceBytes, bytes.size() - i * kPieceBytes));
    };
    std::vector<Checksum> checksums((bytes.size() + kPieceBytes - 1) / kPieceBytes);
    parallel_for(checksums.size(), [&](std::size_t i) { checksums[i] = extend(0, piece(i)); });
    for (std::size_t i = 0; i < checksums.size(); ++i) {
      checksum_ = static_cast<Checksum>(
          crc32_combine(checksum_, checksums[i], static_cast<z_off_t>(piece(i).size())));
      file_.write(piece(i));
    }
  }

  void commit() {
    file_.write(std::as_bytes(std::span(&checksum_, 1)));
    file_.commit();
  }

 private:
  OutputFile file_;
  Checksum checksum_ = 0;
};

class Reader : public Archive {
 public:
  explicit Reader(const fs::path& path)
      : file_(path), end_(file_.size() - std::min(file_.size(), sizeof(Checksum))) {}

  void transfer_bytes(std::span<std::byte> bytes) override {
    expect(bytes.size());
    file_.read(offset_, bytes);
    offset_ += bytes.size();
  }

  void expect(std::uint64_t bytes) override {
    if (bytes > end_ - offset_) refuse(file_.path(), "is cut short, or was made by another build of Frazil");
  }

  bool at_end() const { return offset_ == end_; }

  bool is_intact() const {
    std::vector<std::byte> buffer(std::min(kPieceBytes, end_));
    Checksum checksum = 0, stored = 0;
    for (std::uint64_t start = 0; start < end_; start += kPieceBytes) {
      const auto piece = std::span(buffer).first(std::min(kPieceBytes, end_ - start));
      file_.read(start, piece);
      checksum = extend(checksum, piece);
    }
    file_.read(end_, std::as_writable_bytes(std::span(&stored, 1)));
    return checksum == stored;
  }

 private:
  InputFile file_;
  std::uint64_t offset_ = 0, end_;
};

/// Names and values in turn.
using Words = std::vector<std::vector<char>>;

}  // namespace

void write_checkpoint(const fs::path& file, const Identity& identity, const Checkpoints::Transfer& state) {
  Signature signature = kSignature;
  std::uint32_t version = kVersion;
  Words words;
  for (const auto& [name, value] : identity) {
    words.emplace_back(name.begin(), name.end());
    words.emplace_back(value.begin(), value.end());
  }
  Writer writer(file);
  writer(signature, version, words);
  state(writer);
  writer.commit();
}

void read_checkpoint(const fs::path& file, const Identity& identity, const Checkpoints::Transfer& state) {
  Reader reader(file);
  Signature signature{};
  std::uint32_t version = 0;
  reader(signature, version);
  if (signature != kSignature) refuse(file, "is not a Frazil checkpoint");
  if (version != kVersion) {
    refuse(file, "has format version " + std::to_string(version) + ", not " + std::to_string(kVersion),
           "Continue with the version of Frazil that made it. ");
  }
  // A pass of its own, so that no damaged value reaches the state.
  if (!reader.is_intact()) refuse(file, "is damaged: its checksum does not match");

  Words words;
  reader(words);
  Identity saved;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    saved[{words[i].begin(), words[i].end()}].assign(words[i + 1].begin(), words[i + 1].end());
  }
  if (const auto difference = first_difference(saved, identity)) {
    refuse(file, "belongs to another run: " + *difference, "To continue, put that back as it was. ");
  }
  state(reader);
  if (!reader.at_end()) refuse(file, "was made by another build of Frazil");
}

}  // namespace frazil
