#include "jobs/tasks/packed_file.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "formats/file.hpp"
#include "host/storage_lag.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLineBytes = 128, kLines = 512, kBlockBytes = kLines * kLineBytes;
/// Slices take turns by runs of this many blocks, since the empty ones are not spread evenly.
constexpr std::uint64_t kSliceRun = 16;

using Block = std::vector<float>;
using KeptLines = std::bitset<kLines>;

Block empty_block() {
  return Block(kBlockBytes / sizeof(float));
}

std::span<std::byte> bytes_of(Block& block) {
  return std::as_writable_bytes(std::span(block));
}

struct PackedTail {
  std::uint64_t bytes = 0;
  std::array<char, 8> signature{'F', 'R', 'A', 'Z', 'I', 'L', 'X', '1'};  // ends with the format's version

  std::uint64_t blocks() const { return bytes / kBlockBytes + (bytes % kBlockBytes != 0 ? 1 : 0); }
};

[[noreturn]] void refuse_packed(const fs::path& file) {
  throw Error(file, "is damaged, or holds other data than this task expects",
              "Check that all nodes run one build of Frazil, then run the job again.");
}

class PackedWriter final : public Archive {
 public:
  explicit PackedWriter(const fs::path& path) : file_(path) {}

  void transfer_bytes(std::span<std::byte> bytes) override {
    while (!bytes.empty()) {
      const std::size_t filled = tail_.bytes % kBlockBytes;
      const std::size_t count = std::min(bytes.size(), kBlockBytes - filled);
      if (count < kBlockBytes) std::memcpy(&bytes_of(pending_)[filled], bytes.data(), count);
      if (filled + count == kBlockBytes) put(count < kBlockBytes ? bytes_of(pending_) : bytes.first(count));
      tail_.bytes += count;
      bytes = bytes.subspan(count);
    }
  }

  /// The same for zeros, from the start of a block.
  void skip(std::size_t bytes) {
    tail_.bytes += bytes;
    kept_.emplace_back();
  }

  std::uint64_t commit() {
    if (kept_.size() < tail_.blocks()) {
      std::ranges::fill(bytes_of(pending_).subspan(tail_.bytes % kBlockBytes), std::byte{0});
      put(bytes_of(pending_));
    }
    file_.write(std::as_bytes(std::span(kept_)));
    file_.write(std::as_bytes(std::span(&tail_, 1)));
    file_.commit();
    return written_ + kept_.size() * sizeof(KeptLines) + sizeof tail_;
  }

 private:
  void put(std::span<std::byte> block) {
    // A huge page that is read before it is ever written ends up as small ones, which slows the insertions.
    for (volatile std::byte* end : {&block.front(), &block.back()}) *end = std::byte{*end};
    static const std::array<std::byte, kBlockBytes> zeros{};
    KeptLines& kept = kept_.emplace_back();
    count_work();
    if (std::memcmp(block.data(), zeros.data(), kBlockBytes) == 0) return;
    std::size_t size = 0;
    for (std::size_t line = 0; line < kLines; ++line) {
      if (std::memcmp(&block[line * kLineBytes], zeros.data(), kLineBytes) == 0) continue;
      kept.set(line);
      std::memcpy(&bytes_of(packed_)[size], &block[line * kLineBytes], kLineBytes);
      size += kLineBytes;
    }
    file_.write(bytes_of(packed_).first(size));
    written_ += size;
  }

  OutputFile file_;
  Block pending_ = empty_block(), packed_ = empty_block();
  std::vector<KeptLines> kept_;
  std::uint64_t written_ = 0;
  PackedTail tail_;
};

fs::path once_arrived(const fs::path& file) {
  wait_for_storage([&] { return fs::exists(file); });
  return file;
}

class PackedInput {
 public:
  explicit PackedInput(const fs::path& path) : file_(once_arrived(path)) {
    if (file_.size() < sizeof tail_) refuse_packed(path);
    const std::uint64_t rest = file_.size() - sizeof tail_;
    file_.read(rest, std::as_writable_bytes(std::span(&tail_, 1)));
    if (tail_.signature != PackedTail().signature || tail_.blocks() > rest / sizeof(KeptLines))
      refuse_packed(path);
    kept_.resize(tail_.blocks());
    const std::span index = std::as_writable_bytes(std::span(kept_));
    file_.read(rest - index.size(), index);
    for (const KeptLines& kept : kept_) offsets_.push_back(offsets_.back() + kept.count() * kLineBytes);
    if (offsets_.back() != rest - index.size()) refuse_packed(path);
  }

  const PackedTail& tail() const { return tail_; }
  bool has(std::uint64_t index) const { return offsets_[index + 1] > offsets_[index]; }

  void read(std::uint64_t index, Block& block) const {
    const std::span bytes = bytes_of(block);
    std::size_t unplaced = offsets_[index + 1] - offsets_[index];
    file_.read(offsets_[index], bytes.first(unplaced));
    // From the end, so that no line is overwritten before it has moved.
    for (std::size_t end = kBlockBytes; end > unplaced; end -= kLineBytes) {
      std::byte* line = &bytes[end - kLineBytes];
      if (kept_[index][end / kLineBytes - 1]) {
        unplaced -= kLineBytes;
        std::memcpy(line, &bytes[unplaced], kLineBytes);
      } else {
        std::memset(line, 0, kLineBytes);
      }
    }
  }

 private:
  InputFile file_;
  PackedTail tail_;
  std::vector<KeptLines> kept_;
  std::vector<std::uint64_t> offsets_{0};
};

/// The sum of some files, block by block. That of one file is its bytes, whatever they stand for.
class PackedSum {
 public:
  explicit PackedSum(std::span<const fs::path> files) : first_(files.front()) {
    for (const fs::path& file : files) {
      if (inputs_.emplace_back(file).tail().bytes != inputs_.front().tail().bytes) refuse_packed(file);
    }
  }

  const PackedTail& tail() const { return inputs_.front().tail(); }

  /// Null if it is all zeros. It is valid until the next call.
  Block* block(std::uint64_t index) {
    bool is_first = true;
    for (const PackedInput& input : inputs_) {
      if (!input.has(index)) continue;
      input.read(index, is_first ? sum_ : term_);
      if (!std::exchange(is_first, false)) std::ranges::transform(sum_, term_, sum_.begin(), std::plus<>());
    }
    count_work();
    return is_first ? nullptr : &sum_;
  }

  /// Calls put(piece, source) for each piece of `content`, with its bytes in the sum, or null for zeros.
  template <class Put>
  void pour(const Checkpoints::Transfer& content, Put put) {
    struct Pouring final : Archive {
      Pouring(PackedSum& from, Put putting) : sum(from), put(putting) {}

      void expect(std::uint64_t bytes) override {
        if (bytes > sum.tail().bytes - offset) refuse_packed(sum.first_);
      }

      void transfer_bytes(std::span<std::byte> bytes) override {
        expect(bytes.size());
        while (!bytes.empty()) {
          const std::size_t start = offset % kBlockBytes, count = std::min(bytes.size(), kBlockBytes - start);
          if (start == 0) block = sum.block(offset / kBlockBytes);
          put(bytes.first(count), block != nullptr ? &bytes_of(*block)[start] : nullptr);
          offset += count;
          bytes = bytes.subspan(count);
        }
      }

      PackedSum& sum;
      Put put;
      std::uint64_t offset = 0;
      Block* block = nullptr;
    } pouring(*this, put);
    content(pouring);
    if (pouring.offset != tail().bytes) refuse_packed(first_);
  }

 private:
  fs::path first_;
  std::vector<PackedInput> inputs_;
  Block sum_ = empty_block(), term_ = empty_block();
};

}  // namespace

std::uint64_t write_packed(const fs::path& file, const Checkpoints::Transfer& content) {
  PackedWriter writer(file);
  content(writer);
  return writer.commit();
}

std::uint64_t packed_length(const fs::path& file) {
  return PackedInput(file).tail().bytes;
}

void read_packed(const fs::path& file, const Checkpoints::Transfer& content) {
  PackedSum({&file, 1}).pour(content, [](std::span<std::byte> piece, const std::byte* source) {
    if (source != nullptr) {
      std::memcpy(piece.data(), source, piece.size());
    } else {
      std::ranges::fill(piece, std::byte{0});
    }
  });
}

void add_packed(std::span<const fs::path> files, const Checkpoints::Transfer& content) {
  PackedSum(files).pour(content, [](std::span<std::byte> piece, const std::byte* source) {
    require(piece.size() % sizeof(float) == 0, "sums that are all floats");
    if (source == nullptr) return;
    const std::span sums(reinterpret_cast<float*>(piece.data()), piece.size() / sizeof(float));
    std::transform(sums.begin(), sums.end(), reinterpret_cast<const float*>(source), sums.begin(),
                   std::plus<>());
  });
}

std::uint64_t write_packed_slice(std::span<const fs::path> files, std::size_t index, std::size_t count,
                                 const fs::path& slice) {
  PackedSum sum(files);
  PackedWriter writer(slice);
  for (std::uint64_t i = 0; i < sum.tail().blocks(); ++i) {
    const std::size_t bytes = std::min<std::uint64_t>(kBlockBytes, sum.tail().bytes - i * kBlockBytes);
    if (Block* block = i / kSliceRun % count == index ? sum.block(i) : nullptr) {
      writer.transfer_bytes(bytes_of(*block).first(bytes));
    } else {
      writer.skip(bytes);
    }
  }
  return writer.commit();
}

}  // namespace frazil
