// What a broker on DPDK has beside one on the kernel: the device, and the shards' shared TCP/IP.
#pragma once

#include <memory>
#include <span>

#include "dataplane/dpdk/port.h"
#include "dataplane/tcp/shared_state.h"
#include "dataplane/values/listener_settings.h"

namespace switchyard {

class Bypass {
 public:
  // Gives each of `listeners` that has port 0 a port, and numbers them from `first_number`.
  static Result<std::unique_ptr<Bypass>> open(const BypassSettings& settings,
                                              std::span<io::Endpoint> listeners,
                                              std::size_t first_number, std::size_t memory_bytes,
                                              std::span<Doorbell* const> doorbells);

  // Any thread.
  dpdk::Port& port() { return *port_; }
  tcp::SharedState& shared() { return shared_; }

 private:
  Bypass(Descriptor claim, std::unique_ptr<dpdk::Port> port, tcp::Settings settings,
         std::span<Doorbell* const> doorbells)
      : claim_(std::move(claim)), port_(std::move(port)), shared_(std::move(settings), doorbells) {}

  Descriptor claim_;
  std::unique_ptr<dpdk::Port> port_;
  tcp::SharedState shared_;
};

}  // namespace switchyard
