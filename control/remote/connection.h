// The command line's way to a broker's admin port. One thread.
#pragma once

#include <memory>
#include <string>

#include "control/net/http_client.h"
#include "dataplane/api/settings.h"

namespace switchyard::remote {

// The one that `serve` makes in this folder. If there is none, the package's, if that is there.
std::string usual_data_folder();

struct Access {
  std::string admin = "127.0.0.1:8383";  // HOST:PORT, or an http or https URL.
  std::string ca_file;                   // Empty: the system's authorities.
  // The token is in the first of: this file, SWITCHYARD_TOKEN, and admin.token in the data folder.
  std::string token_file;
  std::string data_folder = usual_data_folder();
};

struct Reply {
  int status = 0;
  std::string body;
};

class Connection {
 public:
  static Result<std::unique_ptr<Connection>> open(const Access& access);

  // `target` is percent-encoded already. Any status but that of a wrong token is a reply.
  Result<Reply> send(const std::string& method, const std::string& target,
                     std::string_view body = {});

 private:
  explicit Connection(const std::string& ca_file) : client_({ca_file}) {}

  std::string address_;  // As the user gave it.
  std::string origin_;
  std::string token_;
  std::string token_source_;
  net::HttpClient client_;
};

// The whole of a file, or of standard input for "-".
Result<std::string> read_input(const std::string& path);

}  // namespace switchyard::remote
