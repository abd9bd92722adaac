// A scene with users and profiles, in which the test plays the control plane.
#pragma once

#include "dataplane/admin/commands.h"
#include "tests/sim/scenario.h"
#include "tests/support/naive_access.h"

namespace switchyard::testing {

inline void run_everywhere(Scenario& scene, const Task& task) {
  for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard)
    scene.fabric().post(shard, task);
  scene.settle();
}

// A user's hash is simply the password, which at first is "secret".
class Guard {
 public:
  explicit Guard(Scenario& scene) : scene_(scene) {}

  template <typename Change>
  void change(Change change) {
    const auto next = std::make_shared<access::AclSnapshot>(*acl_snapshot_);
    change(*next);
    acl_snapshot_ = next;
    run_everywhere(scene_, command::install(acl_snapshot_, next->has_refusing_profile()));
    run_everywhere(scene_, command::finish_install());
  }
  void set_profile(const std::string& name, const access::ProfileSource& source) {
    change([&](access::AclSnapshot& rules) { rules.profiles.set(compiled(name, source)); });
  }
  void set_user(const access::User& user) {
    change([&](access::AclSnapshot& rules) {
      rules.has_had_users = true;
      rules.users.set(std::make_shared<access::User>(user));
    });
  }
  // A user with a profile of the same name.
  void add(const std::string& name, const access::ProfileSource& source) {
    set_profile(name, source);
    set_user({name, "secret", name});
  }

  std::vector<Login> take_logins() {
    std::vector<Login> taken;
    drain_logins(scene_.fabric(), [&](Login login) { taken.push_back(std::move(login)); });
    return taken;
  }
  void answer(const std::vector<Login>& logins) {
    for (const Login& login : logins)
      answer_login(scene_.fabric(), login, login.hash == login.password);
    scene_.settle();
  }
  Client& reconnect(Client& client) {
    scene_.reconnect(client);
    answer(take_logins());
    return client;
  }
  Client& log_in(std::optional<std::string> name, Client::Options options = {}) {
    if (options.id.empty()) options.id = "client-" + std::to_string(scene_.random.next());
    if (name && !options.password) options.password = "secret";
    options.username = std::move(name);
    return reconnect(scene_.add_client(std::move(options)));
  }

 private:
  Scenario& scene_;
  std::shared_ptr<const access::AclSnapshot> acl_snapshot_ =
      std::make_shared<access::AclSnapshot>();
};

inline Client::Options lasting(std::string id = {}) {
  return {
      .id = std::move(id), .clean_start = false, .properties = expiry(mqtt::kSessionNeverExpires)};
}

inline access::ProfileSource reader_of(std::vector<std::string> allow,
                                       std::vector<std::string> deny = {}) {
  return {.subscribe = {{std::move(allow), std::move(deny)}}};
}

inline access::ProfileSource writer_of(std::vector<std::string> allow) {
  return {.publish = {{std::move(allow)}}};
}

}  // namespace switchyard::testing
