// Gathers the verdicts of all that one message gives rise to, on any shard, into one. Only a
// publisher's own shard can add to what its acknowledgement waits for; a tally lets any do so. One
// shard's thread only.
#pragma once

#include <functional>
#include <vector>

#include "dataplane/base/slab.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Tallies {
 public:
  using Sequel = std::function<void(mqtt::Fault)>;

  explicit Tallies(Shard& shard) : shard_(shard) {}

  // An origin like `parent`, to which the caller owes the first verdict. Once all are in, `parent`
  // gets the verdict that it is owed.
  Origin open(const Origin& parent) { return add(parent, parent, {}); }
  // The same, but `sequel` is called instead, in `advance`.
  Origin open_for(const Origin& like, Sequel sequel) { return add(like, {}, std::move(sequel)); }
  // With both.
  Origin open(const Origin& parent, Sequel sequel) {
    return add(parent, parent, std::move(sequel));
  }

  void expect(const Origin& origin) { tallies_.at(origin.ack).verdicts_due += origin.weight; }
  void receive(const record::Verdict& verdict);

  bool is_idle() const { return tallies_.size() == 0; }
  bool has_work() const { return !complete_.empty(); }
  std::size_t advance() { return has_work() ? run_sequels() : 0; }

 private:
  struct Tally {
    Origin parent;
    Sequel sequel;
    std::uint64_t verdicts_due = 1;
    mqtt::Fault fault;
  };

  Origin add(const Origin& like, const Origin& parent, Sequel sequel);
  void close(Tally& tally);
  std::size_t run_sequels();

  Shard& shard_;
  Slab<Tally> tallies_;
  std::vector<Tally*> complete_;
};

}  // namespace switchyard
