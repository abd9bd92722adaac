#include "dataplane/broker/mixed_transport.h"

#include <algorithm>

namespace switchyard {
namespace {

constexpr Duration kShortestNap = std::chrono::microseconds(20);
constexpr Duration kLongestNap = std::chrono::milliseconds(1);
constexpr int kSilencesANap = 16;

}  // namespace

MixedTransport::MixedTransport(std::unique_ptr<tcp::Device> device, tcp::SharedState& shared,
                               std::uint16_t shard, std::unique_ptr<io::Transport> kernel,
                               std::size_t kernel_listeners, std::int64_t descriptor_limit,
                               const Clock& clock)
    : device_(std::move(device)), bypass_(shared, shard, *device_, clock),
      kernel_(std::move(kernel)), kernel_listens_(kernel_listeners != 0),
      descriptor_limit_(descriptor_limit), clock_(clock) {}

// A device cannot end a sleep, so a sleep is only a small part of the silence that came before it.
Duration MixedTransport::nap() const {
  const Duration silence = clock_.now() - bypass_.last_heard();
  return std::min(bypass_.longest_wait(),
                  std::clamp(silence / kSilencesANap, kShortestNap, kLongestNap));
}

std::span<const io::Event> MixedTransport::poll(Duration wait) {
  const std::span<const io::Event> own = bypass_.poll({});
  if (wait != Duration::zero()) wait = own.empty() ? std::min(wait, nap()) : Duration::zero();
  if (!kernel_listens_ && wait == Duration::zero()) return own;
  const std::span<const io::Event> kernels = kernel_->poll(wait);
  if (kernels.empty()) return own;

  events_.assign(own.begin(), own.end());
  for (io::Event event : kernels) {
    if (event.kind == io::Event::Kind::accepted &&
        static_cast<std::int64_t>(event.handle) >= descriptor_limit_) {
      kernel_->discard(event.handle);
      event.kind = io::Event::Kind::accept_failed;
    }
    events_.push_back(event);
  }
  return events_;
}

void MixedTransport::send(std::span<io::Send> sends) {
  const auto first_of_kernel = std::partition(
      sends.begin(), sends.end(), [&](const io::Send& each) { return !is_kernels(each.socket); });
  bypass_.send({sends.begin(), first_of_kernel});
  if (first_of_kernel != sends.end()) kernel_->send({first_of_kernel, sends.end()});
}

void MixedTransport::accept(bool on) {
  bypass_.accept(on);
  kernel_->accept(on);
}

void MixedTransport::open(io::SocketId socket, io::Handle handle) {
  const auto index = static_cast<std::size_t>(socket);
  if (index >= is_kernels_.size()) is_kernels_.resize(index + 1);
  is_kernels_[index] = !tcp::is_flow(handle);
  side_of(socket).open(socket, handle);
}

}  // namespace switchyard
