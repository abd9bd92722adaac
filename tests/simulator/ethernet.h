// A cable between two Ethernet devices, which mistreats frames by a seed. One thread runs all of
// it.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/tcp/ip/device.h"
#include "dataplane/tcp/ip/packet.h"
#include "tests/support/random.h"

namespace switchyard::testing {

// What the path does, the same in each direction.
struct Weather {
  // At least 2% loss, with some of every other trouble.
  static Weather draw(Random& random);

  // In a thousand frames.
  std::size_t lost = 0;
  std::size_t duplicated = 0;
  std::size_t reordered = 0;
  std::size_t corrupted = 0;
  std::size_t stalls = 0;  // The sender's queue is then full for a while.

  Duration delay{0};
  std::size_t mtu = tcp::Device::kMtu;
  bool reports_too_big = true;
  // The options that are taken out of SYNs.
  bool strips_sack = false;
  bool strips_timestamps = false;
  bool strips_scaling = false;
};

class Ethernet {
 public:
  enum Side : std::uint8_t { server, client };

  struct Card {
    std::size_t queues = 1;
    bool steers = false;  // Else the queue that receives changes from time to time.
    bool offloads = false;
  };

  // Asserts that its user keeps to the device's rules.
  class Queue final : public tcp::Device {
   public:
    Queue(Ethernet& ethernet, Side side) : ethernet_(ethernet), side_(side) {}

    tcp::Mac mac() const override { return mac_of(side_); }
    bool offloads_checksums() const override { return ethernet_.ends_[side_].card.offloads; }
    std::size_t receive(std::span<tcp::Frame> frames) override;
    void release(std::span<void* const> buffers) override;
    char* claim() override;
    void commit(std::size_t size, std::size_t segment_at) override;
    bool flush() override { return ethernet_.clock_.now() >= full_until; }

    // Bypasses the cable and its weather.
    void deliver(Bytes frame, bool steered = false);
    // When a frame next arrives, or there is room again for one that was refused.
    Instant next_event() const;
    std::size_t kept_frames() const { return kept_.size(); }

    Instant full_until;

   private:
    friend class Ethernet;

    struct Arrival {
      std::vector<char> bytes;  // Of its exact size, so that an overrun shows.
      bool verified;
      bool steered;
    };

    Ethernet& ethernet_;
    const Side side_;
    std::multimap<Instant, Arrival> arrivals_;
    std::unordered_map<void*, std::vector<char>> kept_;
    std::vector<char> claimed_ = std::vector<char>(kLargestFrame);
    bool has_claim_ = false;
    bool was_refused_ = false;
  };

  Ethernet(Random& random, const Clock& clock, Card servers, Card clients);

  static tcp::Mac mac_of(Side side) {
    return {{2, 0, 0, 0, 0, static_cast<std::uint8_t>(side + 1)}};
  }
  Queue& queue(Side side, std::size_t index = 0) { return ends_[side].queues[index]; }
  // How many segments from a side held data that reached the last sequence number.
  std::size_t wraps(Side side) const { return ends_[side].wraps; }

  Weather weather;

 private:
  struct End {
    Card card;
    std::deque<Queue> queues;
    std::size_t present_queue = 0;
    std::size_t wraps = 0;
  };

  bool happens(std::size_t in_a_thousand) {
    return in_a_thousand != 0 && random_.below(1000) < in_a_thousand;
  }
  void carry(Side from, Bytes frame);
  void report_too_big(Side to, const tcp::FrameAddresses& addresses, Bytes datagram);
  void propagate(Side to, Bytes frame, const tcp::Packet* segment);

  Random& random_;
  const Clock& clock_;
  std::array<End, 2> ends_;
};

}  // namespace switchyard::testing
