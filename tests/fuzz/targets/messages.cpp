// What other programs say: HTTP requests, Slurm's and other lanes' answers, a job's tasks, and the kernel's
// log and mounts.
#include "engine/lanes/driver.hpp"
#include "engine/queue/helpers.hpp"
#include "fuzz/target.hpp"
#include "host/doctor/disk.hpp"
#include "host/doctor/kernel_log.hpp"
#include "host/system_files.hpp"
#include "jobs/tasks/exchange.hpp"
#include "server/api/declaration.hpp"
#include "server/api/schema.hpp"
#include "server/http/site.hpp"

namespace frazil::fuzz {
namespace {

/// Boost.Beast parses the head, so here its lines stand for the target and the headers that Frazil takes
/// apart.
void read_head(Sample& sample) {
  std::vector<std::string> lines = split_at(sample.bytes(), "\n");
  lines.resize(4);
  const server::Request request{.target = lines[0],
                                .headers = {{"host", lines[1]}, {"origin", lines[2]}, {"cookie", lines[3]}}};
  sample.attempt([&] { server::query_of(request); });
  server::cookie_of(request, "session");
  sample.attempt([&] {
    const server::Site site(lines[2], true);
    site.is_secure(request);
    site.check_host(request);
    site.check_origin(request);
  });
}

void read_body(Sample& sample) {
  Json body;
  if (!sample.attempt([&] { body = server::parse_body(sample.bytes()); })) return;
  const server::Declaration& api = server::declaration();
  for (const server::Route& route : api.routes) {
    if (!route.body.is_null())
      sample.attempt([&] { server::check_value(body, route.body, api.schemas, "the body"); });
  }
}

void read_answers(const std::string& text) {
  const Ticket ticket{.launch = {.instance = "/", .token = "frazil-1"}, .handle = "7"};
  for (const auto& driver : {slurm_driver({}), script_driver({}), direct_driver({})}) {
    for (const int status : {0, 1}) {
      driver->read_submission({status, text, text}, ticket);
      driver->read_answer({status, text, text}, ticket, text, 1000);
    }
  }
  read_host_facts(text);
  read_estimate(text);
  TaskOrder::parse(text);
  doctor::parse_kernel_log(text);
  doctor::file_system_of("/data/project", text);
}

void run_messages(Sample& sample) {
  if (sample.bytes().starts_with('/')) {
    read_head(sample);
  } else if (sample.bytes().starts_with('{')) {
    read_body(sample);
  } else {
    sample.attempt([&] { read_answers(sample.bytes()); });
  }
}

}  // namespace

Target messages_target() {
  return {"messages", run_messages};
}

}  // namespace frazil::fuzz
