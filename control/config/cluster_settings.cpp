#include "control/config/cluster_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/common/text.h"
#include "control/common/text_file.h"
#include "control/common/whole_file.h"

namespace switchyard {
namespace {

constexpr std::size_t kShortestSecret = 32;

Result<std::string> read_secret(const std::string& path) {
  Result<std::string> text = read_whole_file(path, 1);
  if (!text) return Error{"--cluster-secret-file: " + text.error().message};
  std::string secret(secret_in(*text));
  if (secret.size() >= kShortestSecret) return secret;
  return Error{fmt::format(
      "the secret in {} is shorter than {} characters; make one with `openssl rand -hex 32`", path,
      kShortestSecret)};
}

}  // namespace

Result<> check_together(const ClusterSettings& settings) {
  const framing::TlsSettings& tls = settings.tls;
  const bool has_tls = !tls.certificate.empty() || !tls.key.empty() || !tls.client_ca.empty();
  if (!settings.is_on()) {
    if (settings.node.empty() && settings.advertise.host.empty() && settings.listen.host.empty() &&
        settings.secret_file.empty() && !has_tls)
      return {};
    return Error{"the settings of a cluster need --etcd"};
  }
  if (settings.node.empty()) return Error{"--etcd needs --node NAME"};
  const std::string& host = settings.advertise.host;
  if (host.empty()) return Error{"--etcd needs --advertise HOST:PORT"};
  if (host == "0.0.0.0" || host == "::")
    return Error{
        "--advertise needs an address that the other nodes can dial; --cluster-listen may be " +
        host};
  if (!has_tls && settings.secret_file.empty())
    return Error{
        "nodes must prove themselves to each other: give --cluster-secret-file FILE, or "
        "--cluster-certificate, --cluster-key and --cluster-ca"};
  if (has_tls && !settings.secret_file.empty())
    return Error{"give --cluster-secret-file or the cluster's certificates, not both"};
  if (has_tls && (tls.certificate.empty() || tls.key.empty() || tls.client_ca.empty()))
    return Error{"mutual TLS needs all of --cluster-certificate, --cluster-key and --cluster-ca"};
  if (settings.etcd_tls.certificate.empty() != settings.etcd_tls.key.empty())
    return Error{"--etcd-certificate and --etcd-key go together"};
  return {};
}

Result<NodeContexts> load_contexts(const ClusterSettings& settings) {
  using framing::TlsContext;
  Result<std::string> secret =
      settings.secret_file.empty() ? std::string() : read_secret(settings.secret_file);
  if (!secret) return secret.error();
  NodeContexts contexts;
  for (const bool is_server : {true, false}) {
    Result<TlsContext::Shared> made = secret->empty()
                                          ? TlsContext::for_node(settings.tls, is_server)
                                          : TlsContext::for_node(*secret, is_server);
    if (!made) return Error{"cluster: " + made.error().message};
    (is_server ? contexts.accepting : contexts.dialling) = *made;
  }
  if (secret->empty() && !contexts.accepting->is_of_node(settings.node))
    return Error{fmt::format(
        "the certificate {} does not name this node: issue one with the common name or the DNS "
        "name \"{}\"",
        settings.tls.certificate, settings.node)};
  return contexts;
}

Result<std::vector<std::string>> parse_etcd_urls(std::string_view text) {
  std::vector<std::string> urls;
  for (Bytes url : split<Bytes>(text, ',')) {
    while (url.starts_with(' ')) url.remove_prefix(1);
    while (url.ends_with(' ') || url.ends_with('/')) url.remove_suffix(1);
    const std::size_t scheme = url.starts_with("http://") ? 7 : url.starts_with("https://") ? 8 : 0;
    if (scheme == 0 || url.find_first_of("@/", scheme) != std::string_view::npos ||
        !io::parse_endpoint(url.substr(scheme)))
      return Error{
          "each must be http://HOST:PORT or https://HOST:PORT, such as http://127.0.0.1:2379"};
    urls.emplace_back(url);
  }
  return urls;
}

Result<std::string> parse_node_name(std::string_view text) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (text.empty() || text.size() > 63 || text[0] == '.' || !std::ranges::all_of(text, is_allowed))
    return Error{
        "a node's name has 1 to 63 letters, digits, '-', '_' or '.', and does not start with '.'"};
  return std::string(text);
}

}  // namespace switchyard
