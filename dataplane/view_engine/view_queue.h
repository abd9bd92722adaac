// Maps what comes into views, in the order in which it came, for a share of each turn. It can pause
// between any two reference topics. One shard's thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/validation/payload_checks.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/view_state.h"
#include "dataplane/views/renamer.h"

namespace switchyard {

class ViewQueue {
 public:
  ViewQueue(Runtime& runtime, Validation& validation, PayloadChecks& payload_checks,
            Quarantine& quarantine, Authors& authors, PublishPolicy& policy, Router& router,
            Views& views, ViewFences& view_fences, ViewOutput& view_output,
            ViewLookups& view_lookups, ViewMapper& view_mapper, ViewClaims& view_claims,
            ViewDelays& view_delays);

  // Its token is owed a result. While the queue is congested, its publisher is held.
  void add(ViewInput input);
  bool is_congested() const;
  // Holds do not stop what views give to each other. So such events have a share of the memory.
  bool has_room(std::size_t size, const AckToken& token) const;

  // Inputs that wait for a fence are not counted until it has passed.
  std::uint64_t inputs_added() const { return finished_ + waiting_.size() + (input_ ? 1 : 0); }
  std::uint64_t inputs_finished() const { return finished_; }

  bool is_idle() const { return !has_input() && fenced_.empty(); }
  std::size_t advance() { return is_idle() ? 0 : work(); }

 private:
  enum class Stage : std::uint8_t { choosing, mapping, withdrawing };
  // One of the input's views.
  struct Reading {
    LiveView* live = nullptr;
    bool only_renames = false;  // The input's messages, and nothing else.

    views::Renamer renamer;
  };

  bool has_input() const { return input_ || !waiting_.empty(); }
  std::size_t work();
  bool may_go_on();
  void take_input();
  void find_views();
  void finish_input();
  void choose();
  bool rename(Reading& reading, Bytes& packets);
  void act_for(const views::View& view);
  void begin(LiveView& live);
  bool is_older_than_events(const LiveView& live) const;
  void delay(LiveView& live, bool is_state);
  bool is_too_deep(bool is_state) const;
  void map();
  bool give(LiveView& live);
  void pass_on(LiveView& live, const mqtt::Publish& fields, mqtt::Version version,
               const CheckedPayload* checked);

  Runtime& runtime_;
  Validation& validation_;
  PayloadChecks& payload_checks_;
  Quarantine& quarantine_;
  Authors& authors_;
  PublishPolicy& policy_;
  Router& router_;
  Views& views_;
  ViewFences& view_fences_;
  ViewOutput& view_output_;
  ViewLookups& view_lookups_;
  ViewMapper& view_mapper_;
  ViewClaims& view_claims_;
  ViewDelays& view_delays_;
  Ring<ViewInput> waiting_;
  Ring<ViewInput> fenced_;  // One that waits for its fence, and the owner's later inputs behind it.
  std::uint64_t finished_ = 0;
  std::size_t bytes_ = 0;
  HeldPublishers held_;
  std::size_t effort_ = 0;  // In this turn.

  std::optional<ViewInput> input_;
  AckToken token_;                               // For what the input gives.
  std::size_t steered_level_ = views::kNoLevel;  // Of the input's topics.
  std::vector<Reading> readings_;
  std::size_t reading_count_ = 0;
  Bytes rest_;  // The input's packets after the present one.
  mqtt::Frame frame_;
  mqtt::Publish source_;  // Set once a view needs more than the renamer.
  bool is_loaded_ = false;
  std::size_t next_reading_ = 0;

  Stage stage_ = Stage::choosing;
  const views::View* view_ = nullptr;
  std::shared_ptr<const views::View> pinned_;  // Over a pause, in which it may be replaced.
  bool needs_rights_ = false;
  bool is_looking_up_ = false;
  // Is set while the mapper's last output waits for the catalog.
  bool is_checking_ = false;
  PayloadChecks::Ticket check_;
  std::string properties_;
};

}  // namespace switchyard
