// The thread that runs the links. Until one is defined or dials in, it sleeps, has no file and no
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
class EndpointLoop;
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
  // throws a Refusal while the links' file cannot be written.
  bool forget(const std::string& name);
  // Returns once what is published here is spooled for the link, or else throws a Refusal. It also
  // waits, briefly, until the far end serves the link's imports or has proved to be out of reach.
  void await_in_force(const std::string& name);

  // For a backup. While it lasts, the links' main file stays as it was when it was made, and until
  // `resume` the links do nothing. One at a time. Making it throws if the file cannot be written.
  class Pin {
   public:
    explicit Pin(LinkService& service);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

    // Nothing if there is no file.
    std::optional<std::uint64_t> file_size() const { return file_size_; }
    void resume();

   private:
    void release();

    LinkService& service_;
    std::optional<std::uint64_t> file_size_;
  };

 private:
  // What other threads ask of the links' thread.
  struct Commands {
    std::shared_ptr<const LinkSnapshot> snapshot;
    std::vector<std::string> forgotten;
    bool is_pinned = false;
    bool is_paused = false;
    bool must_stop = false;
    std::uint64_t number = 0;
  };

  // Returns once the thread has acted on the change.
  void submit(const std::function<void(Commands&)>& change);
  void run();
  Duration take_turn(const Commands& commands, bool are_new);
  void follow_pin(const Commands& commands);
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
  std::string pin_failure_;
  std::shared_ptr<const Reports> reports_ = std::make_shared<Reports>();

  // The links' thread only.
  std::unique_ptr<EndpointLoop> loop_;
  bool has_file_ = false;
  bool may_have_session_ = true;
  std::string failure_;  // The database's last error.
  Instant next_attempt_;
  std::thread thread_;
};

}  // namespace switchyard::links
