// Checks messages against the catalog's events, and remembers what broke them. Only the roots that
// need it are in the trie, so other topics never come here. `PublishPolicy` decides which messages
// are checked. One shard's thread only.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "dataplane/catalog/reports.h"
#include "dataplane/message/run.h"
#include "dataplane/runtime/route_address.h"
#include "dataplane/validation/fwd.h"

namespace switchyard {

// The outcome of a check that was made ahead of time. See `PayloadChecks`.
struct CheckedPayload {
  std::shared_ptr<const catalog::Schema> schema;  // Null if there was none to check it against.
  catalog::Validator::Outcome outcome;
};

class Validation {
 public:
  static constexpr std::size_t kViolationsAnEvent = 8;
  static constexpr std::size_t kLongestText = 256;

  struct LiveEvent {
    std::shared_ptr<const catalog::Event> event;  // Null while it has no route.
    catalog::EventId id = 0;
    catalog::Counts counts;
    std::vector<catalog::Violation> recent;  // A ring, which reuses its memory.
    std::size_t noted = 0;
  };

  explicit Validation(Runtime& runtime);

  // The steps of a change. `governing` is what `catalog::governing` gives.
  void learn(const catalog::Directory& directory, const std::set<catalog::EventId>& governing);
  void change_routes();
  // `observer` is called after each `learn`.
  void set_observer(std::function<void()> observer) { observer_ = std::move(observer); }

  bool any() const { return any_; }
  const std::unordered_map<catalog::EventId, LiveEvent>& all() const { return live_; }
  // The enforced event of a topic with these routes, or null.
  LiveEvent* event_of(Routes routes);
  LiveEvent* event_of(Bytes topic);
  catalog::Validator& validator() { return validator_; }

  // The quick way for a run whose only topics are these. False, with nothing counted, when each of
  // its messages needs `check`.
  bool passes(LiveEvent& live, const Run& run, std::span<const Bytes> topics);
  // Counts the message. A fault says to drop it, and its detail lasts until the next call.
  mqtt::Fault check(LiveEvent& live, const mqtt::Publish& message, Bytes client_id,
                    const CheckedPayload* checked);
  // The same for a message that is to be published later. It is counted only if it is refused.
  mqtt::Fault preview(LiveEvent& live, const mqtt::Publish& message, Bytes client_id,
                      const CheckedPayload* checked);

 private:
  mqtt::Reason examine(const catalog::Event& event, const mqtt::Publish& message,
                       const CheckedPayload* checked);
  mqtt::Fault note(LiveEvent& live, mqtt::Reason reason, const mqtt::Publish& message,
                   Bytes client_id);

  Runtime& runtime_;
  std::function<void()> observer_;
  bool any_ = false;
  std::unordered_map<catalog::EventId, LiveEvent> live_;
  catalog::Directory routed_;  // On the first shard: as the trie has them.
  catalog::Validator validator_;
  catalog::ReasonString complaint_;
};

}  // namespace switchyard
