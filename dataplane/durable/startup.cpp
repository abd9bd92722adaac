#include "dataplane/durable/startup.h"

#include "dataplane/log/scratch.h"

#include "dataplane/durable/partition_import.h"

namespace switchyard::durable {
namespace {

bool belongs_to_a_stream(const log::Name& name) {
  return name.kind == log::Kind::partition || name.kind == log::Kind::dead;
}

// A transaction goes with its publisher, whose later messages must stay behind it.
void distribute(State state, std::size_t part, const Placement& placement,
                std::vector<RecoveredShard>& shards, UnfinishedTransactions& unfinished) {
  for (auto& [serial, transaction] : state.transactions) {
    const auto publisher = state.sessions.find(Serial{transaction.head.publisher});
    const std::size_t shard = publisher != state.sessions.end()
                                  ? placement.owner_of(publisher->second.client_id)
                                  : part % placement.shards;
    unfinished[serial] = {shard};
    shards[shard].state.transactions.emplace(serial, std::move(transaction));
  }
  while (!state.sessions.empty()) {
    auto session = state.sessions.extract(state.sessions.begin());
    shards[placement.owner_of(session.mapped().client_id)].state.sessions.insert(
        std::move(session));
  }
  while (!state.retained.empty()) {
    auto value = state.retained.extract(state.retained.begin());
    shards[placement.owner_of(value.key())].state.retained.insert(std::move(value));
  }
  for (const auto& [topic, stamp] : state.stamps)
    shards[placement.owner_of(topic)].state.stamps.emplace(topic, stamp);
  for (auto& [serial, delay] : state.delays)
    shards[placement.owner_of(delay.message->fields().topic)].state.delays.emplace(serial, delay);
  for (const auto& [key, claim] : state.claims) {
    shards[placement.owner_of(claim.message->source)].state.claims.emplace(key, claim);
    shards[placement.owner_of(claim.message->fields().topic)].state.claims.emplace(key, claim);
  }
  for (auto& [key, text] : state.metadata)
    shards[static_cast<std::uint32_t>(key) % placement.shards].state.metadata.emplace(
        key, std::move(text));
  shards[part % placement.shards].state.receipts.merge(state.receipts);
}

void match_receipts(std::vector<RecoveredShard>& shards, UnfinishedTransactions& unfinished) {
  for (RecoveredShard& own : shards) {
    std::erase_if(own.state.receipts,
                  [&](const auto& receipt) { return !unfinished.contains(receipt.first); });
    for (const auto& [transaction, recipient] : own.state.receipts)
      unfinished[transaction].served.insert(recipient);
  }
}

void distribute_payload_logs(const log::Recovered& recovered, std::vector<RecoveredShard>& shards,
                             std::map<log::Name, std::size_t>& homes) {
  for (std::size_t shard = 0; shard < shards.size(); ++shard) {
    auto& logs = shards[shard].payload_logs;
    for (const auto& [serial, session] : shards[shard].state.sessions) {
      for (const auto& [id, bytes] : session.payload_usage) {
        const auto found = recovered.logs.find(payload_log_name(id));
        if (found == recovered.logs.end() || logs.contains(id)) continue;
        const auto [home, is_first] = homes.emplace(found->first, shard);
        logs[id] = is_first ? std::make_shared<log::Extent>(found->second)
                            : shards[home->second].payload_logs.at(id);
      }
    }
  }
}

}  // namespace

Result<RecoveredState> recover_state(io::Folder& folder, const Placement& placement) {
  if (const Result<> removed = log::remove_scratch_files(folder); !removed) return removed.error();
  Result<log::Recovered> recovered =
      log::recover(folder, [&](const log::Name& name, bool is_damaged) {
        return (belongs_to_a_stream(name) && placement.is_deleted && placement.is_deleted(name)) ||
               (placement.gives_up && placement.gives_up(name, is_damaged));
      });
  if (!recovered) return recovered.error();
  RecoveredState result{std::vector<RecoveredShard>(placement.shards), recovered->remarks};
  const auto unfinished = std::make_shared<UnfinishedTransactions>();

  // Half way through the first shard's serials, which it never reaches.
  const Serial first_imported = first_serial(recovered->run, 0) + first_serial(0, 1) / 2;
  Serial last_imported = first_imported;
  const auto is_imported = [&](const log::Name& name) {
    return name.kind == log::Kind::sessions && !placement.is_in_cluster;
  };
  std::vector<log::Name> generation;
  for (const auto& [name, extent] : recovered->logs) {
    if (belongs_to_a_stream(name) && !placement.shard_of(name)) {
      return Error{folder.path_of(log::SegmentFile{name, extent.start().position}.text()) +
                   " belongs to a stream that control.db has never had: put back the control.db "
                   "that goes with this log"};
    }
    if (is_imported(name)) {
      Result<State> state = import_partition(folder, extent, ++last_imported);
      if (!state) return state.error();
      distribute(std::move(*state), name.part, placement, result.shards, *unfinished);
    }
    if (name.kind != log::Kind::state || (!generation.empty() && name.id != generation[0].id))
      continue;
    generation.push_back(name);
    State state;
    const Result<> read =
        log::read_all(folder, extent, [&](const log::Frame& frame) { return state.replay(frame); });
    if (!read) return read.error();
    distribute(std::move(state), name.part, placement, result.shards, *unfinished);
  }
  match_receipts(result.shards, *unfinished);

  const bool goes_on = last_imported == first_imported && generation.size() == placement.shards &&
                       generation.back().part + 1 == placement.shards;
  if (!goes_on) {
    result.if_disk_is_full = {"cannot start: the disk is full; make room"};
    if (!generation.empty() && last_imported == first_imported)
      result.if_disk_is_full->message +=
          ", or start with --shards " + std::to_string(generation.size());
  }
  std::map<log::Name, std::size_t> homes;
  for (std::uint32_t shard = 0; shard < placement.shards; ++shard) {
    RecoveredShard& own = result.shards[shard];
    own.state_log = {goes_on ? generation[0].id : recovered->run, shard, log::Kind::state};
    own.is_new_generation = !goes_on;
    own.unfinished = unfinished;
    homes[own.state_log] = shard;
    for (const auto& [serial, session] : own.state.sessions)
      homes[backlog_name(session.backlog.log)] = shard;
  }
  distribute_payload_logs(*recovered, result.shards, homes);
  // The first shard gets the logs that nobody has a use for, and drops them in one commit.
  Result<std::vector<log::StartupState>> inherited =
      log::begin_run(folder, std::move(*recovered), placement.shards, [&](const log::Name& name) {
        return log::is_replicated(name.kind) && !is_imported(name) ? *placement.shard_of(name)
                                                                   : homes[name];
      });
  if (!inherited) return inherited.error();
  if (inherited->front().pending_recovery && result.if_disk_is_full) return *result.if_disk_is_full;
  for (std::size_t shard = 0; shard < placement.shards; ++shard)
    result.shards[shard].storage = std::move((*inherited)[shard]);
  return result;
}

}  // namespace switchyard::durable
