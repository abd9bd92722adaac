// How a node finds its cluster, and proves itself to it.
#pragma once

#include "dataplane/api/settings.h"

namespace switchyard {

struct ClusterSettings {
  bool is_on() const { return !etcd.empty(); }

  std::vector<std::string> etcd;  // URLs.
  std::string etcd_prefix = "/switchyard/";
  framing::TlsSettings etcd_tls;  // Its `client_ca` vouches for etcd.
  std::string node;
  io::Endpoint advertise;
  io::Endpoint listen;  // Without a host, it is `advertise`.
  std::string secret_file;
  framing::TlsSettings tls;
};

Result<> check_together(const ClusterSettings& settings);

struct NodeContexts {
  framing::TlsContext::Shared accepting;
  framing::TlsContext::Shared dialling;
};
// Reads the secret, or the certificates.
Result<NodeContexts> load_contexts(const ClusterSettings& settings);

Result<std::vector<std::string>> parse_etcd_urls(std::string_view text);
Result<std::string> parse_node_name(std::string_view text);

}  // namespace switchyard
