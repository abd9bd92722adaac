// Backs up the running broker, one backup at a time, on a thread of its own. Any thread.
#pragma once

#include <mutex>
#include <thread>

#include "control/common/json.h"
#include "control/links/service.h"
#include "control/storage/copy.h"
#include "control/streams/registry.h"
#include "dataplane/api/broker.h"

namespace switchyard::storage {

class Backups {
 public:
  Backups(std::filesystem::path data, Broker& broker, StreamRegistry& streams,
          links::LinkService& links)
      : data_(std::move(data)), broker_(broker), streams_(streams), links_(links) {}

  // Throws a Refusal while one is running, and for a folder that cannot take it.
  Json start(const std::filesystem::path& to);
  // Of the last that was started.
  Json status() const;

 private:
  struct State {
    bool is_running() const { return name != "none" && name != "done" && name != "failed"; }
    Json describe() const;

    std::string name = "none";
    std::optional<std::string> path;
    std::uint64_t bytes_done = 0;
    std::uint64_t bytes = 0;
    std::optional<std::string> time;
    std::optional<std::string> error;
  };

  void run(std::unique_ptr<Copy> copy);
  Manifest fill(Copy& copy, const OnProgress& progress);

  const std::filesystem::path data_;
  Broker& broker_;
  StreamRegistry& streams_;
  links::LinkService& links_;
  mutable std::mutex mutex_;
  State state_;
  std::jthread thread_;  // It gives up when the broker stops.
};

}  // namespace switchyard::storage
