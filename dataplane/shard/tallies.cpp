#include "dataplane/shard/tallies.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

AckToken AckAggregators::add(const AckToken& like, const AckToken& parent, Sequel sequel) {
  const Aggregator& aggregator = aggregators_.emplace(Aggregator{parent, std::move(sequel)});
  return {.publisher = like.publisher,
          .ack = Slab<Aggregator>::id_of(aggregator).index,
          .report = like.is_storing() ? AckToken::Report::storing_aggregator
                                      : AckToken::Report::aggregator,
          .depth = like.depth,
          .aggregator_shard = shard_.index};
}

void AckAggregators::receive(const record::AckResult& result) {
  Aggregator& aggregator = aggregators_.at(result.token.ack);
  // A result without weight is from `DropReports`.
  if (result.fault || (result.token.weight == 0 && !aggregator.fault))
    aggregator.fault = result.fault;
  aggregator.results_due -= result.token.weight;
  if (aggregator.results_due != 0) return;
  if (aggregator.sequel) return complete_.push_back(&aggregator);
  close(aggregator);
}

void AckAggregators::close(Aggregator& aggregator) {
  const record::AckResult result{aggregator.parent, aggregator.fault};
  aggregators_.erase(aggregator);
  if (result.token.awaits_results()) shard_.acks.report(result.token, result.fault);
}

// One may complete another, which then joins the end of the list.
std::size_t AckAggregators::run_sequels() {
  std::size_t count = 0;
  while (count < complete_.size()) {
    Aggregator& aggregator = *complete_[count++];
    aggregator.sequel(aggregator.fault);
    close(aggregator);
  }
  complete_.clear();
  return count;
}

}  // namespace switchyard
