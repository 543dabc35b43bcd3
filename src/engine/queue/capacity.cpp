#include "engine/queue/capacity.hpp"

#include <algorithm>
#include <cmath>

#include "jobs/text.hpp"

namespace frazil {
namespace {

using namespace std::chrono_literals;

/// A stock that all lanes on a machine share has no lane in its name.
std::string stock_name(const std::string& kind, const std::string& machine, const std::string& lane = {}) {
  return kind + " on " + machine + (lane.empty() ? "" : " in lane " + lane);
}

/// The system and the page cache need the rest.
std::uint64_t memory_for_jobs(const HostFacts& facts) {
  return facts.memory / 10 * 9;
}

}  // namespace

void Capacity::Site::set_back(const std::string& reason) {
  constexpr double kLongestPause = 300;
  facts.reset();
  problem = reason;
  const double pause = std::min(kLongestPause, lane().poll * std::exp2(std::min(setbacks++, 5) - 2));
  next_probe = Clock::now() + std::chrono::milliseconds(static_cast<int>(1000 * pause));
}

void Capacity::Site::take_answer(const ErrandEnd& end) {
  is_probing = false;
  facts =
      lane().is_batch() ? HostFacts{.version = std::string(program_version())} : read_host_facts(end.output);
  if (!end.succeeded() || !facts) {
    const bool is_unreachable = lane().is_batch() || did_not_reach_host(end);
    return set_back((is_unreachable ? "cannot be reached: " : "cannot run Frazil: ") + end.complaint());
  }
  if (facts->version != program_version())
    return set_back("has Frazil " + facts->version + ", and the scheduler has " +
                    std::string(program_version()));
  problem.clear();
  next_probe = Clock::now() + 10min;
}

void Capacity::set_lanes(const Lanes& lanes) {
  std::vector<std::shared_ptr<Site>> sites;
  for (const Lane& lane : lanes.all) {
    const std::shared_ptr<const Driver> driver = driver_for(lane);
    for (const std::string& host : lane.nodes()) {
      const auto known = std::ranges::find_if(
          sites_, [&](const auto& site) { return site->lane() == lane && site->host == host; });
      probe_if_due(
          sites.emplace_back(known != sites_.end() ? *known : std::make_shared<Site>(Site{driver, host})));
    }
  }
  sites_ = std::move(sites);
}

std::shared_ptr<const Driver> Capacity::driver(const std::string& lane) const {
  if (lane.empty()) return direct_driver({});
  const auto found =
      std::ranges::find_if(sites_, [&](const auto& site) { return site->lane().name == lane; });
  return found == sites_.end() ? nullptr : (*found)->driver;
}

void Capacity::probe_if_due(const std::shared_ptr<Site>& site) {
  if (site->is_probing || Clock::now() < site->next_probe) return;
  site->is_probing = true;
  errands_.start(site->driver->probe(site->host), [this, site](const ErrandEnd& end) {
    site->take_answer(end);
    changed_();
  });
}

std::vector<std::string> Capacity::usable_gpus(const HostFacts& facts) const {
  std::vector<std::string> gpus = facts.gpus;
  std::erase_if(gpus, [&](const std::string& uuid) {
    return std::ranges::count(barred_, uuid, &GpuTrouble::uuid) > 0;
  });
  return gpus;
}

Room Capacity::room_of(const Site& site) const {
  const Lane& lane = site.lane();
  if (lane.is_batch() || !site.facts) return {lane.cores, lane.memory, lane.gpus.value_or(0)};
  const int gpus = static_cast<int>(usable_gpus(*site.facts).size());
  return {lane.cores > 0 ? lane.cores : site.facts->cores,
          lane.memory > 0 ? lane.memory : memory_for_jobs(*site.facts),
          std::min(gpus, lane.gpus.value_or(gpus))};
}

Stocks Capacity::stocks_of(const Site& site) const {
  const Lane& lane = site.lane();
  Stocks stocks;
  const auto add = [&](const std::string& name, std::uint64_t size, bool is_bytes = false) {
    if (size > 0) stocks[name] = {name, is_bytes, size};
  };
  add("a place in lane " + lane.name, lane.max_jobs);
  if (lane.is_batch() || !site.facts) return stocks;
  const HostFacts& facts = *site.facts;
  const std::vector<std::string> gpus = usable_gpus(facts);
  add(stock_name("cores", facts.name), std::max(facts.cores, lane.cores));
  add(stock_name("memory", facts.name), std::max(memory_for_jobs(facts), lane.memory), true);
  add(stock_name("GPUs", facts.name), gpus.size());
  add(stock_name("cores", facts.name, lane.name), lane.cores);
  add(stock_name("memory", facts.name, lane.name), lane.memory, true);
  if (lane.gpus) add(stock_name("GPUs", facts.name, lane.name), room_of(site).gpus);
  if (!lane.cache.empty())
    add(stock_name("room in the cache " + lane.cache, facts.name), lane.cache_quota, true);
  for (const std::string& uuid : gpus) add(uuid, 1);
  return stocks;
}

Stocks Capacity::stocks() const {
  Stocks all;
  for (const auto& site : sites_) {
    for (const auto& [name, stock] : stocks_of(*site)) {
      if (stock.size > all[name].size) all[name] = stock;
    }
  }
  return all;
}

std::string Capacity::book(const Site& site, const Needs& needs, Launch& launch) const {
  const Lane& lane = site.lane();
  const HostFacts facts = site.facts.value_or(HostFacts());
  Booking& booking = launch.booking;
  if (lane.max_jobs > 0) booking["a place in lane " + lane.name] = 1;
  if (lane.is_batch()) return "";
  const std::uint64_t tasks = launch.tasks;
  for (const std::string& name : {std::string(), lane.name}) {
    booking[stock_name("cores", facts.name, name)] = tasks * launch.cores;
    booking[stock_name("memory", facts.name, name)] = tasks * launch.memory;
    if (launch.gpus > 0) booking[stock_name("GPUs", facts.name, name)] = tasks * launch.gpus;
  }
  // Particles that would never fit the cache are read where they are.
  if (const std::uint64_t bytes = needs.estimate.cache_bytes; bytes > 0 && bytes <= launch.cache_quota)
    booking[stock_name("room in the cache " + lane.cache, facts.name)] = bytes;
  const std::vector<std::string> gpus = usable_gpus(facts), names = needs.devices.names();
  for (const std::string& name : names) {
    const auto found =
        std::ranges::find_if(gpus, [&](const std::string& uuid) { return uuid.starts_with(name); });
    if (found == gpus.end()) return "needs " + name + ", which is not among the GPUs";
    if (names.size() == tasks * launch.gpus) booking[*found] = 1;
  }
  return "";
}

std::string Capacity::barred_text(const Site& site) const {
  for (const GpuTrouble& gpu : barred_) {
    if (site.facts && std::ranges::count(site.facts->gpus, gpu.uuid) > 0)
      return gpu.uuid + ", which " + gpu.as_fallback().cause;
  }
  return "";
}

Offer Capacity::offer(const std::string& lane, const std::string& node, const Needs& needs) {
  Offer offer;
  Failure refusal{"--node " + node, "is not in lane " + lane, "Retry it with another --node."};
  for (const auto& site : sites_) {
    if (site->lane().name != lane || (!node.empty() && !site->host.empty() && site->host != node)) continue;
    probe_if_due(site);
    if (!site->facts) {
      offer.waits_for = site->title() + (site->problem.empty() ? " to answer" : ", which " + site->problem);
      continue;
    }
    std::variant<Launch, std::string> sized = size_job(needs, site->lane(), room_of(*site));
    Launch* launch = std::get_if<Launch>(&sized);
    const std::string misfit = launch != nullptr ? book(*site, needs, *launch) : std::get<std::string>(sized);
    if (misfit.empty()) {
      launch->host = site->host.empty() ? node : site->host;
      for (const GpuTrouble& gpu : barred_) launch->barred_gpus.push_back(gpu.as_fallback());
      offer.launches.push_back(std::move(*launch));
    } else if (misfit.find("GPU") != std::string::npos && !barred_text(*site).empty()) {
      offer.waits_for = barred_text(*site);
    } else {
      refusal = {"the job", misfit + " on " + site->title(),
                 "Retry it with another --lane, or with less, such as --threads. `frazil lanes` shows what "
                 "each has, "
                 "and `frazil doctor` why a GPU is missing."};
    }
  }
  if (offer.launches.empty() && offer.waits_for.empty()) offer.refusal = refusal;
  return offer;
}

std::vector<HostStatus> Capacity::status(const Stocks& stocks) const {
  std::vector<HostStatus> hosts;
  for (const auto& site : sites_) {
    HostStatus& host = hosts.emplace_back(site->lane().name, site->host, site->problem);
    if (!site->facts && site->problem.empty()) host.problem = HostStatus::kUnasked;
    for (const auto& own : stocks_of(*site)) {
      if (own.first.find(' ') != std::string::npos) host.stocks.push_back(stocks.at(own.first));
    }
  }
  return hosts;
}

void Capacity::note(const Launch& launch, const std::string& problem) {
  for (const auto& site : sites_) {
    if (site->lane().name != launch.lane || (!site->host.empty() && site->host != launch.host)) continue;
    if (problem.empty()) site->setbacks = 0;
    if (!problem.empty() && site->facts) site->set_back(problem);
  }
}

}  // namespace frazil
