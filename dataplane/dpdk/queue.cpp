#include "dataplane/dpdk/queue.h"

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include <algorithm>

#include "dataplane/tcp/ip/layout.h"

namespace switchyard::dpdk {

static_assert(tcp::Device::kLargestFrame <= RTE_MBUF_DEFAULT_DATAROOM);

Queue::~Queue() {
  rte_pktmbuf_free_bulk(fresh_.data(), static_cast<unsigned>(fresh_count_));
  rte_pktmbuf_free_bulk(unsent_.data(), static_cast<unsigned>(unsent_count_));
}

// Scattered receive is off, so a frame that needed a second buffer is seen as cut short.
std::size_t Queue::receive(std::span<tcp::Frame> frames) {
  std::array<rte_mbuf*, kBurst> burst;
  const std::uint16_t count =
      rte_eth_rx_burst(config_.port, config_.queue, burst.data(),
                       static_cast<std::uint16_t>(std::min(frames.size(), kBurst)));
  for (std::size_t index = 0; index < count; ++index) {
    rte_mbuf* const buffer = burst[index];
    const char* const data = rte_pktmbuf_mtod(buffer, const char*);
    prefetch_line(data);
    const std::uint64_t flags = buffer->ol_flags;
    frames[index] = {{data, buffer->data_len},
                     buffer,
                     (flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_GOOD,
                     config_.steers && (flags & RTE_MBUF_F_RX_RSS_HASH) != 0};
  }
  return count;
}

void Queue::release(std::span<void* const> buffers) {
  std::array<rte_mbuf*, kBurst> burst;
  while (!buffers.empty()) {
    const std::size_t count = std::min(buffers.size(), kBurst);
    for (std::size_t index = 0; index < count; ++index)
      burst[index] = static_cast<rte_mbuf*>(buffers[index]);
    rte_pktmbuf_free_bulk(burst.data(), static_cast<unsigned>(count));
    buffers = buffers.subspan(count);
  }
}

char* Queue::claim() {
  // A long turn sends as it goes, so that the peer can work meanwhile.
  if (unsent_count_ % kBurst == 0) flush();
  if (unsent_count_ == kMostUnsent) return nullptr;
  if (fresh_count_ == 0) {
    if (rte_pktmbuf_alloc_bulk(config_.buffers, fresh_.data(), kBurst) != 0) return nullptr;
    fresh_count_ = kBurst;
  }
  if (fresh_count_ > 1) prefetch_line(rte_pktmbuf_mtod(fresh_[fresh_count_ - 2], char*));
  return rte_pktmbuf_mtod(fresh_[fresh_count_ - 1], char*);
}

void Queue::commit(std::size_t size, std::size_t segment_at) {
  rte_mbuf* const buffer = fresh_[--fresh_count_];
  buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(size);
  if (segment_at != 0) {
    buffer->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_TCP_CKSUM;
    buffer->tx_offload = rte_mbuf_tx_offload(segment_at - tcp::ipv4::kHeaderBytes,
                                             tcp::ipv4::kHeaderBytes, 0, 0, 0, 0, 0);
  }
  unsent_[unsent_count_++] = buffer;
}

bool Queue::flush() {
  if (unsent_count_ == 0) return true;
  const std::size_t sent = rte_eth_tx_burst(config_.port, config_.queue, unsent_.data(),
                                            static_cast<std::uint16_t>(unsent_count_));
  unsent_count_ -= sent;
  std::memmove(unsent_.data(), unsent_.data() + sent, unsent_count_ * sizeof(void*));
  return unsent_count_ == 0;
}

}  // namespace switchyard::dpdk
