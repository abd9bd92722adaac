// Gathers the results of all that one message gives rise to, on any shard, into one. Only a
// publisher's own shard can add to what its acknowledgement waits for; an aggregator lets any do
// so. One shard's thread only.
#pragma once

#include <functional>
#include <vector>

#include "dataplane/base/slab.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class AckAggregators {
 public:
  using Sequel = std::function<void(mqtt::Fault)>;

  explicit AckAggregators(Shard& shard) : shard_(shard) {}

  // A token like `parent`, to which the caller owes the first result. Once all are in, `parent`
  // gets the result that it is owed.
  AckToken open(const AckToken& parent) { return add(parent, parent, {}); }
  // The same, but `sequel` is called instead, in `advance`.
  AckToken open_for(const AckToken& like, Sequel sequel) {
    return add(like, {}, std::move(sequel));
  }
  // With both.
  AckToken open(const AckToken& parent, Sequel sequel) {
    return add(parent, parent, std::move(sequel));
  }

  void expect(const AckToken& token) { aggregators_.at(token.ack).results_due += token.weight; }
  void receive(const record::AckResult& result);

  bool is_idle() const { return aggregators_.size() == 0; }
  bool has_work() const { return !complete_.empty(); }
  std::size_t advance() { return has_work() ? run_sequels() : 0; }

 private:
  struct Aggregator {
    AckToken parent;
    Sequel sequel;
    std::uint64_t results_due = 1;
    mqtt::Fault fault;
  };

  AckToken add(const AckToken& like, const AckToken& parent, Sequel sequel);
  void close(Aggregator& aggregator);
  std::size_t run_sequels();

  Shard& shard_;
  Slab<Aggregator> aggregators_;
  std::vector<Aggregator*> complete_;
};

}  // namespace switchyard
