#include "dataplane/framing/proxy_header.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <optional>

#include "dataplane/base/taking.h"

namespace switchyard::framing {
namespace {

constexpr Bytes kTextSignature = "PROXY ";
constexpr Bytes kBinarySignature{"\r\n\r\n\0\r\nQUIT\n", 12};
constexpr std::size_t kLongestLine = 107;
constexpr std::size_t kFixedBytes = 16;

using Octets = std::array<char, 16>;

ProxyHeader malformed(const char* detail) {
  return {.fault = {RejectReason::proxy_header_malformed, detail}};
}

bool may_begin_with(Bytes bytes, Bytes signature) {
  return signature.starts_with(bytes.substr(0, signature.size()));
}

std::string endpoint_text(int family, const char* octets, unsigned port) {
  char host[INET6_ADDRSTRLEN];
  inet_ntop(family, octets, host, sizeof host);
  return family == AF_INET ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::optional<Octets> octets_of(int family, Bytes word) {
  Octets octets{};
  if (word.find('\0') != Bytes::npos ||
      inet_pton(family, std::string(word).c_str(), octets.data()) != 1)
    return std::nullopt;
  return octets;
}

std::optional<std::uint16_t> port_of(Bytes word) {
  // A leading zero is forbidden, since some would read it as octal.
  if (word.size() > 1 && word[0] == '0') return std::nullopt;
  return parse_number<std::uint16_t>(word);
}

ProxyHeader read_text(Bytes bytes) {
  const std::size_t end = bytes.substr(0, kLongestLine).find("\r\n");
  if (end == Bytes::npos)
    return bytes.size() < kLongestLine ? ProxyHeader{}
                                       : malformed("the PROXY line is longer than 107 bytes");
  Bytes line = bytes.substr(kTextSignature.size(), end - kTextSignature.size());
  const Bytes protocol = take_until(line, " ");
  if (protocol == "UNKNOWN") return {end + 2};
  if (protocol != "TCP4" && protocol != "TCP6")
    return malformed("the PROXY line names neither TCP4 nor TCP6");
  const int family = protocol == "TCP4" ? AF_INET : AF_INET6;
  const std::optional<Octets> source = octets_of(family, take_until(line, " "));
  const std::optional<Octets> destination = octets_of(family, take_until(line, " "));
  const std::optional<std::uint16_t> port = port_of(take_until(line, " "));
  if (!source || !destination || !port || !port_of(line))
    return malformed("the PROXY line has a bad address or port");
  return {end + 2, endpoint_text(family, source->data(), *port)};
}

ProxyHeader read_binary(Bytes bytes) {
  constexpr char kLocal = 0x20;
  constexpr char kProxy = 0x21;
  constexpr char kTcp4 = 0x11;
  constexpr char kTcp6 = 0x21;
  if (bytes.size() < kFixedBytes) return {};
  const char command = bytes[12];
  const char protocol = bytes[13];
  const std::size_t size = kFixedBytes + ntohs(load<std::uint16_t>(&bytes[14]));
  if (command != kLocal && command != kProxy)
    return malformed("the PROXY header has an unknown version or command");
  if (size > kLargestProxyHeader) return malformed("the PROXY header is larger than 4 KiB");
  if (bytes.size() < size) return {};
  if (command == kLocal) return {size};
  if ((protocol & 0xF0) > 0x30 || (protocol & 0x0F) > 2)
    return malformed("the PROXY header has an unknown address family or protocol");
  if (protocol != kTcp4 && protocol != kTcp6) return {size};

  const std::size_t width = protocol == kTcp4 ? 4 : 16;
  if (size < kFixedBytes + 2 * width + 4)
    return malformed("the PROXY header is too short for its addresses");
  const char* const source = &bytes[kFixedBytes];
  return {size, endpoint_text(protocol == kTcp4 ? AF_INET : AF_INET6, source,
                              ntohs(load<std::uint16_t>(source + 2 * width)))};
}

}  // namespace

ProxyHeader read_proxy_header(Bytes bytes) {
  if (may_begin_with(bytes, kBinarySignature)) return read_binary(bytes);
  if (may_begin_with(bytes, kTextSignature)) return read_text(bytes);
  return malformed("the connection does not begin with a PROXY header");
}

}  // namespace switchyard::framing
