// The links' store on a simulated shard: what it reads back, and what it keeps on disk.
#include "control/links/spool/store.h"
#include "dataplane/api/link_gateway.h"
#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

using links::EndpointId;
using links::MetaKind;

constexpr links::StoreTuning kSmallStore{
    .segment_bytes = 4 * kKiB, .chunk_bytes = 2 * kKiB, .spare_chunks = 4, .cache_bytes = 4 * kKiB};

struct StoreContents {
  using Message = std::pair<std::string, bool>;  // And whether it is released.

  bool operator==(const StoreContents&) const = default;

  std::map<std::pair<EndpointId, links::Number>, Message> messages;
  std::map<std::pair<EndpointId, std::string>, std::string> facts;
  std::map<std::string, std::string> values;
};

class StoreScene {
 public:
  explicit StoreScene(Random& random) : broker_(random, usual_settings()) { load(); }

  links::LinkStore* operator->() { return &*store_; }
  bool step() { return broker_.step(); }
  void commit() {
    store_->commit();
    await_store();
  }
  void cut_power() {
    store_.reset();
    broker_.cut_power();
    ASSERT_TRUE(broker_.start());
    load();
  }

  StoreContents contents() {
    StoreContents found;
    for (const EndpointId id : store_->endpoints()) {
      for (const auto& [name, value] : store_->metadata(id, MetaKind::filter))
        found.facts[{id, name}] = value;
      links::Spool& spool = store_->spool(id);
      links::Spool::Stats seen;
      const auto take = [&](const links::SpooledMessage& message) {
        seen = {message.number, seen.messages + 1, seen.bytes + message.bytes.size()};
        found.messages[{id, message.number}] = {std::string(message.bytes), message.is_released};
        return true;
      };
      while (!spool.scan(seen.last, take)) commit();
      EXPECT_EQ(spool.stats().messages, seen.messages);
      EXPECT_EQ(spool.stats().bytes, seen.bytes);
      EXPECT_EQ(spool.take_lost(), 0);
    }
    store_->scan_values(links::Number{0}, [&](const links::LinkStore::Value& value) {
      return found.values.emplace(value.topic, value.record).second;
    });
    return found;
  }

  std::uint64_t log_bytes() {
    const auto group = cluster::ReplicaGroup::of_links();
    Shard& shard = broker_.shard(group.slot() % broker_.fabric().shards());
    return shard.persistence.commits.storage.find(group.log())->bytes();
  }

 private:
  void load() {
    gateway_.emplace(broker_.fabric());
    store_.emplace(*gateway_, gateway_->log_state().term, kSmallStore);
    await_store();
  }
  void await_store() {
    do broker_.settle();
    while (!store_->poll());
  }

  Simulator broker_;
  std::optional<LinkGateway> gateway_;
  std::optional<links::LinkStore> store_;
};

void change_store(Random& random, StoreScene& store, StoreContents& model) {
  const EndpointId id = random.below(3);
  const std::string name = std::to_string(random.below(8));
  const std::string bytes = std::to_string(random.next()) + std::string(random.below(300), 'x');
  const auto of_endpoint = [&](const auto& each) { return each.first.first == id; };
  auto message = model.messages.lower_bound({id, 0});
  for (int more = 0; more < 3 && message != model.messages.end() && random.one_in(2); ++more)
    ++message;
  if (random.one_in(300)) {
    store->erase_endpoint(id);
    std::erase_if(model.messages, of_endpoint);
    std::erase_if(model.facts, of_endpoint);
  } else if (random.one_in(8)) {
    store->put(id, MetaKind::filter, name, model.facts[{id, name}] = bytes);
  } else if (random.one_in(12)) {
    store->erase(id, MetaKind::filter, name);
    model.facts.erase({id, name});
  } else if (random.one_in(12)) {
    store->put_value({name, store->last_value_number() + 1, model.values[name] = bytes});
  } else if (random.one_in(20)) {
    store->erase_value(name);
    model.values.erase(name);
  } else if (message == model.messages.end() || message->first.first == 2 || random.one_in(2)) {
    model.messages[{id, store->spool(id).append({}, bytes).number}] = {bytes, false};
  } else if (links::Spool& spool = store->spool(message->first.first); random.one_in(6)) {
    spool.release(message->first.second);
    message->second.second = true;
  } else {
    spool.settle(message->first.second, message->second.first.size());
    model.messages.erase(message);
  }
}

TEST(LinkStore, HasEachCommitWholeOrNotAtAllAfterAPowerCut) {
  for_each_seed(8, [](Random& random) {
    StoreScene store(random);
    StoreContents durable;
    for (int turn = 0; turn < 250; ++turn) {
      StoreContents next = durable;
      for (auto left = random.between(1, random.one_in(8) ? 60 : 4); left > 0; --left)
        change_store(random, store, next);
      if (!random.one_in(12)) {
        store.commit();
        durable = next;
        ASSERT_TRUE(!random.one_in(20) || store.contents() == durable) << "in turn " << turn;
        continue;
      }
      store->commit();
      for (auto left = random.below(12); left > 0 && store.step();) --left;
      store.cut_power();
      const StoreContents found = store.contents();
      ASSERT_TRUE(found == durable || found == next) << "in turn " << turn;
      durable = found;
    }
  });
}

TEST(LinkStore, ASpoolThatNeverDrainsKeepsNeitherTheOthersLogNorALongIndex) {
  for_each_seed(2, [](Random& random) {
    StoreScene store(random);
    const std::string passing(2000, 'p');
    constexpr std::size_t kCount = 400;
    for (std::size_t number = 0; number < kCount; ++number) {
      store->spool(1).append({}, std::to_string(number));
      links::Spool& busy = store->spool(2);
      busy.settle(busy.append({}, passing).number, passing.size());
      store.commit();
      ASSERT_LT(store.log_bytes(), kCount * passing.size() / 6);
      ASSERT_LT(store->spool(1).chunks(), kCount / 3);
    }
    store.cut_power();
    EXPECT_THAT(store.contents().messages, SizeIs(kCount));

    store->clear();
    store.commit();
    EXPECT_LT(store.log_bytes(), 200);
    store.cut_power();
    EXPECT_TRUE(store->is_empty());
  });
}

}  // namespace
}  // namespace switchyard::testing
