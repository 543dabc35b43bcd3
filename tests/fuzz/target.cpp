#include "fuzz/target.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/error.hpp"
#include "formats/file.hpp"

namespace frazil::fuzz {

namespace fs = std::filesystem;

constexpr const char* kContent = "content";

Sample::Sample() {
  std::string name = fs::temp_directory_path() / "frazil-fuzz-XXXXXX";
  require(mkdtemp(name.data()) != nullptr, "a temporary folder");
  folder_ = name;
}

Sample::~Sample() {
  std::error_code harmless;
  fs::remove_all(folder_, harmless);
}

void Sample::assign(std::string bytes) {
  bytes_ = std::move(bytes);
  is_written_ = false;
  accepted_ = 0;
}

void Sample::seal() {
  std::uint32_t checksum = 0;
  if (bytes_.size() < sizeof(checksum)) return;
  const std::size_t end = bytes_.size() - sizeof(checksum);
  checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes_.data()), end);
  std::memcpy(&bytes_[end], &checksum, sizeof(checksum));
  is_written_ = false;
}

fs::path Sample::file(const std::string& name) {
  // In place, so that every name is linked only once.
  if (!std::exchange(is_written_, true)) {
    const FileHandle content(
        open((folder_ / kContent).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    require(write(content.get(), bytes_.data(), bytes_.size()) == std::ssize(bytes_), "room in TMPDIR");
  }
  fs::path path = folder_ / name;
  if (names_.insert(name).second) {
    fs::create_directories(path.parent_path());
    fs::create_hard_link(folder_ / kContent, path);
  }
  return path;
}

bool Sample::attempt(const std::function<void()>& parser) {
  try {
    parser();
  } catch (const InputError&) {
    return false;
  }
  ++accepted_;
  return true;
}

const Target& find_target(std::string_view name) {
  const auto found = std::ranges::find(targets(), name, &Target::name);
  if (found != targets().end()) return *found;
  throw InputError(std::string(name), "is no fuzz target",
                   "Name a file of tests/fuzz/targets, less its .cpp.");
}

}  // namespace frazil::fuzz
