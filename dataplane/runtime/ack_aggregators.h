// Gathers the results of all that one message gives rise to, on any shard, into one result. Only a
// publisher's own shard can add to what its acknowledgement waits for, but any shard can open an
// aggregator. One shard's thread only.
#pragma once

#include <functional>
#include <vector>

#include "dataplane/base/slab.h"
#include "dataplane/runtime/acks.h"

namespace switchyard {

class AckAggregators final : public AckCollector {
 public:
  using Sequel = std::function<void(mqtt::Fault)>;

  AckAggregators(ShardIndex index, Acks& acks) : index_(index), acks_(acks) {}

  // A token like `parent`, to which the caller owes the first result. Once all are in, `parent`
  // gets the result that it is owed. If there is a `sequel`, `advance` calls that first.
  AckToken open(const AckToken& parent, Sequel sequel = {}) {
    return add(parent, parent, std::move(sequel));
  }
  // The same with no parent, so only `sequel` hears the result.
  AckToken open_for(const AckToken& like, Sequel sequel) {
    return add(like, {}, std::move(sequel));
  }

  void expect(const AckToken& token) override {
    aggregators_.at(token.ack).results_due += token.weight;
  }
  void receive(const record::AckResult& result) override;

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

  const ShardIndex index_;
  Acks& acks_;
  Slab<Aggregator> aggregators_;
  std::vector<Aggregator*> complete_;
};

}  // namespace switchyard
