#include "formats/fence.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.hpp"
#include "formats/file.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::optional<Fence> process_fence;
thread_local std::optional<const Fence*> thread_fence;

const Fence* present_fence() {
  return thread_fence.value_or(process_fence ? &*process_fence : nullptr);
}

/// CryoSPARC's folders have a project.json too, and people import from them.
bool is_project(const fs::path& folder) {
  const FileHandle file(open((folder / "project.json").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 4096> head{};
  const ssize_t count = file.get() < 0 ? 0 : read(file.get(), head.data(), head.size());
  return count > 0 && std::string_view(head.data(), count).find("\"frazil-project\"") != std::string::npos;
}

[[noreturn]] void refuse(const fs::path& path) {
  throw InputError(path, "lies outside the folders and projects that you may use",
                   "Have its project shared with you, or ask an administrator to allow its folder. "
                   "A link counts as what it leads to, and hidden files are never used.");
}

}  // namespace

bool Fence::admits(const fs::path& real_path) const {
  const auto lists = [](const std::vector<std::string>& list, const std::string& entry) {
    return std::ranges::find(list, entry) != list.end();
  };
  for (fs::path place = real_path;; place = place.parent_path()) {
    if (is_project(place)) return admits_any_project || lists(projects, project_key(place));
    if (lists(barred, place)) return false;
    if (lists(folders, place)) return true;
    if (!place.has_relative_path() || place.filename().native().starts_with('.')) return false;
  }
}

std::string project_key(const fs::path& root) {
  std::array<unsigned char, crypto_generichash_BYTES_MIN> hash{};
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(root.c_str()),
                     root.native().size(), nullptr, 0);
  std::array<char, 2 * hash.size() + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), hash.data(), hash.size());
}

void fence_process(const std::optional<Fence>& fence) {
  process_fence = fence;
}

FenceScope::FenceScope(const Fence* fence) : earlier_(std::exchange(thread_fence, fence)) {}

FenceScope::~FenceScope() {
  thread_fence = earlier_;
}

bool is_within_fence(const fs::path& path) {
  const Fence* fence = present_fence();
  if (fence == nullptr) return true;
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return !error && fence->admits(real.has_filename() ? real : real.parent_path());
}

void check_fence(const fs::path& path) {
  if (!is_within_fence(path)) refuse(path);
}

void check_fence(const fs::path& path, int descriptor) {
  const Fence* fence = present_fence();
  if (fence == nullptr) return;
  std::error_code error;
  const fs::path opened = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
  if (error ? !is_within_fence(path) : !fence->admits(opened)) refuse(path);
}

}  // namespace frazil
