// The commands `storage verify`, `storage repair`, `backup` and `restore`. Each prints what it has
// to say, and gives the exit code. The main thread only.
#pragma once

#include "control/remote/connection.h"

namespace switchyard::storage {

struct Request {
  remote::Access access;  // Its data folder is the subject.
  bool names_broker = false;
  std::string backup;
  bool wants_json = false;
};

int run_verify(const Request& request);
int run_repair(const Request& request);
// Through the broker, if the request names one or one holds the data folder.
int run_backup(const Request& request);
int run_restore(const Request& request);

}  // namespace switchyard::storage
