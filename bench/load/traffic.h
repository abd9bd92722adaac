// Publishes a workload's messages, each publisher within a window of what has arrived. One thread.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/load/fleet.h"

namespace switchyard::bench {

// Each way of publishing returns only when all that it sent has been received and acknowledged.
class Traffic {
 public:
  explicit Traffic(Fleet& fleet);

  // As fast as the windows allow, for that long and for at least that many messages.
  Result<> flood(std::string_view phase, Duration duration, std::size_t least_messages = 1);
  // At a fixed rate, the publishers in turn. A write has the messages that are due, or with --batch
  // just that many. One that leaves late still carries the time when it was due.
  Result<> pace(std::string_view phase, Duration duration, std::size_t messages_per_second);
  // The next message leaves when the last has been acknowledged, and `latencies` gets each wait.
  Result<> one_by_one(std::string_view phase, Duration duration, Histogram& latencies);

  std::uint64_t published() const { return published_; }

 private:
  struct Device {
    TopicKey topic{};
    std::uint32_t audience = 0;
  };

  std::size_t client_of(std::size_t publisher) const { return workload_.subscribers() + publisher; }
  bool is_acknowledged() const { return workload_.qos != mqtt::Qos::at_most_once; }
  Result<> check_receive_maximum(std::size_t messages) const;
  std::size_t room_of(std::size_t publisher) const;
  void write(std::size_t publisher, std::size_t count, Instant due, Duration interval = {});
  void choose_devices(std::size_t publisher, std::span<Device> chosen);
  std::uint64_t undelivered() const;
  std::uint64_t unacknowledged() const;
  bool settled() const { return undelivered() == 0 && unacknowledged() == 0; }
  std::string status() const;

  Fleet& fleet_;
  const Workload& workload_;
  MessageTemplate message_;
  std::size_t max_unacknowledged_;
  std::size_t audiences_;  // Of each publisher.
  std::string batch_;      // One write's messages, patched in place for each write.
  std::vector<Device> devices_;
  std::vector<Device> chosen_;            // For each message of the batch.
  std::vector<std::uint64_t> sent_;       // For each publisher.
  std::vector<std::uint32_t> sequences_;  // For each publisher and audience.
  std::uint64_t published_ = 0;
  std::uint64_t random_ = 1;
  std::size_t next_publisher_ = 0;
};

}  // namespace switchyard::bench
