// Takes the place of this folder in a build without DPDK.
#include "dataplane/dpdk/port.h"

namespace switchyard::dpdk {

Result<std::unique_ptr<Port>> Port::open(const std::string& /*eal_arguments*/,
                                         std::size_t /*queues*/) {
  return Error{"this build has no DPDK: build again with -DSWITCHYARD_DPDK=ON"};
}

}  // namespace switchyard::dpdk
