// Runs source messages through their views, in order of arrival, for a part of each turn. It can
// pause between any two reference topics. One shard's thread only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/validation/payload_checks.h"
#include "dataplane/view_engine/view_claims.h"
#include "dataplane/view_engine/view_lookups.h"
#include "dataplane/view_engine/view_mapper.h"

namespace switchyard {

class ViewQueue {
 public:
  ViewQueue(Runtime& runtime, Validation& validation, PayloadChecks& payload_checks,
            Quarantine& quarantine, Authors& authors, PublishPolicy& policy, Router& router,
            Retained& retained, Views& views, ViewFences& fences, ViewOutput& output,
            ViewDelays& delays)
      : lookups(runtime, retained), runtime_(runtime), validation_(validation),
        payload_checks_(payload_checks), quarantine_(quarantine), authors_(authors),
        policy_(policy), router_(router), views_(views), fences_(fences), output_(output),
        delays_(delays), waiting_(runtime.pool), fenced_(runtime.pool) {}

  // Its token is owed a result. While the queue is congested, its publisher is held.
  void add(ViewInput input);
  bool is_congested() const;
  // Backpressure does not stop what one view gives to another, so such events have a memory limit.
  bool has_room(std::size_t size, const AckToken& token) const;

  // Inputs that wait for a fence are not counted until it has passed.
  std::uint64_t inputs_added() const { return finished_ + waiting_.size() + (input_ ? 1 : 0); }
  std::uint64_t inputs_finished() const { return finished_; }

  bool is_idle() const { return !has_input() && fenced_.empty(); }
  std::size_t advance() { return is_idle() ? 0 : work(); }

  ViewLookups lookups;

 private:
  enum class Stage : std::uint8_t { choosing, mapping, withdrawing };
  // One of the input's views.
  struct InputView {
    LiveView* live = nullptr;
    bool only_renames = false;  // The view changes only the topics of this input.
    views::Renamer renamer;
  };

  bool has_input() const { return input_ || !waiting_.empty(); }
  std::size_t work();
  bool may_go_on();
  void take_input();
  void find_views();
  void finish_input();
  void choose();
  bool rename(InputView& view, Bytes& packets);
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
  ViewFences& fences_;
  ViewOutput& output_;
  ViewDelays& delays_;
  ViewMapper mapper_{runtime_};
  ViewClaims claims_{runtime_, views_, output_};
  Ring<ViewInput> waiting_;
  Ring<ViewInput> fenced_;  // One that waits for its fence, and the owner's later inputs behind it.
  std::uint64_t finished_ = 0;
  std::size_t bytes_ = 0;
  HeldPublishers held_;
  std::size_t effort_ = 0;  // In this turn.

  std::optional<ViewInput> input_;
  AckToken token_;                               // For what the input gives.
  std::size_t steered_level_ = views::kNoLevel;  // Of the input's topics.
  std::vector<InputView> input_views_;
  std::size_t view_count_ = 0;
  Bytes rest_;  // The input's packets after the present one.
  mqtt::Frame frame_;
  mqtt::Publish source_;  // Set once a view needs more than the renamer.
  bool is_loaded_ = false;
  std::size_t next_view_ = 0;

  Stage stage_ = Stage::choosing;
  const views::View* view_ = nullptr;
  std::shared_ptr<const views::View> pinned_;  // Keeps the view alive while mapping pauses.
  bool needs_rights_ = false;
  bool is_looking_up_ = false;
  // Is set while the mapper's last output waits for the catalog.
  bool is_checking_ = false;
  PayloadChecks::Pending check_;
  std::string properties_;
};

}  // namespace switchyard
