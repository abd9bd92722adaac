#include "dataplane/tcp/ip/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "dataplane/base/taking.h"

namespace switchyard::tcp {

std::string Address::text() const {
  return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xFF, bits >> 8 & 0xFF, bits & 0xFF);
}

Result<Address> parse_address(std::string_view text) {
  in_addr parsed{};
  if (inet_pton(AF_INET, std::string(text).c_str(), &parsed) != 1)
    return Error{fmt::format("\"{}\" is not an IPv4 address, such as 10.0.0.1", text)};
  const Address address{ntohl(parsed.s_addr)};
  if (!address.could_be_a_host())
    return Error{fmt::format("{} is not an address that a host can have on a network", text)};
  return address;
}

Result<Subnet> parse_subnet(std::string_view text) {
  const std::size_t slash = text.find('/');
  const unsigned prefix =
      slash == Bytes::npos ? 0 : parse_number<unsigned>(text.substr(slash + 1)).value_or(0);
  if (prefix < 1 || prefix > 32)
    return Error{fmt::format("\"{}\" is not IP/PREFIX, such as 10.0.0.1/24", text)};
  Result<Address> address = parse_address(text.substr(0, slash));
  if (!address) return address.error();
  const Subnet subnet{*address, static_cast<std::uint8_t>(prefix)};
  if (subnet.is_broadcast(*address))
    return Error{fmt::format("{} names a whole network: give one host's address in it", text)};
  return subnet;
}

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
