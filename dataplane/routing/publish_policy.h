// Decides whether a message may be published. Every message passes here before the router,
// whichever way it came in. A check has a column in `checks_of`, is found by `look_up`, and is made
// in `decide`. One shard's thread only.
#pragma once

#include <algorithm>
#include <span>

#include "dataplane/routing/authors.h"
#include "dataplane/routing/fwd.h"
#include "dataplane/validation/validation.h"

namespace switchyard {

// Callers count each of these but `rejected` as `DropCause::not_authorized`.
enum class PublishRefusal : std::uint8_t {
  none,
  reserved_topic,   // It is under $SYS.
  not_authorized,   // By the publisher's ACL.
  reference_topic,  // Only its view may change it.
  rejected,         // By the catalog.
};

struct PublishDecision {
  bool is_refused() const { return refusal != PublishRefusal::none; }

  PublishRefusal refusal = PublishRefusal::none;
  mqtt::Fault fault;                      // Its detail lasts until the next check.
  const catalog::Event* event = nullptr;  // That rejected it.
};

// A run whose topics have been matched. All its messages have the same routes.
struct MatchedRun {
  Run run;
  std::span<const Bytes> topics;
  Routes routes;
  PublishRefusal refusal = PublishRefusal::none;  // From `check_rights`.
};

class PublishPolicy {
 public:
  struct Checks {
    bool reserved_topics, acl, reference_topics, catalog;
  };

  static constexpr Checks checks_of(PublishSource source) {
    // clang-format off
    switch (source) {
      //                                             $SYS   ACL    reference  catalog
      case PublishSource::client:
      case PublishSource::link:
      case PublishSource::will:             return {true,  true,  true,      true};
      case PublishSource::rest:             return {true,  false, true,      true};
      case PublishSource::rest_unvalidated: return {true,  false, true,      false};
      case PublishSource::dead_letter:      return {true,  false, false,     false};
      case PublishSource::view:             return {false, false, false,     true};
      case PublishSource::steered_view:     return {false, true,  false,     true};
      case PublishSource::broker:
      case PublishSource::accepted:         return {false, false, true,      false};
      case PublishSource::peer:
      case PublishSource::reference_owner:  break;
    }
    // clang-format on
    return {};
  }

  PublishPolicy(Runtime& runtime, Validation& validation, Authors& authors)
      : runtime_(runtime), validation_(validation), authors_(authors) {}

  // While there are no views, no topic has a `reference_mark` to look for.
  void set_has_views(bool on) { has_views_ = on; }

  // Every check, for one message whose topic has these routes.
  PublishDecision check(const Publisher& publisher, const mqtt::Publish& message, Routes routes);
  PublishDecision check(const Publisher& publisher, const mqtt::Publish& message);
  // Only the catalog's, for a message that is to be published later and checked again then.
  PublishDecision preview(const Publisher& publisher, const mqtt::Publish& message);

  // A batch is checked in two steps. The first needs no routes, and is made once for each topic.
  PublishRefusal check_rights(const Publisher& publisher, Bytes topic) {
    const Checks checks = checks_of(publisher.source);
    if (checks.reserved_topics && is_system_topic(topic)) return PublishRefusal::reserved_topic;
    if (checks.acl && !may_publish(publisher, topic)) return PublishRefusal::not_authorized;
    return PublishRefusal::none;
  }
  // The second gives `pass` each stretch of the run that may go on, and `refuse` each other message
  // with its decision.
  template <typename Pass, typename Refuse>
  void screen(const Publisher& publisher, const MatchedRun& matched, Pass pass, Refuse refuse) {
    const TopicRules rules = matched.refusal != PublishRefusal::none
                                 ? TopicRules{matched.refusal}
                                 : look_up(publisher, matched.routes);
    if (rules.refusal == PublishRefusal::none &&
        (rules.event == nullptr || validation_.passes(*rules.event, matched.run, matched.topics)))
        [[likely]]
      return pass(matched.run);
    screen_each(publisher, matched.run, rules, pass, refuse);
  }

 private:
  // What applies to every message of a topic. With nothing, a run passes without being read.
  struct TopicRules {
    PublishRefusal refusal = PublishRefusal::none;
    Validation::LiveEvent* event = nullptr;
  };

  bool may_publish(const Publisher& publisher, Bytes topic) {
    if (publisher.acl != nullptr) return publisher.acl->on_publish(topic).allowed;
    return publisher.author != nullptr && authors_.may_publish(*publisher.author, topic);
  }
  TopicRules look_up(const Publisher& publisher, Routes routes) {
    const Checks checks = checks_of(publisher.source);
    if (has_views_ && checks.reference_topics &&
        std::ranges::count(routes, reference_mark().value()) != 0)
      return {PublishRefusal::reference_topic};
    return {.event = validation_.any() && checks.catalog ? validation_.event_of(routes) : nullptr};
  }
  PublishDecision decide(TopicRules rules, const Publisher& publisher,
                         const mqtt::Publish& message);

  template <typename Pass, typename Refuse>
  [[gnu::noinline]] void screen_each(const Publisher& publisher, const Run& run, TopicRules rules,
                                     Pass pass, Refuse refuse) {
    Run stretch{{run.packets.data(), 0}, 0, run.version};
    for (Bytes rest = run.packets; !rest.empty();) {
      const mqtt::Publish message = fields_of(mqtt::take_frame(rest).packet, run.version);
      PublishDecision decision = decide(rules, publisher, message);
      if (!decision.is_refused()) {
        stretch = {{stretch.packets.data(), rest.data()}, stretch.count + 1, run.version};
        continue;
      }
      // What the stretch sets off may check other messages, and so change the detail.
      catalog::ReasonString detail;
      if (stretch.count != 0) {
        detail << Bytes(decision.fault.detail);
        decision.fault.detail = detail.c_str();
        pass(stretch);
      }
      refuse(message, decision);
      stretch = {{rest.data(), 0}, 0, run.version};
    }
    if (stretch.count != 0) pass(stretch);
  }

  Runtime& runtime_;
  Validation& validation_;
  Authors& authors_;
  bool has_views_ = false;
};

}  // namespace switchyard
