#include "control/cli/demo_command.h"

#include <fmt/core.h>

#include <cstdio>
#include <random>

#include "control/cli/serve.h"
#include "control/demo/fleet.h"
#include "control/demo/provision.h"
#include "control/demo/stage.h"
#include "control/store/data_folder.h"

namespace switchyard {
namespace {

constexpr std::size_t kDemoShards = 2;

std::string fresh_password() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}", source(), source(), source());
}

void print_welcome(const Serving& serving, const std::string& folder, const std::string& password) {
  fmt::print(R"(
A parcel carrier's fleet is now publishing. Open the console:

  http://{0}/#token={1}

Or try these in another terminal:

  switchyard sub --broker {2} --username office --password {3} 'delivery/van/>'
  switchyard discovery list --admin {0} --data-dir {4}

Ctrl-C ends the demo, and removes its data.
)",
             demo::from_here(serving.admin).text(), serving.admin_token,
             demo::from_here(serving.listener).text(), password, folder);
  std::fflush(stdout);
}

// The addresses are those that this process is bound to, so nothing here reaches another broker.
Result<std::jthread> start_fleet(const Serving& serving, const std::filesystem::path& folder) {
  Result<std::unique_ptr<remote::Connection>> admin = remote::Connection::open(
      {.admin = demo::from_here(serving.admin).text(), .token_file = folder / DataFolder::kToken});
  if (!admin) return admin.error();
  const std::string password = fresh_password();
  if (Result<> provisioned = demo::provision(**admin, password); !provisioned)
    return provisioned.error();
  print_welcome(serving, folder, password);
  return std::jthread(
      [broker = demo::from_here(serving.listener), password](const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), "demo-fleet");
        demo::run_fleet(broker, password, stop);
      });
}

}  // namespace

Result<> run_demo(const DemoRequest& request) {
  ServeOptions options;
  options.broker.version = request.version;
  options.broker.listeners = {
      {.endpoint = request.listen ? *request.listen : demo::or_any_port({"127.0.0.1", 1883})}};
  options.admin = request.admin ? *request.admin : demo::or_any_port(options.admin);
  options.shards = kDemoShards;
  options.is_quiet = true;
  Result<std::unique_ptr<demo::TemporaryFolder>> folder = demo::TemporaryFolder::create();
  if (!folder) return folder.error();
  options.data_folder = (*folder)->path();
  options.companion = [&](const Serving& serving) {
    return start_fleet(serving, (*folder)->path());
  };
  return serve(std::move(options), nullptr);
}

}  // namespace switchyard
