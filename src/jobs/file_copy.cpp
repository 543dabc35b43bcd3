#include "jobs/file_copy.hpp"

#include <algorithm>
#include <vector>

#include "formats/file.hpp"

namespace frazil {

void copy_whole_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  constexpr std::uint64_t kChunk = 8U << 20U;
  const InputFile source(from);
  OutputFile copy(to);
  std::vector<std::byte> bytes;
  for (std::uint64_t offset = 0; offset < source.size(); offset += kChunk) {
    bytes.resize(std::min(kChunk, source.size() - offset));
    source.read(offset, bytes);
    copy.write(bytes);
  }
  copy.commit();
}

}  // namespace frazil
