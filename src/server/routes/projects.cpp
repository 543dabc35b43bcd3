// The list of projects, and who shares them.
#include <unistd.h>

#include <algorithm>

#include "core/letter_case.hpp"
#include "engine/demo.hpp"
#include "engine/queue/actions.hpp"
#include "server/accounts/folders.hpp"
#include "server/call.hpp"
#include "server/placement.hpp"

namespace frazil::server {
namespace {

namespace fs = std::filesystem;

Json project_json(const ProjectEntry& project, const User& user) {
  Json members = Json::object();
  for (const auto& [name, role] : project.members) members[name] = role_name(role);
  return {{"id", project.id},
          {"title", project.title},
          {"description", project.description},
          {"folder", project.root},
          {"created", project.created},
          {"role", role_name(std::max(Role::kViewer, project.role_of(user)))},
          {"members", members}};
}

bool is_listed(const Directory& directory, const std::string& root) {
  return std::ranges::count(directory.projects, root, &ProjectEntry::root) > 0;
}

/// Those in which jobs were queued from a shell. They are shared with nobody.
void list_queued_projects(Call& call) {
  const FenceScope none(nullptr);
  for (const fs::path& root : call.service.instance.projects()) {
    if (is_listed(*call.directory, root) || std::ranges::count(call.directory->unlisted, root.native()) > 0)
      continue;
    std::error_code unreadable;
    if (!exists(root / kProjectFile, unreadable)) continue;
    call.service.accounts.update([&](Directory& directory) {
      if (!is_listed(directory, root)) directory.add_project(root, root.filename());
    });
  }
}

Response list_projects(Call& call) {
  if (call.user->is_admin) list_queued_projects(call);
  const std::shared_ptr<const Directory> directory = call.service.accounts.now();
  Json projects = Json::array();
  for (const ProjectEntry& project : directory->projects) {
    if (project.role_of(*call.user) != Role::kNone) projects.push_back(project_json(project, *call.user));
  }
  return json_response(projects);
}

std::string checked_title(const std::string& title) {
  if (title.find_first_not_of(" \t\r\n") == std::string::npos)
    throw InputError("title", "is blank", "Give the project a name.");
  return title;
}

std::string slug_of(const std::string& title) {
  std::string slug;
  for (const char c : lower_case(title.substr(0, 60))) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_plain || (!slug.empty() && !slug.ends_with('-'))) slug += is_plain ? c : '-';
  }
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? "project" : slug;
}

bool lies_in_a_project(fs::path folder) {
  while (!exists(folder)) folder = folder.parent_path();
  return Project::around(folder).has_value();
}

/// In the first allowed folder that can hold it, or else in the instance's.
fs::path claim_usual_folder(const Call& call, const std::string& title) {
  const auto can_hold = [](const std::string& folder) {
    return access(folder.c_str(), W_OK) == 0 && !lies_in_a_project(fs::path(folder) / "frazil-projects");
  };
  const auto allowed = std::ranges::find_if(call.directory->folders, can_hold);
  const fs::path home = allowed == call.directory->folders.end() ? call.service.instance.part("workspace")
                                                                 : fs::path(*allowed) / "frazil-projects";
  fs::create_directories(home);
  for (int count = 1;; ++count) {
    fs::path folder = canonical(home) / (slug_of(title) + (count > 1 ? "-" + std::to_string(count) : ""));
    if (!exists(symlink_status(folder)) && !is_listed(*call.directory, folder) && create_directory(folder))
      return folder;
  }
}

/// All that a project's folder holds is its members', so only an administrator may make one of an old folder.
void check_chosen_folder(const Call& call, const fs::path& folder) {
  if (call.user->is_admin && Project::at(folder)) return;
  if (lies_in_a_project(folder)) throw InputError(folder, "lies in a project", "Choose a folder outside it.");
  const auto would_hold = [&](const std::string& allowed) {
    return (allowed + "/").starts_with((folder / "").native());
  };
  if (std::ranges::any_of(call.directory->folders, would_hold))
    throw InputError(folder, "is or holds a folder that all users share",
                     "Choose a new folder beneath that.");
  if (!call.user->is_admin && exists(folder))
    throw InputError(folder, "is there already", "Name a new folder, or ask an administrator.");
}

ProjectEntry make_project(Call& call, const Json& wish) {
  const std::string title = checked_title(wish.at("title"));
  std::optional<fs::path> chosen;
  if (wish.contains("folder")) chosen = admitted_path(wish["folder"]);
  const FenceScope none(nullptr);
  ProjectEntry made;
  call.service.accounts.update([&](Directory& directory) {
    if (chosen && is_listed(directory, *chosen))
      throw HttpError(409, *chosen, "is on the list of projects already", "Have it shared with you.");
    if (chosen) check_chosen_folder(call, *chosen);
    const Project project = Project::create(chosen ? *chosen : claim_usual_folder(call, title));
    ProjectEntry& entry = directory.add_project(project.root(), title);
    entry.description = wish.value("description", "");
    entry.members[call.user->name] = Role::kOwner;
    made = entry;
  });
  return made;
}

Response create_demo(Call& call) {
  QueuePlace place = place_for(call, {}, {});
  const ProjectEntry entry = make_project(
      call,
      {{"title", "Demo"}, {"description", "Simulated movies, taken to a map with no choice made by hand."}});
  const FenceScope none(nullptr);
  const Project project = Project::create(entry.root);
  place.fence->projects.push_back(project_key(entry.root));
  const Recipe simulation{.type = "simulate", .parameters = {kDemoSimulation.begin(), kDemoSimulation.end()}};
  const int movies = add_job(project, {simulation, place}, {.title = "Simulated movies"});
  const Recipe automatic{"auto", {{"symmetry", kDemoSymmetry}}, {{"movies", {job_name(movies)}}}};
  add_job(project, {automatic, place}, {.title = "From movies to a map"});
  return json_response(project_json(entry, *call.user));
}

Response with_change(Call& call, const std::function<void(ProjectEntry&)>& change) {
  Json json;
  call.service.accounts.update([&](Directory& directory) {
    const auto project = std::ranges::find(directory.projects, call.entry->id, &ProjectEntry::id);
    if (project == directory.projects.end()) not_found(call.entry->id, "project");
    if (call.path.contains("user") && directory.user(call.path["user"]) == nullptr)
      not_found(call.path["user"], "user");
    change(*project);
    const auto is_owner = [](const auto& member) { return member.second == Role::kOwner; };
    if (call.path.contains("user") && !call.user->is_admin &&
        std::ranges::none_of(project->members, is_owner))
      throw HttpError(409, "the change", "would leave the project no owner", "Make another user one first.");
    json = project_json(*project, *call.user);
  });
  return json_response(json);
}

Response change_project(Call& call) {
  return with_change(call, [&](ProjectEntry& project) {
    project.title = checked_title(call.body.value("title", project.title));
    project.description = call.body.value("description", project.description);
  });
}

Response share(Call& call) {
  return with_change(call, [&](ProjectEntry& project) {
    project.members[call.path.at("user")] = role_named(call.body.at("role").get<std::string>());
  });
}

Response unshare(Call& call) {
  return with_change(call, [&](ProjectEntry& project) { project.members.erase(call.path.at("user")); });
}

Response unlist_project(Call& call) {
  call.service.accounts.update([&](Directory& directory) {
    if (std::erase_if(directory.projects, [&](const ProjectEntry& one) { return one.id == call.entry->id; }) >
        0)
      directory.unlisted.push_back(call.entry->root);
  });
  return {};
}

}  // namespace

Handlers projects_routes() {
  return {{"listProjects", {list_projects}},
          {"createProject", {[](Call& call) {
             return json_response(project_json(make_project(call, call.body), *call.user));
           }}},
          {"createDemo", {create_demo}},
          {"getProject", {[](Call& call) { return json_response(project_json(*call.entry, *call.user)); }}},
          {"changeProject", {change_project}},
          {"unlistProject", {unlist_project}},
          {"share", {share}},
          {"unshare", {unshare}}};
}

}  // namespace frazil::server
