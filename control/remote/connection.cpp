#include "control/remote/connection.h"

#include <httplib.h>

#include <algorithm>
#include <csignal>

#include "control/common/text_file.h"
#include "control/common/whole_file.h"
#include "dataplane/api/taking.h"

namespace switchyard::remote {
namespace {

using namespace std::chrono_literals;

constexpr int kUnauthorized = 401;
constexpr const char* kTokenAdvice = "; give --token-file, SWITCHYARD_TOKEN or --data-dir";

struct FoundToken {
  std::string text;
  std::string source;
};

Result<FoundToken> find_token(const Access& access) {
  const char* const variable = std::getenv("SWITCHYARD_TOKEN");
  const bool uses_variable = access.token_file.empty() && variable != nullptr && *variable != '\0';
  const std::string source = uses_variable               ? "SWITCHYARD_TOKEN"
                             : access.token_file.empty() ? access.data_folder + "/admin.token"
                                                         : access.token_file;
  Result<std::string> text = uses_variable ? std::string(variable) : read_input(source);
  if (!text) return Error{text.error().message + kTokenAdvice};
  const std::optional<std::string> token = token_in(*text);
  if (!token) return Error{source + " must hold a token: one word of ASCII"};
  return FoundToken{*token, source};
}

std::string cause_of(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection: return "cannot connect; is the broker running? (see --admin)";
    case httplib::Error::ConnectionTimeout: return "connecting timed out (see --admin)";
    case httplib::Error::Read:
    case httplib::Error::Write: return "no whole answer came; if it speaks TLS, use https://";
    case httplib::Error::SSLConnection: return "the TLS handshake failed; does it speak TLS?";
    case httplib::Error::SSLLoadingCerts: return "cannot load the certificates of --ca-file";
    case httplib::Error::SSLServerVerification:
      return "its certificate is not trusted, or is for another name (see --ca-file)";
    default: return httplib::to_string(error);
  }
}

}  // namespace

std::string usual_data_folder() {
  constexpr const char* kHere = "./switchyard-data";
  constexpr const char* kPackaged = "/var/lib/switchyard";
  std::error_code unknown;
  return !std::filesystem::exists(kHere, unknown) && std::filesystem::exists(kPackaged, unknown)
             ? kPackaged
             : kHere;
}

Connection::~Connection() = default;

Result<std::unique_ptr<Connection>> Connection::open(const Access& access) {
  std::string_view address = access.admin;
  const bool is_tls = take_prefix(address, "https://");
  const bool is_url = is_tls || take_prefix(address, "http://");
  if (is_url && address.ends_with('/')) address.remove_suffix(1);
  const bool lacks_port = is_url && (address.ends_with(']') || address.find(':') == address.npos);
  Result<io::Endpoint> endpoint = io::parse_endpoint(std::string(address) + (!lacks_port ? ""
                                                                             : is_tls    ? ":443"
                                                                                         : ":80"));
  if (!endpoint) return Error{"--admin: " + endpoint.error().message};
  if (!is_tls && !access.ca_file.empty()) return Error{"--ca-file needs --admin https://HOST:PORT"};
  Result<FoundToken> token = find_token(access);
  if (!token) return token.error();

  std::unique_ptr<Connection> connection(new Connection());
  connection->address_ = access.admin;
  connection->token_ = std::move(token->text);
  connection->token_source_ = std::move(token->source);
  auto& client = connection->client_;
  if (is_tls) {
    client = std::make_unique<httplib::SSLClient>(endpoint->host, endpoint->port);
    client->enable_server_certificate_verification(true);
    if (!access.ca_file.empty()) client->set_ca_cert_path(access.ca_file);
  } else {
    client = std::make_unique<httplib::ClientImpl>(endpoint->host, endpoint->port);
  }
  client->set_url_encode(false);
  client->set_tcp_nodelay(true);
  client->set_connection_timeout(10s);
  client->set_write_timeout(1min);
  client->set_read_timeout(10min);  // A document may have a thousand passwords to hash.
  return connection;
}

Result<Reply> Connection::send(const std::string& method, const std::string& target,
                               std::string body) {
  httplib::Request request;
  request.method = method;
  request.path = target;
  request.set_header("Authorization", "Bearer " + token_);
  if (!body.empty()) request.set_header("Content-Type", "application/json");
  request.body = std::move(body);
  // Only for now: printing into a closed pipe should still end the program.
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  httplib::Result result = client_->send(request);
  std::signal(SIGPIPE, before);
  if (!result) return switchyard::Error{address_ + ": " + cause_of(result.error())};
  if (result->status == kUnauthorized)
    return switchyard::Error{address_ + " refuses the token in " + token_source_ + kTokenAdvice};
  return Reply{result->status, std::move(result->body)};
}

Result<std::string> read_input(const std::string& path) {
  constexpr std::size_t kLargestBodyMiB = 256;
  return read_whole_input(path, kLargestBodyMiB);
}

}  // namespace switchyard::remote
