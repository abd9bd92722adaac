// The command line's way to a broker's admin port. One thread.
#pragma once

#include <memory>
#include <string>

#include "dataplane/api/settings.h"

namespace httplib {
class ClientImpl;
}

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
  ~Connection();

  // `target` is percent-encoded already. Any status but that of a wrong token is a reply.
  Result<Reply> send(const std::string& method, const std::string& target, std::string body = {});

 private:
  Connection() = default;

  std::string address_;
  std::string token_;
  std::string token_source_;
  std::unique_ptr<httplib::ClientImpl> client_;
};

// The whole of a file, or of standard input for "-".
Result<std::string> read_input(const std::string& path);

}  // namespace switchyard::remote
