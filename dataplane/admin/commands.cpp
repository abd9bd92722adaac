#include "dataplane/admin/commands.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/persistence/commits.h"

namespace switchyard::command {

Task install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot,
             bool has_refusing_profile) {
  return [&acl_snapshot, has_refusing_profile](Authorizer& authorizer) {
    if (&authorizer.acl_snapshot() != acl_snapshot.get())
      authorizer.install(acl_snapshot, has_refusing_profile);
    return authorizer.advance();
  };
}

Task finish_install() {
  return [](Authorizer& authorizer) { authorizer.return_withdrawn(); };
}

Task commit(bool& is_stored) {
  return [&is_stored, ticket = std::optional<log::Ticket>()](Commits& commits) mutable {
    if (!ticket) ticket = commits.request();
    is_stored = commits.has_passed(*ticket);
    return is_stored || !commits.is_well() ? Progress::done : Progress::waiting;
  };
}

Task set_limits(const Limits& limits) {
  return [&](Runtime& runtime) { runtime.set_limits(limits); };
}

Task adopt_own_client(std::function<io::Handle()> take_socket, std::string connect) {
  return [take_socket = std::move(take_socket), connect = std::move(connect)](
             Runtime& runtime, Connections& connections) {
    if (runtime.is_stopping()) return;
    runtime.fabric.connections.fetch_add(1, std::memory_order_relaxed);
    connections.receive({take_socket(), Arrival{.is_home = true, .is_own = true}}, connect);
  };
}

}  // namespace switchyard::command
