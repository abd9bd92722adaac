#include "control/remote/connection.h"

#include <algorithm>

#include "control/common/text_file.h"
#include "control/common/whole_file.h"
#include "dataplane/base/taking.h"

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

const char* cause_of(net::ClientFailure failure) {
  using enum net::ClientFailure;
  switch (failure) {
    case connect_timeout: return "connecting timed out (see --admin)";
    case no_answer: return "no whole answer came; if it speaks TLS, use https://";
    case handshake: return "the TLS handshake failed; does it speak TLS?";
    case bad_ca_file: return "cannot load the certificates of --ca-file";
    case untrusted: return "its certificate is not trusted, or is for another name (see --ca-file)";
    default: return "cannot connect; is the broker running? (see --admin)";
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

  std::unique_ptr<Connection> connection(new Connection(access.ca_file));
  connection->address_ = access.admin;
  connection->token_ = std::move(token->text);
  connection->token_source_ = std::move(token->source);
  connection->origin_ = (is_tls ? "https://" : "http://") + endpoint->text();
  return connection;
}

Result<Reply> Connection::send(const std::string& method, const std::string& target,
                               std::string_view body) {
  // A document may have a thousand passwords to hash, so an answer can take minutes.
  net::ClientReply reply =
      client_.send({origin_, method, target, body, token_, 10s, 10min, method == "GET"});
  if (reply.failure != net::ClientFailure::none)
    return Error{address_ + ": " + cause_of(reply.failure)};
  if (reply.status == kUnauthorized)
    return Error{address_ + " refuses the token in " + token_source_ + kTokenAdvice};
  return Reply{reply.status, std::move(reply.body)};
}

Result<std::string> read_input(const std::string& path) {
  constexpr std::size_t kLargestBodyMiB = 256;
  return read_whole_input(path, kLargestBodyMiB);
}

}  // namespace switchyard::remote
