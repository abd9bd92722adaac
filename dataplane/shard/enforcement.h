// Holds messages to the catalog's events, and remembers what broke them. Only the roots that need
// it are in the trie, so other topics never come here. One shard's thread only.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "dataplane/catalog/reports.h"
#include "dataplane/session/route.h"
#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Validation {
 public:
  static constexpr std::size_t kViolationsAnEvent = 8;
  static constexpr std::size_t kLongestText = 256;

  struct Live {
    std::shared_ptr<const catalog::Event> event;  // Null while it has no route.
    catalog::EventId id = 0;
    catalog::Counts counts;
    std::vector<catalog::Violation> recent;  // A ring, which reuses its memory.
    std::size_t noted = 0;
  };

  explicit Validation(Shard& shard);

  // The steps of a change. `governing` is what `catalog::governing` gives.
  void learn(const catalog::Directory& directory, const std::set<catalog::EventId>& governing);
  void change_routes();

  bool any() const { return any_; }
  const std::unordered_map<catalog::EventId, Live>& all() const { return live_; }
  // The enforced event of a topic with these routes, or null.
  Live* event_of(std::span<const matcher::Value> routes);
  Live* event_of(Bytes topic);
  catalog::Validator& validator() { return validator_; }

  // The quick way for a run whose only topics are these. False, with nothing counted, when each of
  // its messages needs `judge`.
  bool passes(Live& live, const Run& run, std::span<const Bytes> topics);
  // These count the message. A fault says to drop it, and its detail lasts until the next call.
  mqtt::Fault judge(Live& live, const mqtt::Publish& message, Bytes client_id);
  mqtt::Fault judge(const mqtt::Publish& message, Bytes client_id);
  // The same where no publisher can be told why: a rejected message goes to the quarantine.
  mqtt::Fault judge_and_keep(const mqtt::Publish& message, Bytes client_id, const AckToken& token);
  // For one that is to be published later. It is counted only if it is refused.
  mqtt::Fault vet(const mqtt::Publish& message, Bytes client_id);

  // Gives `pass` each stretch of a run that may go on, and `refuse` each other message.
  template <typename Pass, typename Refuse>
  void sift(Live& live, const Run& run, Bytes client_id, Pass pass, Refuse refuse) {
    Run stretch{{run.packets.data(), 0}, 0, run.version};
    for (Bytes rest = run.packets; !rest.empty();) {
      const mqtt::Publish message = fields_of(mqtt::take_frame(rest).packet, run.version);
      if (const mqtt::Fault fault = judge(live, message, client_id)) {
        // What the stretch sets off may judge other messages.
        catalog::ReasonString complaint = complaint_;
        if (stretch.count != 0) pass(stretch);
        refuse(message, mqtt::Fault{fault.reason, complaint.c_str()});
        stretch = {{rest.data(), 0}, 0, run.version};
      } else {
        stretch = {{stretch.packets.data(), rest.data()}, stretch.count + 1, run.version};
      }
    }
    if (stretch.count != 0) pass(stretch);
  }

 private:
  mqtt::Reason examine(const catalog::Event& event, const mqtt::Publish& message);
  mqtt::Fault note(Live& live, mqtt::Reason reason, const mqtt::Publish& message, Bytes client_id);

  Shard& shard_;
  bool any_ = false;
  std::unordered_map<catalog::EventId, Live> live_;
  catalog::Directory routed_;  // On the first shard: as the trie has them.
  catalog::Validator validator_;
  catalog::ReasonString complaint_;
};

}  // namespace switchyard
