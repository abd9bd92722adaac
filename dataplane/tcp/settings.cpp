#include "dataplane/tcp/settings.h"

#include <fmt/core.h>

namespace switchyard::tcp {

Result<> check(const Attachment& attachment) {
  const Subnet& subnet = attachment.subnet;
  // A host that has a network to itself, as some clouds give, reaches its gateway all the same.
  if (!attachment.gateway || (subnet.prefix_bits == 32 && attachment.gateway != subnet.address))
    return {};
  const Address gateway = *attachment.gateway;
  if (subnet.contains(gateway) && gateway != subnet.address && !subnet.is_broadcast(gateway))
    return {};
  return Error{fmt::format("the gateway {} is not another host in {}/{}", gateway.text(),
                           subnet.address.text(), subnet.prefix_bits)};
}

}  // namespace switchyard::tcp
