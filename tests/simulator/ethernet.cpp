#include "tests/simulator/ethernet.h"

#include <algorithm>
#include <utility>

#include "dataplane/base/assert.h"
#include "dataplane/tcp/ip/checksum.h"
#include "dataplane/tcp/ip/compose.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;

constexpr tcp::Address kRouter{0x0A00'00FE};

Duration up_to(Duration most, Random& random) { return Duration(random.below(most.count())); }

}  // namespace

Weather Weather::draw(Random& random) {
  constexpr std::array<Duration, 5> kDelays{0us, 20us, 500us, 10ms, 150ms};
  return {.lost = random.one_in(4) ? random.between(50, 150) : 20,
          .duplicated = random.between(5, 50),
          .reordered = random.between(5, 100),
          .corrupted = random.between(1, 10),
          .stalls = random.below(20),
          .delay = random.pick(kDelays),
          .mtu = random.one_in(4) ? random.between(576, 1499) : tcp::Device::kMtu,
          .reports_too_big = !random.one_in(4),
          .strips_sack = random.one_in(3),
          .strips_timestamps = random.one_in(3),
          .strips_scaling = random.one_in(3)};
}

std::size_t Ethernet::Queue::receive(std::span<tcp::Frame> frames) {
  const Instant now = ethernet_.clock_.now();
  was_refused_ &= now < full_until;
  std::size_t count = 0;
  for (; count < frames.size() && !arrivals_.empty() && arrivals_.begin()->first <= now; ++count) {
    auto& [bytes, verified, steered] = arrivals_.begin()->second;
    frames[count] = {{bytes.data(), bytes.size()}, bytes.data(), verified, steered};
    kept_.emplace(frames[count].buffer, std::move(bytes));
    arrivals_.erase(arrivals_.begin());
  }
  SWITCHYARD_ASSERT(kept_.size() <= kMostKeptFrames);
  return count;
}

// Each comes back once, and to the queue that received it.
void Ethernet::Queue::release(std::span<void* const> buffers) {
  for (void* const buffer : buffers) SWITCHYARD_ASSERT(kept_.erase(buffer) == 1);
}

char* Ethernet::Queue::claim() {
  has_claim_ = flush();
  was_refused_ |= !has_claim_;
  return has_claim_ ? claimed_.data() : nullptr;
}

void Ethernet::Queue::commit(std::size_t size, std::size_t segment_at) {
  SWITCHYARD_ASSERT(std::exchange(has_claim_, false));
  SWITCHYARD_ASSERT(size >= tcp::ethernet::kSmallestFrame && size <= kLargestFrame);
  if (segment_at != 0) {
    SWITCHYARD_ASSERT(offloads_checksums());
    char* const segment = claimed_.data() + segment_at;
    const auto sum = static_cast<std::uint16_t>(~tcp::sum_of({segment, size - segment_at}));
    put(segment + tcp::header::kChecksumAt, bytes_of(sum));
  }
  ethernet_.carry(side_, {claimed_.data(), size});
  if (ethernet_.happens(ethernet_.weather.stalls))
    full_until = ethernet_.clock_.now() + up_to(3ms, ethernet_.random_);
}

void Ethernet::Queue::deliver(Bytes frame, bool steered) {
  Arrival arrival{{frame.begin(), frame.end()}, false, steered};
  // Even an empty frame needs an address of its own.
  arrival.bytes.reserve(1);
  arrivals_.emplace(ethernet_.clock_.now(), std::move(arrival));
}

Instant Ethernet::Queue::next_event() const {
  return std::min(arrivals_.empty() ? Instant::max() : arrivals_.begin()->first,
                  was_refused_ ? full_until : Instant::max());
}

Ethernet::Ethernet(Random& random, const Clock& clock, Card servers, Card clients)
    : random_(random), clock_(clock) {
  ends_[server].card = servers;
  ends_[client].card = clients;
  for (const Side side : {server, client}) {
    End& end = ends_[side];
    while (end.queues.size() < end.card.queues) end.queues.emplace_back(*this, side);
  }
}

void Ethernet::carry(Side from, Bytes frame) {
  const Side to = from == server ? client : server;
  tcp::Packet packet;
  SWITCHYARD_ASSERT(tcp::parse(frame, false, packet).value_or(tcp::Drop::unsupported) ==
                    tcp::Drop::unsupported);
  tcp::Segment& segment = packet.segment;
  if (segment.source_port == 0) return propagate(to, frame, nullptr);

  const Bytes datagram = frame.substr(tcp::ethernet::kHeaderBytes +
                                      (packet.addresses.vlan != 0 ? tcp::ethernet::kTagBytes : 0));
  SWITCHYARD_ASSERT(datagram.size() <= tcp::Device::kMtu);
  if (datagram.size() > weather.mtu) return report_too_big(from, packet.addresses, datagram);
  if (segment.sequence.value + segment.payload.size() > UINT32_MAX) ++ends_[from].wraps;
  if (!segment.has(tcp::kSyn)) return propagate(to, frame, &packet);

  segment.offer.sack &= !weather.strips_sack;
  segment.has_timestamps &= !weather.strips_timestamps;
  if (weather.strips_scaling) segment.offer.window_shift = tcp::SynOptions::kUnscaled;
  char stripped[tcp::Device::kLargestFrame];
  propagate(to, {stripped, tcp::compose_segment(stripped, packet.addresses, segment)}, &packet);
}

void Ethernet::report_too_big(Side to, const tcp::FrameAddresses& addresses, Bytes datagram) {
  if (!weather.reports_too_big) return;
  char rest[4 + tcp::ipv4::kHeaderBytes + 8];
  put(tcp::write32(rest, static_cast<std::uint32_t>(weather.mtu)),
      datagram.substr(0, sizeof rest - 4));
  char frame[tcp::Device::kLargestFrame];
  const std::size_t size = tcp::compose_icmp(
      frame,
      {addresses.destination_mac, addresses.source_mac, addresses.vlan, kRouter, addresses.source},
      tcp::icmp::kUnreachable, tcp::icmp::kFragmentationNeeded, bytes_of(rest));
  propagate(to, {frame, size}, nullptr);
}

void Ethernet::propagate(Side to, Bytes frame, const tcp::Packet* segment) {
  End& end = ends_[to];
  const bool steered = end.card.steers && segment != nullptr;
  for (int copies = happens(weather.duplicated) ? 2 : 1; copies != 0; --copies) {
    if (happens(weather.lost)) continue;
    Queue::Arrival arrival{{frame.begin(), frame.end()}, end.card.offloads, steered};
    // Ethernet's own check is all that guards its header and ARP, so damage there is a loss.
    if (segment != nullptr && happens(weather.corrupted)) {
      constexpr std::size_t kFirst = tcp::ethernet::kHeaderBytes + tcp::ethernet::kTagBytes;
      char& victim = arrival.bytes[random_.between(kFirst, frame.size() - 1)];
      victim = static_cast<char>(victim ^ 1 << random_.below(8));
      arrival.verified = false;
    }
    if (end.queues.size() > 1 && random_.one_in(10))
      end.present_queue = random_.below(end.queues.size());
    Queue& queue =
        end.queues[steered ? segment->flow().hash(0) % end.queues.size() : end.present_queue];
    const Duration lateness =
        happens(weather.reordered) ? up_to(2 * weather.delay + 2ms, random_) : 0ns;
    queue.arrivals_.emplace(clock_.now() + weather.delay + lateness, std::move(arrival));
  }
}

}  // namespace switchyard::testing
