#include "dataplane/durable/estate.h"

#include "dataplane/log/scratch.h"

namespace switchyard::durable {
namespace {

bool belongs_to_a_stream(const log::Name& name) {
  return name.kind == log::Kind::partition || name.kind == log::Kind::dead;
}

// A transaction goes with its publisher, whose later messages must stay behind it.
void deal_out(State state, std::size_t part, const Placement& placement, std::vector<Share>& shares,
              UnfinishedTransactions& unfinished) {
  for (auto& [serial, transaction] : state.transactions) {
    const auto publisher = state.sessions.find(Serial{transaction.head.publisher});
    const std::size_t shard = publisher != state.sessions.end()
                                  ? placement.owner_of(publisher->second.client_id)
                                  : part % placement.shards;
    unfinished[serial] = {shard};
    shares[shard].state.transactions.emplace(serial, std::move(transaction));
  }
  while (!state.sessions.empty()) {
    auto session = state.sessions.extract(state.sessions.begin());
    shares[placement.owner_of(session.mapped().client_id)].state.sessions.insert(
        std::move(session));
  }
  while (!state.retained.empty()) {
    auto value = state.retained.extract(state.retained.begin());
    shares[placement.owner_of(value.key())].state.retained.insert(std::move(value));
  }
  for (const auto& [topic, stamp] : state.stamps)
    shares[placement.owner_of(topic)].state.stamps.emplace(topic, stamp);
  for (auto& [serial, delay] : state.delays)
    shares[placement.owner_of(delay.letter->fields().topic)].state.delays.emplace(serial, delay);
  for (const auto& [key, claim] : state.claims) {
    shares[placement.owner_of(claim.letter->source)].state.claims.emplace(key, claim);
    shares[placement.owner_of(claim.letter->fields().topic)].state.claims.emplace(key, claim);
  }
  for (auto& [key, text] : state.metadata)
    shares[static_cast<std::uint32_t>(key) % placement.shards].state.metadata.emplace(
        key, std::move(text));
  shares[part % placement.shards].state.receipts.merge(state.receipts);
}

void match_receipts(std::vector<Share>& shares, UnfinishedTransactions& unfinished) {
  for (Share& share : shares) {
    std::erase_if(share.state.receipts,
                  [&](const auto& receipt) { return !unfinished.contains(receipt.first); });
    for (const auto& [transaction, recipient] : share.state.receipts)
      unfinished[transaction].served.insert(recipient);
  }
}

void deal_payload_logs(const log::Recovered& recovered, std::vector<Share>& shares,
                       std::map<log::Name, std::size_t>& homes) {
  for (std::size_t shard = 0; shard < shares.size(); ++shard) {
    auto& own = shares[shard].payload_logs;
    for (const auto& [serial, session] : shares[shard].state.sessions) {
      for (const auto& [id, bytes] : session.shares) {
        const auto found = recovered.logs.find(payload_log_name(id));
        if (found == recovered.logs.end() || own.contains(id)) continue;
        const auto [home, is_first] = homes.emplace(found->first, shard);
        own[id] = is_first ? std::make_shared<log::Extent>(found->second)
                           : shares[home->second].payload_logs.at(id);
      }
    }
  }
}

}  // namespace

Result<Estate> open_estate(io::Folder& folder, const Placement& placement) {
  if (const Result<> removed = log::remove_scratch_files(folder); !removed) return removed.error();
  Result<log::Recovered> recovered =
      log::recover(folder, [&](const log::Name& name, bool is_damaged) {
        return (belongs_to_a_stream(name) && placement.is_deleted && placement.is_deleted(name)) ||
               (placement.gives_up && placement.gives_up(name, is_damaged));
      });
  if (!recovered) return recovered.error();
  Estate estate{std::vector<Share>(placement.shards), recovered->remarks};
  const auto unfinished = std::make_shared<UnfinishedTransactions>();

  std::vector<log::Name> generation;
  for (const auto& [name, extent] : recovered->logs) {
    if (belongs_to_a_stream(name) && !placement.shard_of(name)) {
      return Error{folder.path_of(log::SegmentFile{name, extent.start().position}.text()) +
                   " belongs to a stream that control.db has never had: put back the control.db "
                   "that goes with this log"};
    }
    if (name.kind != log::Kind::state || (!generation.empty() && name.id != generation[0].id))
      continue;
    generation.push_back(name);
    State state;
    const Result<> read =
        log::read_all(folder, extent, [&](const log::Frame& frame) { return state.replay(frame); });
    if (!read) return read.error();
    deal_out(std::move(state), name.part, placement, estate.shares, *unfinished);
  }
  match_receipts(estate.shares, *unfinished);

  const bool goes_on =
      generation.size() == placement.shards && generation.back().part + 1 == placement.shards;
  if (!goes_on) {
    estate.if_disk_is_full = {"cannot start: the disk is full; make room"};
    if (!generation.empty())
      estate.if_disk_is_full->message +=
          ", or start with --shards " + std::to_string(generation.size());
  }
  std::map<log::Name, std::size_t> homes;
  for (std::uint32_t shard = 0; shard < placement.shards; ++shard) {
    Share& share = estate.shares[shard];
    share.state_log = {goes_on ? generation[0].id : recovered->run, shard, log::Kind::state};
    share.is_new_generation = !goes_on;
    share.unfinished = unfinished;
    homes[share.state_log] = shard;
    for (const auto& [serial, session] : share.state.sessions)
      homes[backlog_name(session.backlog.log)] = shard;
  }
  deal_payload_logs(*recovered, estate.shares, homes);
  // The first shard gets the logs that nobody has a use for, and drops them in one commit.
  Result<std::vector<log::StartupState>> heirs =
      log::begin_run(folder, std::move(*recovered), placement.shards, [&](const log::Name& name) {
        return belongs_to_a_stream(name) ? *placement.shard_of(name) : homes[name];
      });
  if (!heirs) return heirs.error();
  if (heirs->front().pending_recovery && estate.if_disk_is_full) return *estate.if_disk_is_full;
  for (std::size_t shard = 0; shard < placement.shards; ++shard)
    estate.shares[shard].storage = std::move((*heirs)[shard]);
  return estate;
}

}  // namespace switchyard::durable
