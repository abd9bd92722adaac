#include "dataplane/dpdk/port.h"

#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_lcore.h>

#include <vector>

#include "dataplane/dpdk/environment.h"
#include "dataplane/dpdk/queue.h"

namespace switchyard::dpdk {
namespace {

constexpr std::uint16_t kReceiveDescriptors = 2048;
constexpr std::uint16_t kTransmitDescriptors = 1024;
constexpr unsigned kCachedBuffers = 256;
// AF_XDP's rings hold more than the descriptors that were asked for.
constexpr unsigned kBuffersAQueue = 8191;
static_assert(kBuffersAQueue >= kReceiveDescriptors + kTransmitDescriptors + 2 * kCachedBuffers +
                                    tcp::Device::kMostKeptFrames + Queue::kMostUnsent +
                                    Queue::kBurst);

tcp::Mac mac_of(std::uint16_t port) {
  rte_ether_addr address{};
  rte_eth_macaddr_get(port, &address);
  return load<tcp::Mac>(bytes_of(address.addr_bytes).data());
}

std::string name_of(std::uint16_t port) {
  std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
  rte_eth_dev_get_name_by_port(port, name.data());
  return name.data();
}

class EthernetPort final : public Port {
 public:
  EthernetPort() = default;
  EthernetPort(const EthernetPort&) = delete;
  ~EthernetPort() override {
    for (const std::uint16_t port : ports_) {
      rte_eth_dev_stop(port);
      rte_eth_dev_close(port);
    }
    rte_eal_cleanup();
  }

  // One device has all the queues. AF_XDP shows each queue of an interface as a device of its own.
  Result<> start(std::size_t queues, const OutputCapture& output) {
    for (std::uint16_t port = rte_eth_find_next(0); port < RTE_MAX_ETHPORTS;
         port = rte_eth_find_next(port + 1))
      ports_.push_back(port);
    if (ports_.empty()) {
      return output.explain("DPDK found no port",
                            "bind a card to vfio-pci and name it with -a, or give a --vdev, in "
                            "--dpdk-eal");
    }
    for (const std::uint16_t each : ports_) {
      if (mac_of(each) == mac_of(ports_[0])) continue;
      return Error{fmt::format("DPDK found the ports {} and {}: choose one with -a in --dpdk-eal",
                               name_of(ports_[0]), name_of(each))};
    }
    if (ports_.size() > 1 && ports_.size() != queues) {
      return Error{fmt::format(
          "--dpdk-eal gives {} devices on one interface, and {} shards need one each: change "
          "--shards, or the number of --vdev",
          ports_.size(), queues)};
    }
    for (const std::uint16_t each : ports_) {
      Result<> started = start_device(each, queues / ports_.size(), output);
      if (!started) return started;
    }
    return {};
  }

  Result<std::unique_ptr<tcp::Device>> take_queue(std::size_t index) override {
    // A registered thread gets a cache in front of its pool.
    if (rte_thread_register() != 0)
      return Error{fmt::format("DPDK takes at most {} shards: lower --shards", RTE_MAX_LCORE - 1)};
    return {std::make_unique<Queue>(configs_[index])};
  }

  std::string description() const override {
    const QueueConfig& config = configs_[0];
    return fmt::format("{} ({:02x}), {}, checksums in {}", name_of(config.port),
                       fmt::join(config.mac.octets, ":"),
                       configs_.size() == 1 ? "one queue"
                       : config.steers      ? "steered by RSS"
                                            : "steered in software",
                       config.offloads_checksums ? "the device" : "software");
  }

  bool is_up() const override {
    rte_eth_link link{};
    return rte_eth_link_get_nowait(ports_[0], &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
  }

  Losses losses() const override {
    Losses losses;
    for (const std::uint16_t port : ports_) {
      rte_eth_stats stats{};
      rte_eth_stats_get(port, &stats);
      losses.ring_full += stats.imissed;
      losses.no_buffer += stats.rx_nombuf;
      losses.errors += stats.ierrors + stats.oerrors;
    }
    return losses;
  }

 private:
  Result<> start_device(std::uint16_t port, std::size_t queues, const OutputCapture& output) {
    rte_eth_dev_info info{};
    rte_eth_dev_info_get(port, &info);
    const std::size_t most = std::min(info.max_rx_queues, info.max_tx_queues);
    if (most < queues) {
      return Error{fmt::format(
          "{0} has {1} queue{2}, and {3} shards need one each: pass --shards {1}, or give it more "
          "(qpairs={3} for net_af_packet, or a --vdev for each queue of net_af_xdp)",
          name_of(port), most, most == 1 ? "" : "s", queues)};
    }

    rte_eth_conf configuration{};
    configuration.rxmode.offloads = info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_TCP_CKSUM;
    configuration.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
    const bool steers =
        queues > 1 && (info.flow_type_rss_offloads & RTE_ETH_RSS_NONFRAG_IPV4_TCP) != 0;
    if (steers) {
      configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
      configuration.rxmode.offloads |= info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_RSS_HASH;
      configuration.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_NONFRAG_IPV4_TCP;
    }
    const auto count = static_cast<std::uint16_t>(queues);
    std::uint16_t receives = kReceiveDescriptors;
    std::uint16_t transmits = kTransmitDescriptors;
    int result = rte_eth_dev_configure(port, count, count, &configuration);
    if (result == 0) result = rte_eth_dev_adjust_nb_rx_tx_desc(port, &receives, &transmits);

    const int node = rte_eth_dev_socket_id(port);
    for (std::uint16_t queue = 0; queue < count && result == 0; ++queue) {
      rte_mempool* const buffers =
          rte_pktmbuf_pool_create(fmt::format("frames{}", configs_.size()).c_str(), kBuffersAQueue,
                                  kCachedBuffers, 0, RTE_MBUF_DEFAULT_BUF_SIZE, node);
      if (buffers == nullptr) {
        return output.explain(
            fmt::format("DPDK cannot make buffers for {}: {}", name_of(port),
                        rte_strerror(rte_errno)),
            "give it 24 MiB for each shard on the card's NUMA node, in huge pages or with -m in "
            "--dpdk-eal");
      }
      configs_.push_back(
          {port, queue, buffers, mac_of(port), steers, configuration.txmode.offloads != 0});
      result = rte_eth_rx_queue_setup(port, queue, receives, node, nullptr, buffers);
      if (result == 0) result = rte_eth_tx_queue_setup(port, queue, transmits, node, nullptr);
    }
    if (result == 0) result = rte_eth_dev_start(port);
    if (result == 0) return {};
    return output.explain(
        fmt::format("DPDK cannot start {}: {}", name_of(port), rte_strerror(std::abs(result))),
        "check the device, its queues and its arguments in --dpdk-eal");
  }

  std::vector<std::uint16_t> ports_;
  std::vector<QueueConfig> configs_;
};

}  // namespace

Result<std::unique_ptr<Port>> Port::open(const std::string& eal_arguments, std::size_t queues) {
  const OutputCapture output;
  if (Result<> started = start_environment(eal_arguments, output); !started) return started.error();
  auto port = std::make_unique<EthernetPort>();
  if (Result<> started = port->start(queues, output); !started) return started.error();
  return {std::move(port)};
}

}  // namespace switchyard::dpdk
