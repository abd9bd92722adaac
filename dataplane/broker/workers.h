// The work that the shards hand to other threads: changes of routes, costly checks of payloads,
// passwords and lines for the log. Each kind has one thread. Each `drain` does the work that waits,
// and returns how much there was.
#pragma once

#include <stop_token>

#include "dataplane/runtime/fabric.h"
#include "dataplane/values/reports.h"

namespace switchyard {

// Applies the changes to the trie, whose only writer this is. That tells the shards that it is
// done.
std::size_t drain_route_changes(Fabric& fabric);
std::size_t drain_payload_checks(Fabric& fabric, catalog::Validator& validator);
std::size_t drain_logins(Fabric& fabric, const std::function<void(Login)>& take);
std::size_t drain_notices(Fabric& fabric, const std::function<void(Bytes)>& write);

// Any thread. It does not wait.
void answer_login(Fabric& fabric, const Login& login, bool is_correct);

// The body of a worker's thread. It calls `drain` whenever `doorbell` rings, and once more after a
// stop. Each sleep lasts at most what `longest_sleep` then holds.
void run_worker(const char* thread_name, const std::stop_token& stop, Doorbell& doorbell,
                const std::function<std::size_t()>& drain,
                const Duration& longest_sleep = std::chrono::hours(1));

}  // namespace switchyard
