#include "engine/lanes/lanes.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/error.hpp"
#include "core/table.hpp"
#include "engine/lanes/driver.hpp"
#include "engine/toml_file.hpp"
#include "host/machine.hpp"
#include "host/system_files.hpp"
#include "jobs/request.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

constexpr std::array kKindNames{"local", "ssh", "slurm", "script"};

bool is_made_of(const std::string& name, std::string_view marks) {
  return !name.empty() && name.front() != '-' && std::ranges::all_of(name, [&](unsigned char c) {
    return std::isalnum(c) != 0 || marks.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::vector<std::string> keys_of(LaneKind kind) {
  std::vector<std::string> keys{"kind",  "cores",       "memory",     "gpus", "job_cores", "max_jobs",
                                "cache", "cache_quota", "lost_after", "poll", "program",   "setup"};
  if (kind == LaneKind::kSsh) keys.insert(keys.end(), {"hosts", "options"});
  if (kind == LaneKind::kSlurm) keys.insert(keys.end(), {"partition", "account", "gres", "options"});
  if (kind == LaneKind::kScript) keys.insert(keys.end(), {"template", "submit", "status", "cancel"});
  if (kind == LaneKind::kSlurm || kind == LaneKind::kScript) keys.insert(keys.end(), {"time", "save_before"});
  return keys;
}

void read_key(const TomlNode& node, Lane& lane) {
  constexpr int kMost = 1'000'000;
  const auto bytes = [&] { return static_cast<std::uint64_t>(node.number(1e-6, 1e9) * kGigabyte); };
  const std::map<std::string_view, std::string*> texts{
      {"cache", &lane.cache},     {"program", &lane.program}, {"setup", &lane.setup},
      {"account", &lane.account}, {"gres", &lane.gres},       {"partition", &lane.partition},
      {"time", &lane.time},       {"template", &lane.script}, {"submit", &lane.submit},
      {"status", &lane.status},   {"cancel", &lane.cancel}};
  const std::string& key = node.key;
  if (texts.contains(key)) *texts.at(key) = node.text();
  if (key == "hosts") lane.hosts = node.texts();
  if (key == "options") lane.options = node.texts();
  if (key == "cores") lane.cores = node.integer(1, kMost);
  if (key == "gpus") lane.gpus = node.integer(0, kMost);
  if (key == "job_cores") lane.job_cores = node.integer(1, kMost);
  if (key == "max_jobs") lane.max_jobs = node.integer(1, kMost);
  if (key == "memory") lane.memory = bytes();
  if (key == "cache_quota") lane.cache_quota = bytes();
  if (key == "lost_after") lane.lost_after = node.number(1, kMost);
  if (key == "poll") lane.poll = node.number(0.1, kMost);
  if (key == "save_before") lane.save_before = node.number(1, kMost);
}

/// Reports what `check` throws as a fault of that key's line.
void check_key(const TomlNode& node, const auto& check) {
  try {
    check();
  } catch (const InputError& error) {
    node.refuse("has " + error.subject() + ", which " + error.cause(), error.remedy());
  }
}

void check_script(const TomlNode& table, const Lane& lane) {
  const auto require_in = [&](const char* key, const std::string& name, const auto& fill) {
    const TomlNode& node = table.at(key);
    check_key(node, [&] { fill(node.text()); });
    if (node.text().find("{{" + name + "}}") == std::string::npos)
      node.refuse("lacks {{" + name + "}}", "Put that where it belongs.");
  };
  require_in("template", "command", [&](const std::string&) { batch_script(lane, {}); });
  for (const auto& [key, name] : {std::pair{"submit", "script"}, {"status", "id"}, {"cancel", "id"}}) {
    if (table.find(key) == nullptr && key != std::string_view("submit")) continue;
    require_in(key, name, [&name](const std::string& text) { filled_template(text, {{name, ""}}); });
  }
}

Lane read_lane(const TomlNode& table) {
  if (!is_made_of(table.key, "_-.")) table.refuse("cannot name a lane", "Use letters, digits, _ and -.");
  const TomlNode& kind = table.at("kind");
  const auto* const found = std::ranges::find(kKindNames, kind.text());
  if (found == kKindNames.end()) kind.refuse("is " + kind.text(), "Make it local, ssh, slurm or script.");
  Lane lane{.name = table.key, .kind = static_cast<LaneKind>(found - kKindNames.begin())};
  table.allow_only(keys_of(lane.kind));
  for (const TomlNode& node : table.entries()) read_key(node, lane);

  if (lane.kind == LaneKind::kSsh) {
    if (lane.hosts.empty()) table.refuse("has no hosts", R"(List them, as in hosts = ["node1", "node2"].)");
    check_key(table.at("hosts"), [&] { std::ranges::for_each(lane.hosts, check_node_name); });
  }
  if (!lane.time.empty() && !slurm_seconds(lane.time))
    table.at("time").refuse("is " + lane.time, R"(Give minutes, "12:00:00" or, with days, "2-00:00:00".)");
  if (!lane.time.empty() && lane.save_before >= slurm_seconds(lane.time))
    table.at("save_before").refuse("leaves a job no time", "Make it fewer seconds than `time` has.");
  if (!lane.cache.empty() && !lane.cache.starts_with('/') && !lane.cache.starts_with('$'))
    table.at("cache").refuse("is " + lane.cache,
                             "Give a path that starts with /, or with a variable such as $TMPDIR.");
  if (lane.kind == LaneKind::kScript) check_script(table, lane);
  return lane;
}

}  // namespace

std::string_view kind_name(LaneKind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

std::vector<std::string> Lane::nodes() const {
  if (kind == LaneKind::kSsh) return hosts;
  return {is_batch() ? "" : host_name()};
}

const Lane* Lanes::find(const std::string& name) const {
  const auto found = name.empty() ? all.begin() : std::ranges::find(all, name, &Lane::name);
  return found == all.end() ? nullptr : &*found;
}

const Lane& Lanes::at(const std::string& name, const std::string& node) const {
  const Lane* lane = find(name);
  if (lane == nullptr) {
    std::vector<std::string> names(all.size());
    std::ranges::transform(all, names.begin(), &Lane::name);
    throw InputError("--lane " + name, "there is no such lane",
                     spelling_hint(name, names) + "The lanes are: " + join(names, ", ") + ".");
  }
  const std::vector<std::string> hosts = lane->nodes();
  if (node.empty() || lane->is_batch() || std::ranges::count(hosts, node) > 0) return *lane;
  throw InputError("--node " + node, "is not in lane " + lane->name,
                   "Its nodes are: " + join(hosts, ", ") + ".");
}

Lanes read_lanes(const std::filesystem::path& file) {
  Lanes lanes;
  if (!exists(file)) return lanes;
  const TomlNode root = read_toml(file);
  root.allow_only(std::array<std::string, 3>{"format_version", "lanes", "shares"});
  if (const TomlNode* version = root.find("format_version")) check_format_version(*version);
  if (const TomlNode* tables = root.find("lanes"); tables != nullptr && !tables->entries().empty()) {
    lanes.all.clear();
    for (const TomlNode& table : tables->entries()) lanes.all.push_back(read_lane(table));
  }
  if (const TomlNode* shares = root.find("shares")) {
    for (const TomlNode& share : shares->entries()) lanes.shares[share.key] = share.number(1e-3, 1e6);
  }
  return lanes;
}

std::optional<double> slurm_seconds(const std::string& text) {
  constexpr std::array kUnits{86400.0, 3600.0, 60.0, 1.0};
  const std::size_t marks = std::ranges::count(text, ':'), dashes = std::ranges::count(text, '-');
  const std::vector<std::string> parts = split_at(text, ":-");
  if (marks > 2 || dashes > 1 || parts.size() != marks + dashes + 1) return std::nullopt;
  if (dashes == 1 && text.find('-') > text.find(':')) return std::nullopt;
  std::size_t unit = marks == 2 ? 1 : 2;
  if (dashes == 1) unit = 0;
  double seconds = 0;
  for (const std::string& part : parts) {
    const std::optional<std::int64_t> count = parse_integer(part);
    if (!count) return std::nullopt;
    seconds += static_cast<double>(*count) * kUnits.at(unit++);
  }
  return seconds <= std::numeric_limits<int>::max() ? std::optional(seconds) : std::nullopt;
}

void check_node_name(const std::string& name) {
  if (!is_made_of(name, "_-.@:"))
    throw InputError(name, "cannot be a host's name", "Give it as ssh takes it.");
}

std::string filled_template(const std::string& text, const std::map<std::string, std::string>& values) {
  std::string filled;
  std::size_t done = 0;
  for (std::size_t open = text.find("{{"); open != std::string::npos; open = text.find("{{", done)) {
    const std::size_t close = std::min(text.find("}}", open), text.size());
    const auto found = values.find(text.substr(open + 2, close - open - 2));
    if (found == values.end() || close == text.size()) {
      std::vector<std::string> names;
      names.reserve(values.size());
      for (const auto& value : values) names.push_back("{{" + value.first + "}}");
      throw InputError(text.substr(open, std::min(close + 2, text.find('\n', open)) - open),
                       "stands for nothing", "Known are: " + join(names, ", ") + ".");
    }
    filled += text.substr(done, open - done) + found->second;
    done = close + 2;
  }
  return filled + text.substr(done);
}

}  // namespace frazil
