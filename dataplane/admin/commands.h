// Tasks that change a shard for the control plane. What they are given by reference must outlive
// them. A task that only one call of the API uses is written in that call, under dataplane/api.
#pragma once

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/io/transport.h"
#include "dataplane/runtime/task.h"
#include "dataplane/values/limits.h"

namespace switchyard::command {

Task install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot,
             bool has_refusing_profile);
// For every shard, once all have done that.
Task finish_install();
// Waits until all so far is on disk. Trouble with the disk ends the wait.
Task commit(bool& is_stored);
Task set_limits(const Limits& limits);
// Serves the socket as the broker's own client, which has sent `connect` and needs no password.
// `take_socket` is not called if the broker is stopping.
Task adopt_own_client(std::function<io::Handle()> take_socket, std::string connect);

}  // namespace switchyard::command
