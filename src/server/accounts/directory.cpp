#include "server/accounts/directory.hpp"

#include <algorithm>
#include <array>

#include "engine/stored.hpp"
#include "jobs/text.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kRoleNames{"none", "viewer", "editor", "owner"};

template <class T>
const T* find_in(const std::vector<T>& all, std::string T::* key, const std::string& value) {
  const auto found = std::ranges::find(all, value, key);
  return found == all.end() ? nullptr : &*found;
}

Json paths_json(const std::vector<std::string>& paths) {
  Json json = Json::array();
  for (const std::string& path : paths) json.push_back(exact_json(path));
  return json;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, name, password_hash, is_admin, created)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credential, id, hash, user, name, created, days)

void to_json(Json& json, const ProjectEntry& project) {
  json = {{"id", project.id},           {"root", exact_json(project.root)},
          {"title", project.title},     {"description", project.description},
          {"created", project.created}, {"members", Json::object()}};
  for (const auto& [name, role] : project.members) json["members"][name] = role_name(role);
}

void from_json(const Json& json, ProjectEntry& project) {
  project = {json.at("id"), exact_string(json.at("root")), json.at("title"), json.at("description"),
             json.at("created")};
  for (const auto& [name, role] : json.at("members").items())
    project.members[name] = role_named(role.get<std::string>());
}

void from_json(const Json& json, Directory& directory) {
  json.at("users").get_to(directory.users);
  json.at("credentials").get_to(directory.credentials);
  json.at("projects").get_to(directory.projects);
  json.at("last_project").get_to(directory.last_project);
  for (const Json& folder : json.at("folders")) directory.folders.push_back(exact_string(folder));
  for (const Json& root : json.at("unlisted")) directory.unlisted.push_back(exact_string(root));
}

bool Credential::has_expired() const {
  return days > 0 && seconds_since(created) > 86400.0 * days;
}

std::string_view role_name(Role role) {
  return kRoleNames.at(static_cast<std::size_t>(role));
}

Role role_named(std::string_view name) {
  const auto* const found = std::ranges::find(kRoleNames, name);
  return found == kRoleNames.end() ? Role::kNone : static_cast<Role>(found - kRoleNames.begin());
}

Role ProjectEntry::role_of(const User& user) const {
  if (user.is_admin) return Role::kOwner;
  return members.contains(user.name) ? members.at(user.name) : Role::kNone;
}

const User* Directory::user(const std::string& name) const {
  return find_in(users, &User::name, name);
}

const ProjectEntry* Directory::project(const std::string& id) const {
  return find_in(projects, &ProjectEntry::id, id);
}

const Credential* Directory::credential(const std::string& hash) const {
  const Credential* found = find_in(credentials, &Credential::hash, hash);
  return found != nullptr && !found->has_expired() && user(found->user) != nullptr ? found : nullptr;
}

ProjectEntry& Directory::add_project(const fs::path& root, const std::string& title) {
  std::erase(unlisted, root);
  return projects.emplace_back(ProjectEntry{
      .id = "P" + std::to_string(++last_project), .root = root, .title = title, .created = utc_now()});
}

Fence Directory::fence_of(const User& user, const Instance& instance) const {
  Fence fence{.folders = folders, .barred = {instance.folder()}, .admits_any_project = user.is_admin};
  for (const ProjectEntry& entry : projects) {
    if (!user.is_admin && entry.role_of(user) != Role::kNone)
      fence.projects.push_back(project_key(entry.root));
  }
  return fence;
}

Accounts::Accounts(const Instance& instance) : file_(instance.part("accounts") / "accounts.json") {
  std::error_code unsupported;
  fs::permissions(file_.parent_path(), fs::perms::owner_all, unsupported);
  directory_ = std::make_shared<Directory>(
      read_stored<Directory>(file_, "Restore it from a backup, or delete it and make the accounts anew.")
          .value_or(Directory()));
}

std::shared_ptr<const Directory> Accounts::now() const {
  const std::scoped_lock lock(reading_);
  return directory_;
}

void Accounts::update(const std::function<void(Directory&)>& change) {
  const std::scoped_lock turn(writing_);
  const auto next = std::make_shared<Directory>(*now());
  change(*next);
  std::erase_if(next->credentials, [](const Credential& credential) { return credential.has_expired(); });
  write_stored(file_, {{"users", next->users},
                       {"credentials", next->credentials},
                       {"projects", next->projects},
                       {"last_project", next->last_project},
                       {"folders", paths_json(next->folders)},
                       {"unlisted", paths_json(next->unlisted)}});
  const std::scoped_lock lock(reading_);
  directory_ = next;
}

}  // namespace frazil::server
