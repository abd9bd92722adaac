#include "dataplane/broker/workers.h"

#include <pthread.h>

#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/runtime/outbox.h"
#include "dataplane/runtime/records.h"

namespace switchyard {
namespace {

template <typename Receive>
std::size_t drain_lanes(Fabric& fabric, Lane Fabric::Port::*which, const Receive& receive) {
  std::size_t count = 0;
  for (std::size_t shard = 0; shard < fabric.shards(); ++shard)
    count += (fabric.port(shard).*which).drain(receive);
  return count;
}

}  // namespace

std::size_t drain_route_changes(Fabric& fabric) {
  const std::size_t count = drain_lanes(fabric, &Fabric::Port::route_changes,
                                        [&](Bytes change) { apply_route_change(fabric, change); });
  if (count != 0) fabric.tunnels.note_route_changes();
  return count;
}

std::size_t drain_payload_checks(Fabric& fabric, catalog::Validator& validator) {
  std::vector<Fabric::PayloadCheck> checks;
  fabric.payload_checks.take_all(checks);
  for (const Fabric::PayloadCheck& check : checks) check(validator);
  return checks.size();
}

std::size_t drain_logins(Fabric& fabric, const std::function<void(Login)>& take) {
  return drain_lanes(fabric, &Fabric::Port::logins, [&](Bytes bytes) {
    const auto [shard, connection, deadline, hash_size] = record::take<record::Login>(bytes);
    take({{shard, connection},
          deadline,
          std::string(bytes.substr(0, hash_size)),
          std::string(bytes.substr(hash_size))});
  });
}

std::size_t drain_notices(Fabric& fabric, const std::function<void(Bytes)>& write) {
  return drain_lanes(fabric, &Fabric::Port::notices, write);
}

void answer_login(Fabric& fabric, const Login& login, bool is_correct) {
  fabric.post(login.from.shard, [connection = login.from.connection, is_correct](Logins& logins) {
    logins.receive_answer(connection, is_correct);
  });
}

void run_worker(const char* thread_name, const std::stop_token& stop, Doorbell& doorbell,
                const std::function<std::size_t()>& drain, const Duration& longest_sleep) {
  pthread_setname_np(pthread_self(), thread_name);
  std::atomic<bool> is_stopped{false};  // Seq_cst, as the doorbell needs.
  const std::stop_callback wake(stop, [&] {
    is_stopped.store(true);
    doorbell.ring();
  });
  while (!is_stopped.load()) {
    // Ringing an armed doorbell costs a shard a system call, so it stays unarmed while work comes.
    if (drain() != 0) continue;
    doorbell.arm();
    if (drain() == 0 && !is_stopped.load()) doorbell.wait(longest_sleep);
    doorbell.disarm();
  }
  drain();
}

}  // namespace switchyard
