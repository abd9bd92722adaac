// The thread that runs the links. Until one is defined or dials in, it sleeps, has no log and no
// session, and the shards do nothing for it. Any thread but a shard's.
#pragma once

#include <condition_variable>
#include <thread>

#include "control/links/config/options.h"
#include "control/links/endpoints/report.h"
#include "control/links/registry.h"
#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

class Environment;
class LinkRunner;
struct LinkContext;

class LinkService {
 public:
  using Reports = std::map<std::string, LinkReport, std::less<>>;

  LinkService(LinkRegistry& registry, LinkGateway gateway, LinkOptions options);
  LinkService(const LinkService&) = delete;
  LinkService& operator=(const LinkService&) = delete;
  ~LinkService();

  // Call these once the broker serves, and before it stops.
  Result<> start();
  void stop();

  LinkRegistry& registry() { return registry_; }
  // By name. They are at most about 50 ms old.
  std::shared_ptr<const Reports> reports() const;
  // Removes a link that dialled in, with its spool. False when there is none of that name. It
  // throws a Refusal while the links' log cannot be written.
  bool forget(const std::string& name);
  // Returns once what is published here is spooled for the link, or else throws a Refusal. It also
  // waits, briefly, until the far end serves the link's imports or has proved to be out of reach.
  void await_in_force(const std::string& name);

  // For a backup. While it lasts, the links move no message and remove no links.db. One at a time.
  class Pause {
   public:
    explicit Pause(LinkService& service);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    LinkService& service_;
  };

 private:
  // What other threads ask of the links' thread.
  struct Commands {
    std::shared_ptr<const LinkSnapshot> snapshot;
    std::vector<std::string> forgotten;
    bool is_paused = false;
    bool must_stop = false;
    std::uint64_t number = 0;
  };

  // Returns once the thread has acted on the change.
  void submit(const std::function<void(Commands&)>& change);
  void run();
  void publish_reports(std::uint64_t applied);
  void sleep(Duration longest, std::uint64_t applied);

  LinkRegistry& registry_;
  const std::unique_ptr<Environment> environment_;
  const std::unique_ptr<LinkContext> context_;

  mutable std::mutex mutex_;
  std::condition_variable progress_;
  Commands commands_;
  std::uint64_t applied_ = 0;
  bool is_running_ = false;
  std::size_t awaiting_ = 0;  // Threads that want every turn's reports.
  std::shared_ptr<const Reports> reports_ = std::make_shared<Reports>();

  // The links' thread only.
  std::unique_ptr<LinkRunner> runner_;
  std::thread thread_;
};

}  // namespace switchyard::links
