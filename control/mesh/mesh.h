// The thread that runs the links. Until one is defined or dials in, it sleeps, has no file and no
// session, and the shards do nothing for it. Any thread but a shard's.
#pragma once

#include <condition_variable>
#include <thread>

#include "control/mesh/options.h"
#include "control/mesh/registry.h"
#include "control/mesh/report.h"
#include "dataplane/api/link_controls.h"

namespace switchyard::mesh {

class Junction;
struct Setting;

class Mesh {
 public:
  using Reports = std::map<std::string, LinkReport, std::less<>>;

  Mesh(LinkRegistry& registry, LinkControls controls, MeshOptions options);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh();

  // Call these once the broker serves, and before it stops.
  Result<> start();
  void stop();

  LinkRegistry& registry() { return registry_; }
  // By name. They are at most about 50 ms old.
  std::shared_ptr<const Reports> reports() const;
  // Removes a link that dialled in, with its spool. False when there is none of that name. It
  // throws a Refusal while the links' file cannot be written.
  bool forget(const std::string& name);

 private:
  // What other threads ask.
  struct Orders {
    std::shared_ptr<const LinkBook> book;
    std::vector<std::string> forgotten;
    bool must_stop = false;
    std::uint64_t number = 0;
  };

  // Returns once the thread has acted on the change.
  void order(const std::function<void(Orders&)>& change);
  void run();
  Duration take_turn(const Orders& orders, bool are_new);
  void publish_reports(std::uint64_t obeyed);
  void sleep(Duration longest, std::uint64_t obeyed);

  LinkRegistry& registry_;
  const std::unique_ptr<Setting> setting_;

  mutable std::mutex mutex_;
  std::condition_variable has_obeyed_;
  Orders orders_;
  std::uint64_t obeyed_ = 0;
  bool is_running_ = false;
  std::shared_ptr<const Reports> reports_ = std::make_shared<Reports>();

  // The thread's own.
  std::unique_ptr<Junction> junction_;
  bool has_file_ = false;
  std::string failure_;  // Of the depot.
  Instant next_attempt_;
  std::thread thread_;
};

}  // namespace switchyard::mesh
