// DPDK's Ethernet device, with a queue for each shard. A process can open one, once.
#pragma once

#include <memory>
#include <string>

#include "dataplane/base/result.h"
#include "dataplane/tcp/ip/device.h"

namespace switchyard::dpdk {

class Port {
 public:
  // Frames that the device itself lost.
  struct Losses {
    std::uint64_t ring_full = 0;
    std::uint64_t no_buffer = 0;
    std::uint64_t errors = 0;
  };

  // Starts DPDK with the user's EAL arguments, and then the device that they name. DPDK's own
  // threads stay on the calling thread's CPUs.
  static Result<std::unique_ptr<Port>> open(const std::string& eal_arguments, std::size_t queues);
  // Every queue must have gone.
  virtual ~Port() = default;

  // Call it on the thread that will use the queue.
  virtual Result<std::unique_ptr<tcp::Device>> take_queue(std::size_t index) = 0;

  // Any thread.
  virtual std::string description() const = 0;
  virtual bool is_up() const = 0;
  virtual Losses losses() const = 0;
};

}  // namespace switchyard::dpdk
