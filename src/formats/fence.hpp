// What may be read on behalf of someone who has no shell here. InputFile heeds it, so it also holds for the
// paths inside tables, and for links.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace frazil {

/// Of the folders above a file, the nearest that is a project, allowed or barred decides. Hidden files and
/// folders beneath that one are never admitted. All paths are absolute, and without links.
struct Fence {
  std::vector<std::string> folders = {}, barred = {};
  /// As project_key() gives them. Jobs store their fence, which must not tell of other projects.
  std::vector<std::string> projects = {};
  bool admits_any_project = false;

  bool admits(const std::filesystem::path& real_path) const;
  bool operator==(const Fence&) const = default;
};

std::string project_key(const std::filesystem::path& root);

/// For every thread, from now on. Call it before any other thread reads files.
void fence_process(const std::optional<Fence>& fence);

/// Replaces this thread's fence while it exists. With null there is none.
class FenceScope {
 public:
  explicit FenceScope(const Fence* fence);
  FenceScope(const FenceScope&) = delete;
  FenceScope& operator=(const FenceScope&) = delete;
  ~FenceScope();

 private:
  std::optional<const Fence*> earlier_;
};

/// The path need not exist. True if there is no fence.
bool is_within_fence(const std::filesystem::path& path);
/// Throws InputError, in words that do not tell whether it exists.
void check_fence(const std::filesystem::path& path);
/// The same for what `descriptor` has open, which no change of a link can alter.
void check_fence(const std::filesystem::path& path, int descriptor);

}  // namespace frazil
