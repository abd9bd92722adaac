// A link's definition, to and from JSON. Reading throws a Refusal. Any thread.
#pragma once

#include "control/links/config/tls.h"
#include "control/links/routing/routing.h"
#include "dataplane/io/socket.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard::links {

inline constexpr std::size_t kMostLinks = 256;

enum class Mode : std::uint8_t { mesh, bridge };

struct FilterLists {
  static constexpr std::size_t kMostFilters = 64;  // In each list.
  static constexpr std::size_t kLongestFilter = 500;

  std::vector<std::string> allow;  // As they were written.
  std::vector<std::string> deny;
  AllowDenyList compiled;
};

struct Link {
  std::string name;
  // Random. It names the link's spool at both ends, and lasts until the mode changes.
  EndpointId id = 0;
  Mode mode = Mode::mesh;
  std::string url;
  io::Endpoint endpoint;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::optional<std::string> client_id;
  std::optional<std::string> ca;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  TlsClient tls;  // Null for mqtt://.
  mqtt::Version version = mqtt::Version::v5;
  FilterLists exports;
  FilterLists imports;
  std::uint64_t spool_size = 1024 * kMiB;

  // Without the name, the id and the secrets.
  Json::Object public_fields() const;
  Json::Object stored_fields() const;
  std::string effective_client_id() const;
};

// Accepts what a GET returned. The secrets of `before`, which may be null, are kept if they still
// go to the same place. The caller sets the id.
Link read_link(const std::string& name, const Field& body, const Link* before);

// Never 0.
std::uint64_t random_id();

}  // namespace switchyard::links
