// One receive queue and one transmit queue of a DPDK device. The thread that made it only.
#pragma once

#include <array>
#include <cstdint>

#include "dataplane/tcp/ip/device.h"

struct rte_mbuf;
struct rte_mempool;

namespace switchyard::dpdk {

struct QueueConfig {
  std::uint16_t port = 0;
  std::uint16_t queue = 0;
  rte_mempool* buffers = nullptr;  // Its own, so that no two shards meet in a pool.
  tcp::Mac mac;
  bool steers = false;
  bool offloads_checksums = false;
};

class Queue final : public tcp::Device {
 public:
  static constexpr std::size_t kBurst = 32;
  static constexpr std::size_t kMostUnsent = 256;

  explicit Queue(const QueueConfig& config) : config_(config) {}
  Queue(const Queue&) = delete;
  ~Queue() override;

  tcp::Mac mac() const override { return config_.mac; }
  bool offloads_checksums() const override { return config_.offloads_checksums; }

  std::size_t receive(std::span<tcp::Frame> frames) override;
  void release(std::span<void* const> buffers) override;
  char* claim() override;
  void commit(std::size_t size, std::size_t segment_at) override;
  bool flush() override;

 private:
  const QueueConfig config_;
  std::array<rte_mbuf*, kBurst> fresh_{};
  std::size_t fresh_count_ = 0;
  std::array<rte_mbuf*, kMostUnsent> unsent_{};
  std::size_t unsent_count_ = 0;
};

}  // namespace switchyard::dpdk
