#include <atomic>
#include <iostream>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "engine/queue/scheduler.hpp"
#include "host/signals.hpp"
#include "jobs/text.hpp"
#include "server/server.hpp"

namespace frazil {
namespace {

std::atomic<bool> must_stop;

void log(const std::string& text) {
  std::cerr << printable(utc_now() + " " + text + "\n");
}

server::Options options_from(const Values& flags) {
  return {.address = flags.text("listen"),
          .port = flags.has("port") ? std::optional(flags.integer("port")) : std::nullopt,
          .public_url = flags.has("public-url") ? flags.text("public-url") : "",
          .wants_new_admin = flags.flag("new-admin")};
}

void tell_of(const server::Server& server) {
  std::cout << "The web app is at " << server.url() << '\n';
  if (!server.url().ends_with(":" + std::to_string(server.port())))
    std::cout << "Its proxy finds it on port " << server.port() << ".\n";
  if (!server.setup_url().empty())
    std::cout << "To create the administrator, open this link. It works once: " << server.setup_url() << '\n';
  std::cout << std::flush;
  if (!server.is_loopback() && !server.url().starts_with("https:"))
    log("Passwords cross the network unencrypted. Use an ssh tunnel, or a proxy with TLS and --public-url.");
}

int run(const Arguments& arguments) {
  const Instance instance = Instance::of_user();
  // Its jobs would otherwise stay in a folder that may be removed or unmounted.
  std::filesystem::current_path("/");
  handle_stop_signals([](int /*signal*/) { must_stop = true; });
  Scheduler scheduler(instance, instance.lanes_file(), arguments.types, log);
  // Signals must wake this thread, and the server's threads inherit the block.
  block_stop_signals(true);
  const server::Server server(instance, arguments.types, options_from(arguments.flags));
  block_stop_signals(false);
  tell_of(server);
  std::vector<std::string> lanes;
  for (const Lane& lane : scheduler.lanes().all) lanes.push_back(lane.name);
  log("Scheduling for " + instance.folder().string() + ". Lanes: " + join(lanes, ", ") + ".");
  while (!must_stop) scheduler.turn();
  log("Stopped. Jobs that have started go on.");
  return 0;
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Runs the scheduler, the web app and the API.",
      .description =
          "It stays in the foreground until it is interrupted. Jobs outlive it, and it finds them again. "
          "Its lanes, its accounts and its list of projects are in the instance folder: FRAZIL_HOME, or "
          "else ~/.frazil. Until there is an administrator, it prints a link that creates one.",
      .flags = {{.name = "port",
                 .type = ParameterType::kInteger,
                 .help = "The port of the web app and the API; 0 for any.",
                 .automatic = "39000, or the next that is free",
                 .minimum = 0,
                 .maximum = 65535},
                {.name = "listen",
                 .type = ParameterType::kText,
                 .help = "The IP address to listen on; 0.0.0.0 for every network.",
                 .default_value = "127.0.0.1"},
                {.name = "public-url",
                 .type = ParameterType::kText,
                 .help = "The address that users type, if it is a proxy's or an alias: "
                         "https://frazil.example.org."},
                {.name = "new-admin",
                 .type = ParameterType::kFlag,
                 .help = "Prints that link although there is an administrator, as when a password is lost."}},
      .run = run};
}

}  // namespace frazil
