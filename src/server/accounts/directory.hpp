// Who may do what: an instance's users, their credentials, its projects and the folders that it allows.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/queue/instance.hpp"
#include "formats/fence.hpp"

namespace frazil::server {

struct User {
  std::string name = {};
  std::string password_hash = {};
  bool is_admin = false;
  std::string created = {};
};

/// A browser's session, or an API token. Only its hash is kept.
struct Credential {
  std::string id = {}, hash = {}, user = {};
  std::string name = {};  ///< empty for a session
  std::string created = {};
  int days = 0;  ///< for which it holds; 0 for ever

  bool is_session() const { return name.empty(); }
  bool has_expired() const;
};

/// Each may do all that those before it may.
enum class Role : std::uint8_t { kNone, kViewer, kEditor, kOwner };
std::string_view role_name(Role role);
Role role_named(std::string_view name);

struct ProjectEntry {
  std::string id = {};  ///< "P7"
  std::string root = {}, title = {}, description = {}, created = {};
  std::map<std::string, Role> members = {};

  /// An administrator owns every project.
  Role role_of(const User& user) const;
  bool operator==(const ProjectEntry&) const = default;
};

struct Directory {
  std::vector<User> users;
  std::vector<Credential> credentials;
  std::vector<ProjectEntry> projects;
  std::vector<std::string> folders;
  std::vector<std::string> unlisted;  ///< the roots of projects that were taken off the list
  int last_project = 0;

  // Each is null if there is none.
  const User* user(const std::string& name) const;
  const ProjectEntry* project(const std::string& id) const;
  /// Nor does one count that has expired.
  const Credential* credential(const std::string& hash) const;

  ProjectEntry& add_project(const std::filesystem::path& root, const std::string& title);
  Fence fence_of(const User& user, const Instance& instance) const;
};

/// Keeps the directory in accounts/accounts.json, which only the server's own user can reach.
class Accounts {
 public:
  /// Throws InputError if the file is damaged or too new.
  explicit Accounts(const Instance& instance);

  /// It never changes, and never waits for the disk.
  std::shared_ptr<const Directory> now() const;
  /// One at a time. If `change` throws, or the file cannot be written, nothing has changed.
  void update(const std::function<void(Directory&)>& change);

 private:
  std::filesystem::path file_;
  mutable std::mutex reading_;
  std::mutex writing_;
  std::shared_ptr<const Directory> directory_;
};

}  // namespace frazil::server
