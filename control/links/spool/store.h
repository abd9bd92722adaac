// All that the links keep in their log: the spools, the facts that must agree with them after a
// crash, and the retained records. All changes between two commits take effect together. No call
// blocks. After a SpoolFailure, which any call may throw, it must be loaded anew. The links' thread
// only.
#pragma once

#include <set>
#include <tuple>

#include "control/links/spool/spool.h"
#include "dataplane/api/link_gateway.h"

namespace switchyard::links {

class LinkStore {
 public:
  // What is known of a retained topic. Each value or removal has a greater number than the last.
  struct Value {
    Bytes topic;
    Number number = 0;
    Bytes record;
  };
  using VisitValue = std::function<bool(const Value&)>;

  // It begins to load.
  LinkStore(LinkGateway& gateway, std::uint64_t term, const StoreTuning& tuning);
  ~LinkStore();

  std::uint64_t term() const { return term_; }
  // Takes up what the shard has done. True if the store is loaded, and its last commit is durable.
  bool poll();
  bool is_loaded() const { return replay_ == nullptr; }
  bool is_busy() const { return !is_loaded() || write_ != nullptr; }
  // Whether `poll` would find something. Ask after arming the doorbell.
  bool has_news() const;
  // Call it only when the store is not busy. If there was anything to write, it then is.
  void commit();
  // The commit that will hold a change that has just been made.
  std::uint64_t next_commit() const { return commits_ + (write_ != nullptr ? 2 : 1); }
  bool has_stored(std::uint64_t commit) const { return commits_ >= commit; }

  // Whether there is nothing but the facts about imports.
  bool is_empty() const;
  void clear();
  // The endpoints that have a fact or a spool.
  std::set<EndpointId> endpoints() const;
  void erase_endpoint(EndpointId endpoint);

  Spool& spool(EndpointId endpoint);
  std::uint64_t spooled_bytes() const { return shared_.spooled_bytes; }

  void put(EndpointId endpoint, MetaKind kind, Bytes name, Bytes value = {});
  void erase(EndpointId endpoint, MetaKind kind, Bytes name);
  void erase_all(EndpointId endpoint, MetaKind kind);
  std::optional<Bytes> find(EndpointId endpoint, MetaKind kind, Bytes name = {}) const;
  std::map<std::string, std::string> metadata(EndpointId endpoint, MetaKind kind) const;
  // The unnamed value of that kind, as a number, or 0.
  std::uint64_t number(EndpointId endpoint, MetaKind kind) const;

  void put_value(const Value& value);
  void erase_value(Bytes topic);
  std::optional<Value> find_value(Bytes topic) const;
  // These go in order. They stop, and return false, when `visit` does. It may change no value.
  bool scan_values(Number after, const VisitValue& visit) const;
  bool scan_values(Bytes after_topic, const VisitValue& visit) const;
  Number last_value_number() const;

 private:
  class Replay;
  using FactKey = std::tuple<EndpointId, MetaKind, std::string>;
  struct StoredValue {
    Number number = 0;
    std::string record;
  };
  // A checkpoint writes the whole state again, a part with each commit. These say how far it is.
  struct Checkpoint {
    std::uint64_t begins_at = 0;
    std::optional<FactKey> next_fact = FactKey();
    std::optional<std::string> next_topic = std::string();
    std::optional<EndpointId> next_spool = EndpointId();
  };

  static constexpr std::size_t kReadBytes = 512 * kKiB;

  template <typename Call>
  static bool is_done(const Call& call) {
    if (!call.is_done) return false;
    if (!call.failure.empty()) throw SpoolFailure(call.failure);
    return true;
  }

  void change(const StoreRecord& record);
  void apply(const StoreRecord& record);
  void apply_to_facts(const StoreRecord& record);
  void apply_to_values(const StoreRecord& record);
  void erase_facts_if(const std::function<bool(const FactKey&)>& is_unwanted);
  std::shared_ptr<LinkLogRead> begin_read(const log::Point& from, std::size_t size);
  void end_write();
  void end_reads();

  // In compaction.cpp.
  void advance_copies();
  void advance_checkpoint();
  bool write_some_state(Checkpoint& checkpoint);
  void review_log();
  void limit_memory();
  std::uint64_t state_bytes() const;

  LinkGateway& gateway_;
  const std::uint64_t term_;
  SpoolShared shared_;
  std::map<EndpointId, Spool> spools_;
  std::map<FactKey, std::string> facts_;
  std::map<std::string, StoredValue, std::less<>> values_;
  std::set<std::pair<Number, Bytes>> value_order_;  // It points into `values_`.
  std::uint64_t content_bytes_ = 0;                 // Of the facts and the values.

  std::unique_ptr<Replay> replay_;
  std::shared_ptr<LinkLogWrite> write_;
  std::map<EndpointId, std::shared_ptr<LinkLogRead>> reads_;
  std::uint64_t commits_ = 0;      // That are durable.
  std::uint64_t end_ = 0;          // Of what is durable.
  std::uint64_t replay_from_ = 0;  // Where the last whole checkpoint begins.
  std::optional<Checkpoint> checkpoint_;
  std::uint64_t trim_to_ = 0;
  std::uint64_t reviewed_end_ = 0;
  bool owes_review_ = true;
  bool was_cleared_ = false;
};

}  // namespace switchyard::links
